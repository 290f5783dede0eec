package web

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/render"
	"bisectd/internal/service"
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

// OutOfService returns the members of a pool that only a person can put back.
func (homePage) OutOfService(pool api.Pool) []api.Member {
	return slices.DeleteFunc(slices.Clone(pool.Members), func(m api.Member) bool { return !m.NeedsPerson })
}

// Changed returns the series that lead the page.
func (p homePage) Changed() []changedSeries { return each(p.Leads, changedOf) }

// Unwatched returns the jobs that have stopped getting their metric, or any result.
func (p homePage) Unwatched() []api.JobHealth {
	return slices.DeleteFunc(slices.Clone(p.Jobs), func(h api.JobHealth) bool { return !h.NeedsPerson() })
}

// Answer says in a sentence how things stand.
func (p homePage) Answer() string {
	needs := map[bool]string{true: "1 thing needs a person.", false: render.Count(p.Needs(), "thing") + " need a person."}[p.Needs() == 1]
	if p.Needs() == 0 {
		needs = "Nothing needs a person."
	}
	worse := 0
	for _, h := range p.Jobs {
		worse += h.Worse
	}
	if changed := humanize.Comma(int64(worse)) + " series got worse."; worse > 0 && p.Needs() == 0 {
		needs = changed
	} else if worse > 0 {
		needs = changed + " " + needs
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
	needs := len(p.Stuck) + len(p.Regressions) + len(p.Unwatched())
	for _, pool := range p.Pools {
		needs += len(p.OutOfService(pool))
	}
	return needs
}
