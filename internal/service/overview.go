package service

import (
	"context"
	"slices"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
)

const (
	// overviewRows is how many ended inquiries of each kind the overview lists.
	overviewRows = 8
	// stuckFor is how long an inquiry that stopped asks for a person.
	stuckFor = 7 * 24 * time.Hour
)

// The states and statuses by which lists are filtered.
var (
	OpenStates = []record.State{record.Queued, record.Running, record.Paused}
	// StoppedStates are those from which only a person gets an inquiry going again.
	StoppedStates = []record.State{record.Failed, record.State(bisect.Inconclusive)}

	OpenStatuses   = []regression.Status{regression.Suspect, regression.Confirmed}
	ClosedStatuses = []regression.Status{regression.Refuted, regression.Accepted, regression.Dismissed, regression.Recovered}
)

// Overview is what needs a person, what is running, and what was found lately.
type Overview struct {
	// Stuck holds the inquiries that go on only with a person's help.
	Stuck, Running, Found []api.Result
	// Regressions holds those that wait for triage.
	Regressions []api.Regression
	Pools       []api.Pool
	// Empty says that nothing was ever started, and nothing has regressed.
	Empty bool
}

// Overview says how things stand.
func (s Service) Overview(ctx context.Context) (o Overview, err error) {
	list := func(limit int, states ...record.State) []api.Result {
		var results api.Page[api.Result]
		if err == nil {
			results, err = s.Results(ctx, api.InquiryFilter{States: states, Paging: api.Paging{Limit: limit}})
		}
		return results.Items
	}
	for _, result := range list(api.DefaultPage, OpenStates...) {
		if i := result.Inquiry(); i.Waiting != "" || i.State == string(record.Paused) {
			o.Stuck = append(o.Stuck, result)
		} else {
			o.Running = append(o.Running, result)
		}
	}
	o.Stuck = append(o.Stuck, slices.DeleteFunc(list(overviewRows, StoppedStates...), func(result api.Result) bool {
		ended := result.Inquiry().FinishedAt
		return ended != nil && time.Since(*ended) > stuckFor
	})...)
	o.Found = list(overviewRows, record.State(bisect.Found))
	if o.Empty = len(list(1)) == 0; err != nil {
		return o, err
	}
	open, err := s.Regressions(ctx, api.RegressionFilter{Statuses: OpenStatuses}, api.Paging{})
	if err != nil {
		return o, err
	}
	// One whose recheck or bisection is under way needs nobody yet.
	o.Regressions = slices.DeleteFunc(open.Items, func(g api.Regression) bool {
		return slices.ContainsFunc(g.Tasks, func(t api.Task) bool { return record.State(t.State).Active() })
	})
	pools, err := s.Pools(ctx)
	o.Pools, o.Empty = pools.Items, o.Empty && len(o.Regressions) == 0
	return o, err
}
