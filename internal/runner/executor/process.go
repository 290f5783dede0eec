package executor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/keeper"
)

// confine prepares the place's confinement, if it has one.
func (a *execution) confine() (err error) {
	p := &a.place
	if p.Confinement == nil {
		return nil
	}
	// The runner keeps its own notes in the scratch folder.
	p.Scratch = filepath.Join(p.Scratch, "confined")
	if err = os.MkdirAll(p.Scratch, 0o700); err == nil {
		a.confined, err = p.Confinement.Prepare(p.Environ, p.Cache, p.Dir, p.Scratch)
	}
	if err != nil {
		return fmt.Errorf("confine the run: %w; a job with unconfined: true runs without that", err)
	}
	p.Environ = slices.Concat(p.Environ, a.confined.Env)
	return nil
}

// keeperOf returns the keeper of a phase's processes. The build has its own, so
// that a compiler's daemon can be told from one that would answer for the next commit.
func (a *execution) keeperOf(phase attempt.Phase) (*keeper.Keeper, error) {
	k := &a.runKeeper
	if phase == attempt.Build || a.place.DaemonsStay {
		k = &a.buildKeeper
	}
	if *k != nil && (*k).Lost() {
		a.closeKeeper(k)
	}
	if *k == nil {
		started, err := a.startKeeper(phase)
		if err != nil {
			return nil, fmt.Errorf("start the process that watches over it: %w", err)
		}
		*k = started
	}
	return *k, nil
}

func (a *execution) closeKeeper(k **keeper.Keeper) {
	if *k == nil {
		return
	}
	if err := (*k).Close(); err != nil {
		a.warn("%v", err)
	}
	*k = nil
}

// endProcesses ends what the phases left running, except the daemons of the build's tools, and takes its last output.
func (a *execution) endProcesses() {
	a.closeKeeper(&a.runKeeper)
	if a.buildServes || a.isolation(attempt.Build) != nil {
		a.closeKeeper(&a.buildKeeper)
	}
	for _, group := range slices.Backward(a.background) {
		// The ids of a phase that ended hours ago may be another's by now.
		if err := group.End(); err != nil {
			a.warn("%v", err)
		}
	}
	if a.buildKeeper != nil {
		a.buildKeeper.Leave()
	}
	for _, o := range a.outputs {
		o.close()
	}
	a.progress.log.release()
}
