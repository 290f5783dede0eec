package job

import (
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner/attempt"
)

// Order returns what every attempt of the job does; the caller adds the run and its tree.
func (s Spec) Order() attempt.Order {
	order := attempt.Order{
		Command: s.Command, Build: s.Build, Setup: s.Setup, Teardown: s.Teardown,
		Env: s.Env, Secrets: s.Secret, Mask: s.Secrets(),
		Results: s.Results, Artifacts: s.Artifacts, MetricPatterns: s.MetricPattern,
		Patterns: s.Patterns(), Timeouts: map[attempt.Phase]time.Duration{},
	}
	for phase, timeout := range map[attempt.Phase]Duration{
		attempt.Build: s.BuildTimeout, attempt.Setup: s.SetupTimeout, attempt.Command: s.Timeout, attempt.Teardown: s.TeardownTimeout,
	} {
		if timeout > 0 {
			order.Timeouts[phase] = time.Duration(timeout)
		}
	}
	return order
}

// Patterns returns the expressions by which the job judges a failure's output.
func (s Spec) Patterns() []string {
	var patterns []string
	for _, pattern := range []string{s.InfraPattern, s.FailurePattern} {
		if pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// Source returns the job's repository with its credentials.
func (w Work) Source(getenv func(string) string) git.Source {
	return git.Source{Location: w.Repo, Token: getenv(w.RepoToken), DeployKey: w.DeployKey}
}
