package dispatch

import (
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner/attempt"
)

// orderOf returns what every attempt of a job does; the caller adds the run and its tree.
func orderOf(s job.Spec) attempt.Order {
	order := attempt.Order{
		Command: s.Command, Build: s.Build, Setup: s.Setup, Teardown: s.Teardown,
		Env: s.Env, Secrets: s.Secret, Mask: s.Secrets(),
		Results: s.Results, Artifacts: s.Artifacts, MetricPatterns: s.MetricPattern,
		Patterns: s.Patterns(), Timeouts: map[attempt.Phase]time.Duration{},
	}
	for phase, timeout := range map[attempt.Phase]job.Duration{
		attempt.Build: s.BuildTimeout, attempt.Setup: s.SetupTimeout, attempt.Command: s.Timeout, attempt.Teardown: s.TeardownTimeout,
	} {
		if timeout > 0 {
			order.Timeouts[phase] = time.Duration(timeout)
		}
	}
	return order
}
