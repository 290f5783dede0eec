// Package isolation finds the files outside its checkout that an attempt uses and that other runs
// may have left, and runs it without them. What they mean is for the inquiry to say.
package isolation

import (
	"path/filepath"
	"sync"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/keeper"
)

// standInsDir holds, in an attempt's scratch folder, the stand-ins for the folders in which it has something hidden.
const standInsDir = "stand-ins"

// Surroundings are those of one attempt on its machine.
type Surroundings struct {
	// Own holds the runner's folders, with the checkout and the cache.
	Own []string
	// Env is what the phases get.
	Env attempt.Variables
	// Spans is the job's.
	Spans SpanFile
}

// What this system allows.
var (
	canMount = sync.OnceValue(func() bool { return starts(keeper.Options{Absent: []string{"/no/such/file"}}) })
	canTrace = sync.OnceValue(func() bool { return starts(keeper.Options{OnPath: func(string, keeper.Use) {}}) })
)

func starts(options keeper.Options) bool {
	k, err := keeper.Start(options)
	if err == nil {
		k.Leave()
	}
	return err == nil
}

// Apply readies a place for an order's Isolation, if it has one.
func Apply(order attempt.Order, place *executor.Place, around Surroundings) error {
	asked := order.Isolation
	if asked == nil {
		return nil
	}
	var isolated attempt.Isolated
	used := func() []attempt.Leftover { return nil }
	root := filepath.Join(place.Scratch, standInsDir)
	place.Isolation = &executor.Isolation{Builds: asked.Build}
	switch {
	case asked.Trace:
		t := newTrace(around.Own, around.Env, around.Spans.read(asked.Build || order.Build == ""))
		if canTrace() {
			place.Isolation.OnPath, used = t.note, t.leftovers
		} else {
			used = newSurvey(t, around.Env, asked.Build).leftovers
		}
	case canMount():
		place.Isolation.Absent, place.Isolation.StandIns = asked.Hide, root
	case place.Confinement != nil: // It could write to no stand-in.
		isolated.ByVariables = true
	default:
		variables, err := standInVariables(root, asked.Hide, around.Env)
		if err != nil {
			return err
		}
		isolated.ByVariables, place.Isolation.Env = true, variables
	}
	if asked.Build {
		place.OnBuilt = nil
	}
	inspect := place.OnRan
	place.OnRan = func(result *attempt.Result) error {
		isolated.Used, isolated.Remade = used(), remade(root, asked.Hide)
		result.Isolated = &isolated
		return inspect(result)
	}
	return nil
}
