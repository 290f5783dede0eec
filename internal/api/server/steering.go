package server

import (
	"cmp"
	"context"
	"fmt"

	"bisectd/internal/api"
	"bisectd/internal/record"
)

// verbs lists the acts, with the keys of api.Steering that each reads besides the reason.
var verbs = []struct {
	verb          record.Verb
	summary       string
	keys          []string
	bisectionOnly bool
}{
	{record.Pause, "Start no further run; those under way finish", nil, false},
	{record.Resume, "Go on with one that is paused, failed, canceled or waiting", nil, false},
	{record.Cancel, "End it, and its runs under way", nil, false},
	{record.Void, "Take a run out of the evidence", []string{"run"}, false},
	{record.Unvoid, "Put a voided run back", []string{"run"}, false},
	{record.Note, "Leave a note for whoever comes next", nil, false},
	{record.Budget, "Change the budget", []string{"max_runs", "max_time", "slots"}, false},
	{record.Skip, "Test no more a commit, or a stretch", []string{"commit", "through"}, true},
	{record.Unskip, "Take back a skip", []string{"commit", "through"}, true},
	{record.AddRun, "Add a run that was made by hand, or give the result of the one that waits for a person", []string{"run", "commit", "outcome", "value"}, false},
	{record.Hint, "Test a commit, or those that touch some files, early", []string{"commit", "path"}, true},
	{record.Widen, "Let it look further back", []string{"commits"}, true},
	{record.Reopen, "Reject the conclusion, and bisect again", nil, true},
	{record.Split, "Go on to the fewest files and hunks of the culprit that show the change", nil, true},
}

type steerInput struct {
	ID   int64 `path:"id" minimum:"1"`
	Body *api.Steering
}

func (s *Server) steeringRoutes() {
	for _, v := range verbs {
		bisections.steerRoute(s, v.verb, v.summary, v.keys)
		if !v.bisectionOnly {
			comparisons.steerRoute(s, v.verb, v.summary, v.keys)
		}
	}
}

func (c collection[T]) steerRoute(s *Server, verb record.Verb, summary string, keys []string) {
	op := operation(fmt.Sprintf("POST /%ss/{id}/%s", c.kind, verb), fmt.Sprintf("%s-%s", verb, c.kind), summary)
	op.RequestBody = s.bodyOf(api.Steering{}, append([]string{"reason"}, keys...))
	route(s, api.Operate, op, func(ctx context.Context, in *steerInput) (*reply[*T], error) {
		if err := c.check(ctx, s, in.ID); err != nil {
			return nil, err
		}
		if err := s.as(ctx).Steer(ctx, in.ID, verb, *cmp.Or(in.Body, &api.Steering{})); err != nil {
			return nil, err
		}
		return answer(c.read(ctx, s, in.ID))
	})
}
