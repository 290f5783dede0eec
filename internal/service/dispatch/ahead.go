package dispatch

import (
	"context"

	"bisectd/internal/runner"
)

// foresee returns the attempts that are likely to follow this one, of which only the builds are meant.
// An error costs no more than the time that those would have saved.
func (s *supervision) foresee(ctx context.Context) (likely []runner.Launch) {
	candidates, _ := s.Foresee(ctx, s.assignment.Inquiry)
	for _, candidate := range candidates {
		next := s.assignment
		next.Candidate, next.Incremental, next.OwnCache, next.Watch, next.Isolation = candidate, false, false, nil, nil
		launch := runner.Launch{Order: Order(next), Conditions: s.launch.Conditions, Confinement: s.launch.Confinement}
		var err error
		if launch.Mirror, launch.Recipe, err = source(ctx, s.Store, s.Mirrors, next); err == nil {
			likely = append(likely, launch)
		}
	}
	return likely
}
