package measure

import (
	"math"

	"bisectd/internal/stats"
)

// Measurement is one metric, in seconds, bytes or per second where its unit
// converts. Values holds at least one finite number.
type Measurement struct {
	Name   string    `json:"name"`
	Unit   string    `json:"unit"`
	Worse  Direction `json:"worse"`
	Values []float64 `json:"values"`
}

// The metrics that bisectd takes of every passing command.
const (
	Duration = "duration"
	CPUTime  = "cpu_time"
	MaxRSS   = "max_rss"
)

// BuiltIn says that a name is one of those metrics.
func BuiltIn(name string) bool { return name == Duration || name == CPUTime || name == MaxRSS }

// Value returns the median of the values, or NaN if there are none.
func (m Measurement) Value() float64 {
	if len(m.Values) == 0 {
		return math.NaN()
	}
	return stats.Median(m.Values)
}

// Test is the outcome of one named test.
type Test struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
}

// Status says how a test ended.
type Status string

// The statuses of a test.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// And returns the outcome of a test that ran twice: one failure fails it.
func (s Status) And(other Status) Status {
	if s == Skipped || other == Failed {
		return other
	}
	return s
}
