package web

import (
	"net/http"

	"bisectd/internal/service"

	"bisectd/internal/api"
)

type jobsPage struct {
	address
	api.Page[api.Job]
	May    permissions
	Health map[string]api.Health
}

func (s *site) jobs() page {
	return page{template: "jobs", topics: watching(service.AllJobs, service.AllRegressions), load: func(r *http.Request) (_ any, err error) {
		p := jobsPage{address: address{r.URL}, May: readerOf(r).May, Health: map[string]api.Health{}}
		if p.Page, err = s.use(r).Jobs(r.Context(), pagingOf(r)); err != nil {
			return nil, err
		}
		healths, err := s.use(r).Healths(r.Context())
		for _, h := range healths {
			p.Health[h.Job] = h.Health
		}
		return p, err
	}}
}
