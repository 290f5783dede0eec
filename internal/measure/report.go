// Package measure reads measurements and test outcomes from what benchmarks
// and test runners write. Formats are recognised by their content.
package measure

import (
	"math"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
)

// Report is what one file or one output holds. Names are unique within it.
type Report struct {
	Format       string        `json:"format"`
	Measurements []Measurement `json:"measurements"`
	Tests        []Test        `json:"tests"`
	// Gaps names the measurements that were reported as NaN or infinite.
	Gaps []string `json:"gaps,omitempty"`
	// Commit is the tested commit, where the format names it.
	Commit string `json:"commit,omitempty"`
	// Named holds the hashes that the results claim to be of, changed or not; see OtherCommit.
	Named []string `json:"-"`
	// Notes says what was left out or assumed, a sentence each.
	Notes []string `json:"notes,omitempty"`
}

// Measurement is one metric, in seconds, bytes or per second where its unit
// converts. Values holds at least one finite number.
type Measurement struct {
	Name   string           `json:"name"`
	Unit   string           `json:"unit"`
	Worse  bisect.Direction `json:"worse"`
	Values []float64        `json:"values"`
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

// and returns the outcome of a test that ran twice: one failure fails it.
func (s Status) and(other Status) Status {
	if s == Skipped || other == Failed {
		return other
	}
	return s
}

func (r Report) size() int { return len(r.Measurements) + len(r.Tests) + len(r.Gaps) }
