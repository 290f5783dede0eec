package series_test

import (
	"strings"
	"testing"
)

func TestMinEffectAsAnAmount(t *testing.T) {
	// The latency goes from 2 s to 3 s.
	for effect, want := range map[string]struct {
		regressions int
		problem     string
	}{
		"800ms": {1, ""}, "1200ms": {0, ""}, "5MB": {1, "5MB does not fit latency"},
	} {
		t.Run(effect, func(t *testing.T) {
			p := idle(t, keys{"metric": "latency", "min_effect": effect})
			p.nights(culprit-20, culprit+8, latency)
			p.tend()
			problem := p.watch().Problem
			if got := len(p.regressions()); got != want.regressions || !strings.Contains(problem, want.problem) || want.problem == "" && problem != "" {
				t.Errorf("%d regressions, and the problem %q", got, problem)
			}
		})
	}
}
