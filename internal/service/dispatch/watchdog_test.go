package dispatch

import (
	"testing"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner"
	"bisectd/internal/store"
)

func TestWatchdogGivesUpOnlyAtADeadline(t *testing.T) {
	const day = 24 * time.Hour
	began := time.Unix(1e9, 0)
	for name, c := range map[string]struct {
		runner job.Runner
		status runner.Status
		// heard is for how long heartbeats come, and away for how long nobody watches after the first look.
		heard, away, want time.Duration
	}{
		"a queue may take any time":        {runner: job.OnKubernetes, status: runner.Status{Stage: runner.Waiting}, want: day},
		"a missing image may not":          {runner: job.OnKubernetes, status: runner.Status{Stage: runner.Waiting, Stuck: true, Reason: "ErrImagePull"}, want: 5 * time.Minute},
		"a CI job that never starts":       {runner: job.ByWebhook, status: runner.Status{Stage: runner.Unseen}, want: time.Hour},
		"a long run that then goes silent": {runner: job.ByWebhook, status: runner.Status{Stage: runner.Unseen}, heard: 15 * time.Hour, want: 15*time.Hour + 5*time.Minute},
		"an outage here is no silence":     {runner: job.ByWebhook, status: runner.Status{Stage: runner.Unseen}, heard: time.Second, away: time.Hour, want: time.Hour + 4*time.Minute},
	} {
		place := job.Default().Place
		place.Runner = c.runner
		v, passed := newWatchdog(place), time.Duration(0)
		for ; passed < day; passed = max(passed+v.every, c.away) {
			var hold store.Hold
			if c.heard > 0 {
				hold.Heard = began.Add(min(passed, c.heard).Truncate(time.Minute))
			}
			if _, over := v.judge(hold, c.status, began.Add(passed)); over {
				break
			}
		}
		if passed < c.want || passed > c.want+v.every {
			t.Errorf("%s: gave up after %s, want %s", name, passed, c.want)
		}
	}
}
