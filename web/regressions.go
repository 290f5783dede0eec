package web

import (
	"fmt"
	"net/http"
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/store"
)

var (
	openStatuses   = []regression.Status{regression.Suspect, regression.Confirmed}
	closedStatuses = []regression.Status{regression.Refuted, regression.Accepted, regression.Dismissed, regression.Recovered}
)

type regressionsPage struct {
	address
	api.Page[api.Regression]
	May permissions
	Tab string
}

func (s *site) regressions() page {
	return page{template: "regressions", topics: watching(store.Regressions, store.Inquiries), load: func(r *http.Request) (_ any, err error) {
		p := regressionsPage{address: address{r.URL}, May: readerOf(r).May, Tab: choice(r, "tab", "open", "closed")}
		filter := store.RegressionFilter{Job: r.FormValue("job"), Statuses: openStatuses}
		if p.Tab == "closed" {
			filter.Statuses = closedStatuses
		}
		p.Page, err = s.view.Regressions(r.Context(), filter, pagingOf(r))
		return p, err
	}}
}

// bisectable says that no bisection of a regression is under way or has found its culprit.
func bisectable(g api.Regression) bool {
	return !slices.ContainsFunc(g.Tasks, func(t api.Task) bool {
		return t.Purpose == string(regression.Bisection) && (record.State(t.State).Open() || bisect.State(t.State) == bisect.Found)
	})
}

// shiftSentence says what moved, and from where to where.
func shiftSentence(shift api.Shift) string {
	metric, subject, verb := metricOf(shift.Kind, shift.Metric, shift.Unit), shift.Metric, "rose"
	if metric == nil {
		subject = "The failure rate"
	}
	if shift.Kind == string(regression.Test) {
		subject += " of " + shift.Metric
	} else if metric == nil && shift.Metric != record.OutcomeSeries.Name {
		subject = "The rate of " + shift.Metric
	}
	subject += render.OnVariant(shift.Variant)
	if shift.After < shift.Before {
		verb = "fell"
	}
	return fmt.Sprintf("%s %s from %s to %s", opening(subject), verb, render.Level(metric, shift.Before), render.Level(metric, shift.After))
}

// triage accepts, dismisses, reopens or bisects a regression.
func (s *site) triage(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	switch ctx, verb := r.Context(), r.PathValue("verb"); verb {
	case "accept":
		err = s.watcher.Accept(ctx, id, typed(r, "reason"), callerOf(r))
	case "dismiss":
		err = s.watcher.Dismiss(ctx, id, typed(r, "reason"), callerOf(r))
	case "reopen":
		err = s.watcher.Reopen(ctx, id, typed(r, "reason"), callerOf(r))
	case "bisect":
		if err = s.needsServer(); err == nil {
			err = s.watcher.Bisect(ctx, id, callerOf(r))
		}
	default:
		err = refusal.NotFound("a regression cannot be told to %q; accept, dismiss, reopen or bisect it", verb)
	}
	if err != nil {
		return err
	}
	return done(w, r, "/regressions")
}
