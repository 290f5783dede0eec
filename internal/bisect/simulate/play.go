// Package simulate plays searches whose answer is known, to measure how often
// the search is right and what it spends. The same seed gives the same figures.
package simulate

import (
	"math"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
)

// World is one line of commits with planted changes.
type World struct {
	Settings bisect.Settings
	// Evidence is what is known before the first run.
	Evidence bisect.Evidence
	Culprits []int
	// Gradual says that it gets worse, but at no single commit.
	Gradual bool
	// Effect is the true size of the only culprit, or 0 where it has no plain one.
	Effect float64
	// Run makes the nth run of the search, at a commit.
	Run func(at, n int) bisect.Run
	// Threshold parts good values from bad ones. Only plain bisection is told it.
	Threshold float64
}

// Grade says how a search ended.
type Grade int

// The grades.
const (
	// Right names every culprit and nothing else.
	Right Grade = iota
	// Blamed names an innocent commit.
	Blamed
	// Missed leaves a culprit out.
	Missed
	// Open ends without an answer.
	Open
)

// Outcome is the record of one search.
type Outcome struct {
	Grade Grade
	// Cost is runs plus builds, or rounds of runs where there are several slots.
	Cost float64
	// Last is the final decision, and Runs all that led to it.
	Last bisect.Decision
	Runs []bisect.Run
	// Forecasts counts the decisions that had one, and Foreseen those whose range held the runs left.
	Forecasts, Foreseen int
}

// Play searches a world to the end.
func Play(w World) Outcome {
	e := w.Evidence
	e.Runs = slices.Clone(e.Runs)
	known, rounds, built := len(e.Runs), 0, map[int]bool{}
	var totals []bisect.Span // Each forecast, as a range for the final number of runs.
	d := bisect.Decide(w.Settings, e)
	for ; d.State == bisect.Running; d = bisect.Decide(w.Settings, e) {
		if len(d.Next) == 0 {
			panic("the search neither ends nor runs anything: " + d.Reason)
		}
		totals = append(totals, bisect.Span{First: len(e.Runs) + d.Forecast.Low, Last: len(e.Runs) + d.Forecast.High})
		for _, at := range d.Next {
			e.Runs, built[at] = append(e.Runs, w.Run(at, len(e.Runs)-known)), true
		}
		rounds++
	}
	o := Outcome{Grade: w.grade(d), Last: d, Runs: e.Runs, Forecasts: len(totals)}
	o.Cost = float64(len(e.Runs)-known) + w.Settings.BuildCost*float64(len(built))
	if w.Settings.Slots > 1 {
		o.Cost = float64(rounds)
	}
	for _, total := range totals {
		if holds(total, len(e.Runs)) {
			o.Foreseen++
		}
	}
	return o
}

func (w *World) grade(d bisect.Decision) Grade {
	switch {
	case w.Gradual && d.Gradual:
		return Right
	case d.State == bisect.Inconclusive:
		return Open
	case w.Gradual && d.State == bisect.NoRegression:
		return Missed
	}
	missed := w.Culprits
	for _, c := range d.Culprits {
		if !w.isGuilty(c.Span) {
			return Blamed
		}
		missed = slices.DeleteFunc(slices.Clone(missed), func(at int) bool { return holds(c.Span, at) })
	}
	if len(missed) > 0 {
		return Missed
	}
	return Right
}

func holds(s bisect.Span, at int) bool { return s.First <= at && at <= s.Last }

// isGuilty says that a span holds a culprit, or a commit that was one until it was reverted.
func (w *World) isGuilty(s bisect.Span) bool {
	return slices.ContainsFunc(w.Culprits, func(at int) bool { return holds(s, at) }) ||
		slices.ContainsFunc(w.Evidence.Reverted, func(window bisect.Span) bool { return holds(s, window.First) })
}

// PlainBisection says whether running each midpoint once, as git bisect does,
// finds the world's one culprit, and how many runs that takes.
func PlainBisection(w World) (right bool, runs int) {
	good, bad := 0, w.Evidence.Last
	for at := (good + bad) / 2; at > good; runs++ {
		r := w.Run(at, runs)
		worse := r.Failed || r.TimedOut
		if w.Settings.Kind != bisect.PassFail && !r.TimedOut {
			worse = math.Signbit(r.Value-w.Threshold) == (w.Settings.Worse == measure.Lower)
		}
		switch {
		case r.Skip:
			at--
			continue
		case worse:
			bad = at
		default:
			good = at
		}
		at = (good + bad) / 2
	}
	return slices.Equal(w.Culprits, []int{bad}), runs
}
