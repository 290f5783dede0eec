package web

import (
	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/render"
	"bisectd/internal/runner/outcome"
)

// picture is all that runs-chart.js draws of one stage at one moment. Positions
// count commits from the older of the ends, which is at 0, so they outlast a widening.
type picture struct {
	Title string `json:"title"`
	// Fix says that the bisection is for a change for the better.
	Fix bool `json:"fix,omitempty"`
	// Line names any line but the main one, and Noun says what stands on it.
	Line string `json:"line,omitempty"`
	Noun string `json:"noun"`
	// Columns, if set, names two candidates that stand side by side, in place of a line.
	Columns []string    `json:"columns,omitempty"`
	Scale   scale       `json:"scale"`
	Span    bisect.Span `json:"span"`
	// Range holds the culprit at the asked confidence, while none is named.
	Range      *bisect.Span  `json:"range,omitempty"`
	Gaps       []bisect.Gap  `json:"gaps,omitempty"`
	Untestable []bisect.Span `json:"untestable,omitempty"`
	Reverted   []bisect.Span `json:"reverted,omitempty"`
	// Creep is the stretch over which the level changes gradually.
	Creep    *bisect.Span `json:"creep,omitempty"`
	Points   []point      `json:"points,omitempty"`
	InFlight []int        `json:"inFlight,omitempty"`
	Flags    []marker     `json:"flags,omitempty"`
	// Names holds the commits that are labelled; the chart asks for others as it needs them.
	Names map[int]name `json:"names,omitempty"`
}

// scale says how to write a level: divided by Size, then Suffix.
type scale struct {
	Name   string            `json:"name"`
	Rate   bool              `json:"rate,omitempty"`
	Worse  measure.Direction `json:"worse"`
	Size   float64           `json:"size"`
	Suffix string            `json:"suffix"`
}

func scaleOf(metric *api.Metric, largest float64) scale {
	if metric == nil {
		return scale{Name: render.Quantity(nil), Rate: true, Worse: measure.Higher, Size: 0.01, Suffix: "%"}
	}
	size, suffix := measure.Multiple(largest, metric.Unit)
	return scale{Name: metric.Name, Worse: metric.Worse, Size: size, Suffix: suffix}
}

type name struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
}

func nameOf(c api.Commit) name { return name{plain.Short(c.Commit), plain.Line(c.Subject)} }

// point is a tested candidate. Its Level is nil until a run has given evidence.
type point struct {
	At      int            `json:"at"`
	Verdict bisect.Verdict `json:"verdict"`
	Level   *float64       `json:"level,omitempty"`
	// Spread is the fitted standard deviation, where that is judged.
	Spread  float64 `json:"spread,omitempty"`
	Changes string  `json:"changes,omitempty"`
	Runs    []dot   `json:"runs,omitempty"`
}

// dot is a finished run. Uncounted marks one that does not count.
type dot struct {
	ID        int64        `json:"id"`
	Outcome   outcome.Kind `json:"outcome"`
	Value     *float64     `json:"value,omitempty"`
	AtLeast   float64      `json:"atLeast,omitempty"`
	Uncounted bool         `json:"uncounted,omitempty"`
	// In is the bisection in view, where that is not the one that made the run.
	In int64 `json:"in,omitempty"`
}

// marker marks a commit, or a few, at which things changed.
type marker struct {
	bisect.Span
	Kind  string `json:"kind"`
	Label string `json:"label"`
	Size  string `json:"size,omitempty"`
	// Elsewhere says that the change is in other metrics than the one that is drawn.
	Elsewhere bool `json:"elsewhere,omitempty"`
}
