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
	// Leads holds the series that have changed most, and Jobs the health of each job.
	Leads []api.Lead
	Jobs  []api.JobHealth
	// Stuck holds the inquiries that go on only with a person's help.
	Stuck, Running, Found []api.Result
	// Regressions holds those that wait for triage.
	Regressions []api.Regression
	Pools       []api.Pool
	// Empty says that nothing was ever started, and no job has a result.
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
		if i := result.Inquiry(); i.Waiting != "" || i.Next != nil || i.State == string(record.Paused) {
			o.Stuck = append(o.Stuck, result)
		} else {
			o.Running = append(o.Running, result)
		}
	}
	stopped := list(api.DefaultPage, StoppedStates...)
	o.Found = list(overviewRows, record.State(bisect.Found))
	if o.Empty = len(list(1)) == 0; err != nil {
		return o, err
	}
	if stopped, err = s.stillWaiting(ctx, stopped); err != nil {
		return o, err
	}
	o.Stuck = append(o.Stuck, stopped[:min(len(stopped), overviewRows)]...)
	if o.Leads, err = s.Leads(ctx, "", overviewRows); err != nil {
		return o, err
	}
	if o.Jobs, err = s.Healths(ctx); err != nil {
		return o, err
	}
	o.Empty = o.Empty && !slices.ContainsFunc(o.Jobs, func(h api.JobHealth) bool { return h.State != api.JobEmpty })
	open, err := s.Regressions(ctx, api.RegressionFilter{Statuses: OpenStatuses}, api.Paging{})
	if err != nil {
		return o, err
	}
	// One whose recheck or bisection is under way needs nobody yet.
	o.Regressions = slices.DeleteFunc(open.Items, func(g api.Regression) bool {
		return slices.ContainsFunc(g.Tasks, func(t api.Task) bool { return record.State(t.State).Active() })
	})
	pools, err := s.Pools(ctx)
	o.Pools = pools.Items
	return o, err
}

// stillWaiting keeps the stopped inquiries that ended lately, and whose regression, if any, has not gone on without them.
func (s Service) stillWaiting(ctx context.Context, stopped []api.Result) ([]api.Result, error) {
	ids := make([]int64, len(stopped))
	for i, result := range stopped {
		ids[i] = result.Inquiry().ID
	}
	spokenFor, err := s.instance.Store.SpokenFor(ctx, ids)
	return slices.DeleteFunc(stopped, func(result api.Result) bool {
		i := result.Inquiry()
		return i.FinishedAt != nil && time.Since(*i.FinishedAt) > stuckFor || slices.Contains(spokenFor, i.ID)
	}), err
}
