// Package measure says what a metric is: its name, its unit, and the direction in
// which it gets worse. It reads quantities as people and programs write them,
// converts them to seconds, bytes and rates per second, and prints them back.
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
