package stages

import (
	"math"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
)

// orientation shows the runs as the searches need them. A search looks for a change
// for the worse, so the bisection of a fix sees everything mirrored, and turns the
// answers back.
type orientation struct {
	mirrored bool
	passFail bool
	// metric names one of a suite, and is empty where a run has just its Value.
	metric string
	// worse is the direction of the change that is sought.
	worse measure.Direction
	// logarithmic says that every value is positive, so that changes multiply.
	logarithmic bool
	// timeout stands in for a timeout in the mirror, where it is the best of values.
	timeout float64
	// worst is the worst value that a run gave.
	worst float64
}

func newOrientation(s Settings, metric string, runs []Run) orientation {
	v := orientation{metric: metric, mirrored: s.FindFix, passFail: s.Kind == bisect.PassFail, worse: s.Worse}
	low, high := math.Inf(1), math.Inf(-1)
	for _, run := range runs {
		if value, reported := v.value(run); reported {
			low, high = min(low, value), max(high, value)
		}
	}
	if low > high {
		low, high = 1, 1
	}
	v.logarithmic = !v.passFail && low > 0
	if v.worst = high; s.Worse == measure.Lower {
		v.worst = low
	}
	if !v.mirrored {
		return v
	}
	beyond := max(high-low, math.Abs(high), math.Abs(low), 1e-9)
	switch {
	case s.Worse == measure.Higher:
		v.worse, v.timeout = measure.Lower, high+beyond
	case v.logarithmic:
		v.worse, v.timeout = measure.Higher, low/2
	default:
		v.worse, v.timeout = measure.Higher, low-beyond
	}
	return v
}

// value returns what a run gave for the metric, if anything.
func (v orientation) value(run Run) (float64, bool) {
	switch {
	case v.passFail || !run.speaks() || run.TimedOut:
		return 0, false
	case v.metric == "":
		return run.Value, true
	}
	value, reported := run.Values[v.metric]
	return value, reported
}

// sample is a run as a search of this metric alone sees it. Its value is no number if the run lacks the metric.
func (v orientation) sample(run Run) bisect.Sample {
	sample := run.Sample
	if sample.Values = nil; v.metric != "" && run.speaks() && !run.TimedOut {
		var reported bool
		if sample.Value, reported = v.value(run); !reported {
			sample.Value = math.NaN()
		}
	}
	switch {
	case run.Skip || !v.mirrored:
	case v.passFail:
		sample.Failed, sample.TimedOut = !sample.Failed && !sample.TimedOut, false
	case sample.TimedOut:
		sample.Value, sample.TimedOut = v.timeout, false
	}
	return sample
}

// height puts a level that a search gave on a scale where changes add up, and
// the change that is sought goes up.
func (v orientation) height(level float64) float64 {
	if v.logarithmic {
		level = math.Log(max(level, math.SmallestNonzeroFloat64))
	}
	if !v.passFail && v.worse == measure.Lower {
		return -level
	}
	return level
}

// timeoutHeight is beyond any value, yet a number to calculate with.
const timeoutHeight = 1e300

// heightOf puts a sample that a search saw on the same scale.
func (v orientation) heightOf(sample bisect.Sample) float64 {
	switch {
	case v.passFail && (sample.Failed || sample.TimedOut):
		return 1
	case v.passFail:
		return 0
	case sample.TimedOut:
		return timeoutHeight
	}
	return v.height(sample.Value)
}

// rise is the height of a step.
func (v orientation) rise(effect bisect.Effect) float64 {
	return v.height(effect.After) - v.height(effect.Before)
}

// level turns back a level that a search gave.
func (v orientation) level(level float64) float64 {
	if v.mirrored && v.passFail {
		return 1 - level
	}
	return level
}

// effect turns back an effect that a search gave.
func (v orientation) effect(e bisect.Effect) bisect.Effect {
	if !v.mirrored || !v.passFail {
		return e
	}
	from := func(whole float64, i bisect.Interval) bisect.Interval {
		return bisect.Interval{Low: whole - i.High, High: whole - i.Low}
	}
	size := e.Before - e.After
	plain := bisect.Effect{
		Before: 1 - e.Before, BeforeInterval: from(1, e.BeforeInterval),
		After: 1 - e.After, AfterInterval: from(1, e.AfterInterval),
		Size: &size,
	}
	if e.SizeInterval != nil {
		plain.SizeInterval = new(from(0, *e.SizeInterval))
	}
	return plain
}

// verdict turns back a verdict that a search gave.
func (v orientation) verdict(verdict bisect.Verdict) bisect.Verdict {
	switch {
	case v.mirrored && verdict == bisect.Good:
		return bisect.Bad
	case v.mirrored && verdict == bisect.Bad:
		return bisect.Good
	}
	return verdict
}

// say picks the words for a regression or for a fix.
func (v orientation) say(regression, fix string) string {
	if v.mirrored {
		return fix
	}
	return regression
}

// older and newer name the ends as the user gave them.
func (v orientation) older() string { return v.say("good commit", "bad commit") }
func (v orientation) newer() string { return v.say("bad commit", "good commit") }
