package web

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/record"
	"bisectd/internal/render"
	"bisectd/internal/service/view"
	"bisectd/internal/store"
)

const (
	// homeRows is how many of each kind the overview lists.
	homeRows = 8
	// stuckFor is how long an inquiry that stopped asks for a person.
	stuckFor = 7 * 24 * time.Hour
)

type homePage struct {
	May permissions
	// Stuck holds the inquiries that go on only with a person's help.
	Stuck, Running, Found []api.Result
	// Regressions holds those that wait for triage.
	Regressions []api.Regression
	Pools       []api.Pool
	// Empty says that nothing was ever started, and nothing has regressed.
	Empty bool
}

func (s *site) home() page {
	return page{template: "home", topics: watching(store.Inquiries, store.Queue, store.Regressions, store.Pools, store.Jobs), load: func(r *http.Request) (_ any, err error) {
		p := homePage{May: readerOf(r).May}
		list := func(limit int, states ...record.State) []api.Result {
			var results api.Page[api.Result]
			if err == nil {
				results, err = s.view.Results(r.Context(), view.Filter{States: states, Paging: view.Paging{Limit: limit}})
			}
			return results.Items
		}
		for _, result := range list(view.DefaultPage, openStates...) {
			if i := result.Inquiry(); i.Waiting != "" || i.State == string(record.Paused) {
				p.Stuck = append(p.Stuck, result)
			} else {
				p.Running = append(p.Running, result)
			}
		}
		p.Stuck = append(p.Stuck, slices.DeleteFunc(list(homeRows, stuckStates...), func(result api.Result) bool {
			ended := result.Inquiry().FinishedAt
			return ended != nil && time.Since(*ended) > stuckFor
		})...)
		p.Found = list(homeRows, record.State(bisect.Found))
		if p.Empty = len(list(1)) == 0; err != nil {
			return nil, err
		}
		return &p, s.loadWatched(r, &p)
	}}
}

func (s *site) loadWatched(r *http.Request, p *homePage) error {
	open, err := s.view.Regressions(r.Context(), store.RegressionFilter{Statuses: openStatuses}, view.Paging{})
	if err != nil {
		return err
	}
	// One whose recheck or bisection is under way needs nobody yet.
	p.Regressions = slices.DeleteFunc(open.Items, func(g api.Regression) bool {
		return slices.ContainsFunc(g.Tasks, func(t api.Task) bool { return record.State(t.State).Active() })
	})
	pools, err := s.view.Pools(r.Context())
	p.Pools, p.Empty = pools.Items, p.Empty && len(p.Regressions) == 0
	return err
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
