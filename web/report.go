package web

import (
	"net/http"

	"bisectd/internal/render/markdown"
)

// report answers "Copy as Markdown".
func (s *site) report(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	// The links of a command's own dashboard end with that command.
	linked := s.publicURL
	if s.adopter != nil {
		linked = ""
	}
	text, err := markdown.Markdown(r.Context(), s.viewOf(r), id, linked)
	if err == nil {
		newBody("text/plain; charset=utf-8", []byte(text)).write(w, r, http.StatusOK)
	}
	return err
}
