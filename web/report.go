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

// patch sends the patch that a comparison tested, or the parts of a culprit.
func (s *site) patch(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	patch, err := s.use(r).Patch(r.Context(), id)
	if err == nil {
		download(w, r, patch.Name, "application/octet-stream", patch.Content)
	}
	return err
}
