package web

import (
	"net/http"

	"bisectd/internal/service"

	"bisectd/internal/api"
)

type jobsPage struct {
	address
	api.Page[api.Job]
	May permissions
}

func (s *site) jobs() page {
	return page{template: "jobs", topics: watching(service.AllJobs), load: func(r *http.Request) (any, error) {
		jobs, err := s.use(r).Jobs(r.Context(), pagingOf(r))
		return jobsPage{address{r.URL}, jobs, readerOf(r).May}, err
	}}
}
