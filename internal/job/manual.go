package job

import "bisectd/internal/refusal"

// validateByHand refuses what a person cannot do.
func (s Spec) validateByHand() error {
	switch {
	case s.Runner != ByHand:
	case s.Slots > 1:
		return refusal.Invalid("slots", "slots is %d, but a person makes one run at a time; give 1, or another runner", s.Slots)
	case s.Pool != "":
		return refusal.Invalid("pool", "pool is set, but a person's runs lease no member; leave it out, or give another runner")
	case s.Explain != "":
		return refusal.Invalid("explain", "explain is a command, and the manual runner runs none; leave it out, and profile the culprit and its parent by hand")
	case s.Schedule != "" || s.AutoBisect:
		return refusal.Invalid("runner", "schedule and auto_bisect run unattended, and the manual runner needs a person; leave them out, or give another runner")
	}
	return nil
}

// ReusesRuns says that a new bisection may count earlier runs. Nothing shows that a person's runs were of the same test.
func (s Spec) ReusesRuns() bool { return !s.Fresh && s.Runner != ByHand }
