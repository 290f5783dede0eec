package web

import (
	"fmt"
	"net/http"
	"slices"

	"bisectd/internal/service"

	"bisectd/internal/api"
	"bisectd/internal/record"
	"bisectd/internal/render"
)

type homePage struct {
	service.Overview
	May permissions
}

func (s *site) home() page {
	topics := watching(service.AllInquiries, service.AllRegressions, service.AllPools, service.AllJobs)
	return page{template: "home", topics: topics, load: func(r *http.Request) (any, error) {
		overview, err := s.use(r).Overview(r.Context())
		return homePage{overview, readerOf(r).May}, err
	}}
}

// Quarantined returns the members of a pool that failed until they were taken out of service.
func (homePage) Quarantined(pool api.Pool) []api.Member {
	return slices.DeleteFunc(slices.Clone(pool.Members), func(m api.Member) bool { return m.State != string(record.Quarantined) })
}

// Answer says in a sentence how things stand.
func (p homePage) Answer() string {
	needs := map[bool]string{true: "1 thing needs a person.", false: render.Count(p.Needs(), "thing") + " need a person."}[p.Needs() == 1]
	if p.Needs() == 0 {
		needs = "Nothing needs a person."
	}
	switch running := len(p.Running); running {
	case 0:
		return needs
	case 1:
		return needs + " One bisection or comparison is running."
	default:
		return fmt.Sprintf("%s %d bisections or comparisons are running.", needs, running)
	}
}

// Needs counts what waits for a person.
func (p homePage) Needs() int {
	needs := len(p.Stuck) + len(p.Regressions)
	for _, pool := range p.Pools {
		needs += len(p.Quarantined(pool))
	}
	return needs
}
