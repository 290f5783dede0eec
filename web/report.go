package web

import (
	"net/http"
)

// report answers "Copy as Markdown".
func (s *site) report(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	text, err := s.use(r).Report(r.Context(), id)
	if err == nil {
		newBody("text/plain; charset=utf-8", []byte(text)).write(w, r, http.StatusOK)
	}
	return err
}
