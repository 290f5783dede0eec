package executor

import (
	"context"

	"bisectd/internal/runner/attempt"
)

// runBuild runs the build's script, and again if the place asks for that. The result holds one phase, with the time of all.
func (a *execution) runBuild(ctx context.Context) (passed bool, err error) {
	passed, err = a.runScript(ctx, attempt.Build, a.order.Build)
	first, _ := a.result.Ended(attempt.Build)
	if passed || err != nil || first.TimedOut || a.place.OnBuildFailed == nil {
		return passed, err
	}
	if again, err := a.place.OnBuildFailed(); err != nil || !again {
		return false, err
	}
	a.say(attempt.Build, "the build failed on the files that were kept from another commit, so it starts again without them")
	a.result.Phases = nil
	if err := a.env.createFile(); err != nil {
		return false, err
	}
	if passed, err = a.runBuild(ctx); len(a.result.Phases) > 0 {
		a.result.Phases[0].Started, a.result.Phases[0].Seconds = first.Started, first.Seconds+a.result.Phases[0].Seconds
	}
	return passed, err
}
