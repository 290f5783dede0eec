package inquiries

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/store"
)

// leastBuilding is the time that builds must have taken before anything is said of it.
const leastBuilding = time.Second

// tellOfBuilds says what became of a bisection's incremental builds.
func (s *snapshot) tellOfBuilds(step *store.Step) {
	standing := &step.Standing
	incremental := slices.DeleteFunc(s.finished(), func(run record.Run) bool { return run.Voided || !isIncremental(run) })
	switch {
	case s.builds.Stale:
		standing.Notes = append(standing.Notes, fmt.Sprintf("Builds on the files of --keep did not stand up to clean ones, so the bisection fell back on clean builds. "+
			"The build may be missing a dependency. Runs on kept files, which do not count: %d.", len(incremental)))
		standing.Bisection.SetAside = slices.Concat(standing.Bisection.SetAside, slices.Sorted(maps.Keys(s.superseded)))
	case step.State.Open() || len(incremental) == 0:
	case s.keepsNothing(incremental):
		standing.Notes = append(standing.Notes, fmt.Sprintf("--keep matched nothing that the builds made, so each began anew; try %s.", keepFlags(incremental)))
	default:
		standing.Notes = append(standing.Notes, "The builds were incremental, and the answer was checked on clean ones.")
	}
}

func (s *snapshot) keepsNothing(incremental []record.Run) bool {
	built := slices.DeleteFunc(slices.Clone(incremental), func(run record.Run) bool { return s.Spec.Build != "" && run.Reading.BuildSeconds == 0 })
	unkept := func(run record.Run) bool { return len(run.Reading.Unkept) > 0 }
	if s.Spec.Build == "" {
		return slices.ContainsFunc(built, unkept) // Only a commit's first run looks.
	}
	return len(built) > 0 && !slices.ContainsFunc(built, func(run record.Run) bool { return !unkept(run) })
}

// suggestKeep tells a bisection that has ended where its time went, if most went to clean builds.
func (s *snapshot) suggestKeep(step *store.Step) {
	if s.Kind != record.Bisection || step.State.Open() || len(s.Spec.Keep) > 0 || s.Spec.Runner != job.Local {
		return
	}
	var building, running float64
	runs := slices.DeleteFunc(s.finished(), func(run record.Run) bool { return run.Reused })
	for _, run := range runs {
		building, running = building+run.Reading.BuildSeconds, running+run.Reading.Seconds
	}
	if building < max(running, leastBuilding.Seconds()) {
		return
	}
	step.Standing.Notes = append(step.Standing.Notes, fmt.Sprintf("Builds took most of the time: %s, and the runs %s. To make them incremental, give %s.",
		roughly(building), roughly(running), keepFlags(runs)))
}

func roughly(seconds float64) job.Duration {
	if seconds < 10 {
		return job.Duration(math.Ceil(seconds*10) * float64(time.Second/10))
	}
	return job.Duration(math.Round(seconds) * float64(time.Second))
}

// keepFlags returns those that would keep what the last of some runs built.
func keepFlags(runs []record.Run) string {
	for _, run := range slices.Backward(runs) {
		var flags []string
		for _, glob := range run.Reading.Unkept {
			quoted, _ := syntax.Quote(plain.Line(glob), syntax.LangBash) // It fails only on NUL.
			flags = append(flags, "--keep "+quoted)
		}
		if len(flags) > 0 {
			return strings.Join(flags, " ")
		}
	}
	return "--keep with the folder that the build writes to"
}
