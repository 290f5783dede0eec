// Package compare decides whether one side, B, is worse than another, A, and
// which to run next. Its tests stay valid however often they are looked at. It
// does no I/O, reads no clock and draws no random number.
package compare

import (
	"math"
	"slices"

	"bisectd/internal/bisect"
)

// Evidence is all that is known of a comparison. A run's At is 0 for A and 1 for B.
type Evidence struct {
	// Metrics lists what the runs report in Values, if they do. The error rate
	// then holds for all that are judged together.
	Metrics []bisect.SuiteMetric
	// Runs are in the order of time. Reused runs are left out of the answer:
	// only sides that were run in turn share the same machine.
	Runs     []bisect.Run
	InFlight []int
	// Spent says that no further run may start, whatever MaxRuns allows.
	Spent bool
	// MayCut says that the one judged metric is a duration, so that a run can be cut short; see bisect.Cuts.
	MayCut bool
}

// State says how B stands to A.
type State string

// The states of a comparison.
const (
	Running      State = "running"
	Worse        State = "worse"
	Better       State = "better"
	Same         State = "same"
	Inconclusive State = "inconclusive"
)

// Decision is what a comparison should do next, and what it knows so far. It
// is stored as JSON, so a field may be added but never renamed.
type Decision struct {
	State State `json:"state"`
	// Next holds the sides to run now. While runs are in flight it may be empty.
	Next     []int           `json:"next,omitempty"`
	Reason   string          `json:"reason"`
	Forecast bisect.Forecast `json:"forecast"`
	// CutAfter holds the seconds after which the next runs of each side are to be cut short, or 0.
	CutAfter [2]float64 `json:"-"`
	// Effect has A as Before and B as After.
	Effect bisect.Effect `json:"effect"`
	// TimedOutBefore says of A what Effect.AtLeast says of B.
	TimedOutBefore bool `json:"timed_out_before,omitempty"`
	// InSomeRuns says that the sides differ in a share of their runs, which
	// Effect, being about the typical run, does not show.
	InSomeRuns bool `json:"in_some_runs,omitempty"`
	// RuledOut is a sentence on what the runs exclude, or empty if nothing yet.
	RuledOut string `json:"ruled_out,omitempty"`
	// Margin is the difference below which the sides count as the same, in the
	// terms of Effect.Size.
	Margin float64   `json:"margin"`
	A      SideCount `json:"a"`
	B      SideCount `json:"b"`
	// Metric names the judged metric of a suite that Effect and Margin are about.
	Metric string `json:"metric,omitempty"`
	// Metrics lists a suite's judged metrics that are not the same: the worse ones,
	// the better ones and then the undecided, each with the largest change first.
	Metrics []MetricDecision `json:"metrics,omitempty"`
}

// SideCount counts the runs of one side. For a metric, the failures are the timeouts.
type SideCount struct {
	Runs     int `json:"runs"`
	Failures int `json:"failures"`
}

// A difference is what the runs say, whatever their kind.
type difference struct{ bisect.Difference }

// Decide says whether B is worse than A, better or the same, and what to run
// next. It may be asked after every run: equal sides are ever called different,
// and sides that differ by the margin the same, at most 1 - Confidence of the time.
func Decide(s bisect.Settings, c Evidence) Decision {
	s = s.WithDefaults()
	if c.MayCut {
		return decideWithCuts(s, c)
	}
	if len(c.Metrics) > 0 {
		return decideSuite(s, c)
	}
	errorRate := 1 - s.Confidence
	samples, skipped, spent := splitSides(c.Runs)
	result := Decision{A: countSide(s.Kind, samples[0]), B: countSide(s.Kind, samples[1])}
	fewest := min(result.A.Runs, result.B.Runs)

	fresh := slices.DeleteFunc(slices.Clone(c.Runs), func(r bisect.Run) bool { return r.Reused })
	w := difference{bisect.Contrast(s, bisect.Steadied(s, fresh))}
	result.State, result.Margin, result.TimedOutBefore = w.state(), w.Margin, w.TimedOutBefore
	if result.Effect = w.Effect; !s.Deterministic && fewest > 0 {
		result.Effect.SizeInterval = w.interval(result.State)
		if result.RuledOut = result.ruledOut(s); result.State == Same && s.Kind == bisect.Metric {
			result.RuledOut += " " + rareRuns(s, farRuns(s, samples, w.Margin))
		}
	}
	if fewest < s.MinRuns {
		result.State = Running
	}

	left := s.MaxRuns - spent - len(c.InFlight)
	if c.Spent {
		left = 0
	}
	open := result.State == Running
	// Timeouts on both sides may hide any difference.
	hidden := result.State == Same && w.TimedOutBefore && w.Effect.AtLeast
	switch {
	case open && skipped != "":
		result.State, result.Reason = Inconclusive, skipped+" cannot be tested."
	case hidden && len(c.InFlight) == 0, open && s.Kind != bisect.PassFail && result.A.mostlyFailed() && result.B.mostlyFailed():
		result.State, result.Reason, result.RuledOut = Inconclusive, "Most runs of both sides timed out; raise the timeout.", ""
	case len(c.InFlight) > 0 && (!open || left <= 0):
		// Failures often finish first, so the finished runs are no fair sample.
		result.State, result.Reason = Running, "Waiting for the runs in flight."
		result.Forecast = bisect.Forecast{Runs: len(c.InFlight), Low: len(c.InFlight), High: len(c.InFlight) + max(left, 0)/4}
	case !open:
		result.Reason, result.InSomeRuns = w.conclusion(s, result.State), w.InSomeRuns
	case left <= 0:
		result.State, result.Reason = Inconclusive, "The budget ended before the runs could tell the sides apart, or show them to be the same."
	default:
		started := [2]int{result.A.Runs, result.B.Runs}
		for _, side := range c.InFlight {
			started[side&1]++
		}
		result.Next = bisect.InTurn(s, started, min(left, s.Slots-len(c.InFlight)))
		result.Reason = w.progress(errorRate)
		result.Forecast = w.forecast(s, result, errorRate, left+len(c.InFlight))
	}
	return result
}

// splitSides returns each side's samples, the name of a side that cannot be
// tested, and the runs that count against the budget.
func splitSides(runs []bisect.Run) (samples [2][]bisect.Sample, skipped string, spent int) {
	for _, run := range runs {
		if run.Reused || run.At < 0 || run.At > 1 {
			continue
		}
		spent++
		if run.Skip {
			skipped = "AB"[run.At : run.At+1]
		} else if !math.IsNaN(run.Value) {
			samples[run.At] = append(samples[run.At], run.Sample)
		}
	}
	return samples, skipped, spent
}

func countSide(kind bisect.Kind, samples []bisect.Sample) SideCount {
	return SideCount{Runs: len(samples), Failures: bisect.Failures(kind, samples)}
}

// mostlyFailed reports that, of a fair number of runs, too few gave a value to
// have a median.
func (c SideCount) mostlyFailed() bool {
	const fairNumber = 10
	return c.Runs >= fairNumber && 3*c.Failures > 2*c.Runs
}

func (w difference) state() State {
	switch {
	case w.Worse:
		return Worse
	case w.Better:
		return Better
	case w.Within:
		return Same
	}
	return Running
}

// interval makes the effect's interval agree with the state, whose test is the sharper.
// Ties and outlying runs can show a difference and not bound its size, which then has none.
func (w difference) interval(state State) *bisect.Interval {
	bounds := w.Effect.SizeInterval
	if w.Effect.Size == nil || bounds == nil && state != Same {
		return nil
	}
	size, within := *w.Effect.Size, bisect.Interval{Low: math.Inf(-1), High: math.Inf(1)}
	switch {
	case state == Same:
		within = bisect.Interval{Low: min(-w.Margin, size), High: max(w.Margin, size)}
	case state != Running && !w.InSomeRuns && bounds.Low <= 0 && bounds.High >= 0:
		return nil
	}
	if bounds != nil {
		within = bisect.Interval{Low: max(within.Low, bounds.Low), High: min(within.High, bounds.High)}
	}
	return &within
}

// forecast assumes that the strongest evidence goes on growing as it has.
func (w difference) forecast(s bisect.Settings, c Decision, errorRate float64, left int) bisect.Forecast {
	const (
		fastest = 0.6  // log evidence for each run, when the sides never overlap
		unknown = 0.1  // the same, before the runs show a trend
		slowest = 0.03 // slower than this, the margin ends the comparison
		guessed = 4    // the runs that the guess is worth
	)
	done := c.A.Runs + c.B.Runs
	least := max(2*s.MinRuns-done, 1)
	if s.Deterministic {
		least = min(max(least, 2-done), left)
		return bisect.Forecast{Runs: least, Low: least, High: least}
	}
	gained := math.Log(max(w.Evidence.Worse, w.Evidence.Better, w.Evidence.Within, 1))
	missing := max(math.Log(2/errorRate)-gained, 0)
	pace := min(max((gained+guessed*unknown)/float64(done+guessed), slowest), fastest)
	runs := func(pace float64) int { return min(max(int(math.Ceil(missing/pace)), least), left) }
	return bisect.Forecast{Runs: runs(pace), Low: runs(min(4*pace, fastest)), High: runs(pace / 3)}
}
