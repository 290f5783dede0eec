package compare

import (
	"fmt"
	"math"
	"strconv"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
)

func (w difference) conclusion(s bisect.Settings, state State) string {
	switch {
	case state == Same && s.Deterministic:
		return "B is the same as A."
	case state == Same:
		return "B is the same as A" + within(s, w.Margin) + "."
	case s.Kind == bisect.PassFail:
		return fmt.Sprintf("B is %s than A: it fails in %s%% of runs, against %s%%.", state, percent(w.Effect.After), percent(w.Effect.Before))
	case s.Kind == bisect.Spread && w.Effect.Size != nil:
		return fmt.Sprintf("B is %s than A: its runs scatter %.2g times as much.", state, 1+*w.Effect.Size)
	case w.InSomeRuns:
		return fmt.Sprintf("B is %s than A in some runs, though their typical values are close.", state)
	case w.Effect.Size == nil || *w.Effect.Size == 0:
		return fmt.Sprintf("B is %s than A.", state)
	}
	return fmt.Sprintf("B is %s than A, by %s%%.", state, percent(math.Abs(*w.Effect.Size)))
}

// within says, after a colon, how close sides that are the same lie, or nothing if they have no margin.
func within(s bisect.Settings, margin float64) string {
	switch {
	case margin == 0:
		return ""
	case s.Kind == bisect.PassFail:
		return fmt.Sprintf(": their failure rates differ by less than %s points", percent(margin))
	case s.Kind == bisect.Spread:
		return fmt.Sprintf(": their scatter differs by less than %s%%", percent(margin))
	}
	return fmt.Sprintf(": their typical values differ by less than %s%%", percent(margin))
}

func (w difference) progress(errorRate float64) string {
	const hint = 3 // an e-value that is worth a mention
	switch {
	case max(w.Evidence.Worse, w.Evidence.Better) >= 2/errorRate:
		return "The sides differ, but perhaps by too little to matter."
	case w.Evidence.Worse >= hint:
		return "B looks worse, but that could still be chance."
	case w.Evidence.Better >= hint:
		return "B looks better, but that could still be chance."
	case w.Evidence.Within >= hint:
		return "The sides look alike, but a difference that matters is not yet ruled out."
	}
	return "Running the two sides in turn."
}

// percent writes a share as a percentage, without the sign, to two or three digits.
func percent(share float64) string {
	if percent := 100 * share; math.Abs(percent) < 10 {
		return strconv.FormatFloat(percent, 'g', 2, 64)
	}
	return strconv.FormatFloat(100*share, 'f', 0, 64)
}

// signed writes a change as a percentage, and none but 0 as 0.
func signed(size float64) string {
	if size != 0 && math.Abs(100*size) < 0.1 {
		return fmt.Sprintf("%+.1g%%", 100*size)
	}
	return fmt.Sprintf("%+.1f%%", 100*size)
}

// ruledOut says what the runs exclude.
func (c Decision) ruledOut(s bisect.Settings) string {
	switch bounds := c.Effect.SizeInterval; {
	case s.Kind == bisect.PassFail:
		return c.B.ruledOut(1 - s.Confidence)
	case c.State == Same && c.Margin == 0 && s.Kind != bisect.Spread:
		return fmt.Sprintf("In %d runs, the typical values do not differ at all.", c.A.Runs+c.B.Runs)
	case bounds != nil && s.Kind == bisect.Spread:
		return fmt.Sprintf("The change in scatter from A to B lies between %+.0f%% and %+.0f%%.", 100*bounds.Low, 100*bounds.High)
	case bounds != nil:
		return fmt.Sprintf("The typical change from A to B lies between %s and %s.", signed(bounds.Low), signed(bounds.High))
	}
	return ""
}

// ruledOut says what B's own runs show of its rate, rounding outward.
func (c SideCount) ruledOut(errorRate float64) string {
	counted := fmt.Sprintf("B failed in %d of %d runs", c.Failures, c.Runs)
	switch bounds := c.interval(errorRate); {
	case c.Runs == 1:
		return ""
	case c.Failures == 0:
		return fmt.Sprintf("%s: its failure rate is under %.0f%%.", counted, math.Ceil(100*bounds.High))
	case c.Failures == c.Runs:
		return fmt.Sprintf("%s: its failure rate is over %.0f%%.", counted, math.Floor(100*bounds.Low))
	}
	bounds := c.interval(errorRate / 2)
	return fmt.Sprintf("%s: its failure rate lies between %.0f%% and %.0f%%.", counted, math.Floor(100*bounds.Low), math.Ceil(100*bounds.High))
}

func (c SideCount) interval(errorRate float64) bisect.Interval {
	low, high := stats.Counts(c).Interval(errorRate)
	return bisect.Interval{Low: low, High: high}
}
