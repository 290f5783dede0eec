package server

import (
	"cmp"
	"context"
	"fmt"

	"bisectd/internal/api"
	"bisectd/internal/auth"
	"bisectd/internal/store"
)

// verbs lists the acts, with the keys of api.Steering that each reads besides the reason.
var verbs = []struct {
	verb          store.Verb
	summary       string
	keys          []string
	bisectionOnly bool
}{
	{store.Pause, "Start no further run; those under way finish", nil, false},
	{store.Resume, "Go on with one that is paused, failed, canceled or waiting", nil, false},
	{store.Cancel, "End it, and its runs under way", nil, false},
	{store.Void, "Take a run out of the evidence", []string{"run"}, false},
	{store.Unvoid, "Put a voided run back", []string{"run"}, false},
	{store.Note, "Leave a note for whoever comes next", nil, false},
	{store.Budget, "Change the budget", []string{"max_runs", "max_time", "slots"}, false},
	{store.Skip, "Test no more a commit, or a stretch", []string{"commit", "through"}, true},
	{store.Unskip, "Take back a skip", []string{"commit", "through"}, true},
	{store.AddRun, "Add a run that was made by hand", []string{"commit", "outcome", "value"}, true},
	{store.Hint, "Test a commit, or those that touch some files, early", []string{"commit", "path"}, true},
	{store.Widen, "Let it look further back", []string{"commits"}, true},
	{store.Reopen, "Reject the conclusion, and search again", nil, true},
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

func (c collection[T]) steerRoute(s *Server, verb store.Verb, summary string, keys []string) {
	op := operation(fmt.Sprintf("POST /%ss/{id}/%s", c.kind, verb), fmt.Sprintf("%s-%s", verb, c.kind), summary)
	op.RequestBody = s.bodyOf(api.Steering{}, append([]string{"reason"}, keys...))
	route(s, auth.Operate, op, func(ctx context.Context, in *steerInput) (*reply[*T], error) {
		if err := c.check(ctx, s, in.ID); err != nil {
			return nil, err
		}
		if err := s.Node.Engine.Steer(ctx, in.ID, verb, *cmp.Or(in.Body, &api.Steering{}), caller(ctx)); err != nil {
			return nil, err
		}
		if s.Steered != nil {
			if err := s.Steered(ctx, in.ID); err != nil {
				return nil, err
			}
		}
		return answer(c.read(ctx, s, in.ID))
	})
}
