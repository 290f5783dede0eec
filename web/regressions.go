package web

import (
	"net/http"
	"slices"

	"bisectd/internal/service"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
)

type regressionsPage struct {
	address
	api.Page[api.Regression]
	May permissions
	Tab string
}

func (s *site) regressions() page {
	return page{template: "regressions", topics: watching(service.AllRegressions), load: func(r *http.Request) (_ any, err error) {
		p := regressionsPage{address: address{r.URL}, May: readerOf(r).May, Tab: choice(r, "tab", "open", "closed")}
		filter := api.RegressionFilter{Job: r.FormValue("job"), Statuses: service.OpenStatuses}
		if p.Tab == "closed" {
			filter.Statuses = service.ClosedStatuses
		}
		p.Page, err = s.use(r).Regressions(r.Context(), filter, pagingOf(r))
		return p, err
	}}
}

// bisectable says that a regression's job can run, and that no bisection of it is under way or has found its culprit.
func bisectable(g api.Regression) bool {
	return !g.ReceiveOnly && !slices.ContainsFunc(g.Tasks, func(t api.Task) bool {
		return t.Purpose == string(regression.Bisection) && (record.State(t.State).Open() || bisect.State(t.State) == bisect.Found)
	})
}

// triage accepts, dismisses, reopens or bisects a regression.
func (s *site) triage(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	verb := api.RegressionVerb(r.PathValue("verb"))
	if verb == api.Bisect {
		if err := s.needsServer(); err != nil {
			return err
		}
	}
	if _, err := s.use(r).SteerRegression(r.Context(), id, verb, typed(r, "reason")); err != nil {
		return err
	}
	return done(w, r, "/regressions")
}
