package format

import (
	"regexp"
	"strings"

	"bisectd/internal/measure"
)

const formatCargo = "cargo-bench"

// criterionEstimate takes the middle one of a lower bound, an estimate and an upper bound.
var criterionEstimate = regexp.MustCompile(`^(.*?)\s*(time|thrpt):\s+\[\S+ +\S+ +(\S+ +\S+) +\S+ +\S+\]`)

// criterionReader reads Criterion's report, in which a long name has a line of its own.
type criterionReader struct {
	scanner  *scanner
	previous []byte
	name     string
}

func (c *criterionReader) read(text []byte) bool {
	var m [][]byte
	if holds(text, "[") && (holds(text, "time:   [") || holds(text, "thrpt:  [") || holds(text, "time: [")) {
		if m = criterionEstimate.FindSubmatch(text); m == nil && c.scanner.atEnd && !holds(text, "]") {
			c.scanner.fault(c.scanner.line, "the benchmark's result is cut short")
		}
	}
	switch {
	case m == nil:
		c.previous = append(c.previous[:0], text[:min(len(text), measure.MaxName)]...)
		return false
	case string(m[2]) == "thrpt":
		c.scanner.addWritten(formatCargo, c.name+" throughput", m[3])
		return true
	case len(m[1]) > 0:
		c.name = string(m[1])
	default:
		c.name = strings.TrimSuffix(strings.TrimPrefix(string(c.previous), "Benchmarking "), ": Analyzing")
	}
	c.scanner.addWritten(formatCargo, c.name, m[3])
	return true
}
