package format

import (
	"bytes"
	"fmt"
	"sync"

	"bisectd/internal/measure"
)

var outputLimits = limits{names: 50_000, values: 1_000_000, document: 32 << 20}

// Output reads a command's standard output as it is written, in bounded memory.
// Results may stand anywhere among log lines.
type Output struct {
	scanner *scanner
	// head holds the output while it is small enough to be tried as a table.
	head   []byte
	report func() (Report, error)
}

// NewOutput returns an Output that also applies the patterns to every line.
func NewOutput(patterns []measure.Pattern) *Output {
	o := &Output{scanner: newScanner(outputLimits, patterns)}
	o.report = sync.OnceValues(o.finish)
	return o
}

// Write never fails.
func (o *Output) Write(p []byte) (int, error) {
	o.head = append(o.head, p[:min(len(p), headSize-len(o.head))]...)
	return o.scanner.Write(p)
}

// Report ends the output and returns its results, which may be none. A log may
// hold anything, so what cannot be read is a note; the only error is a pattern
// that matched something other than numbers of one unit.
func (o *Output) Report() (Report, error) { return o.report() }

func (o *Output) finish() (Report, error) {
	s := o.scanner
	s.end()
	r := s.report()
	if len(o.head) < headSize && (r.Format == "" || r.Format == formatLines) && isTable(o.head) {
		if rows, err := readTable(bytes.NewReader(o.head), newCollector(outputLimits)); err != nil {
			s.fail(err)
		} else {
			r = join([]Report{rows, r})
		}
	}
	separateMixedUnits(r.Measurements)
	if s.err != nil {
		r.Notes = append(r.Notes, s.err.Error())
	}
	if q := s.lines.numbers.guessed; q != nil {
		r.Notes = append(r.Notes, fmt.Sprintf("line %d: %v (the larger was taken)", q.line, q.Ambiguity()))
	}
	return s.patterns.over(r)
}
