package executor

import (
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/keeper"
)

// Isolation traces the paths that an attempt's phases use, or hides some from them.
type Isolation struct {
	// Builds says that it holds for the build too.
	Builds bool
	// OnPath, Absent and StandIns are those of keeper.Options.
	OnPath   func(path string, use keeper.Use, phase attempt.Phase)
	Absent   []string
	StandIns string
	// Env holds variables that override all others.
	Env []string
}

// isolation returns what holds for a phase, or nil.
func (a *execution) isolation(phase attempt.Phase) *Isolation {
	if i := a.place.Isolation; i != nil && (i.Builds || phase != attempt.Build) {
		return i
	}
	return nil
}

func (a *execution) variables(phase attempt.Phase) attempt.Variables {
	if i := a.isolation(phase); i != nil {
		return append(a.env.list(), i.Env...)
	}
	return a.env.list()
}

func (a *execution) startKeeper(phase attempt.Phase) (*keeper.Keeper, error) {
	options, i := keeper.Options{Confinement: a.confined.Confinement}, a.isolation(phase)
	if i == nil {
		return keeper.Start(options)
	}
	if options.Absent, options.StandIns = i.Absent, i.StandIns; i.OnPath != nil {
		options.OnPath = func(path string, use keeper.Use) { i.OnPath(path, use, phase) }
	}
	return keeper.Start(options)
}
