package format

import "bisectd/internal/measure"

const formatActionBenchmark = "github-action-benchmark"

// readActionBenchmark reads the input of that action's custom tools. Which way
// is better stands in the workflow and not in the file, so the unit decides.
func readActionBenchmark(s *scanner, data []byte) error {
	type entry struct {
		Name, Unit string
		Value      numbers
	}
	c := s.collector(formatActionBenchmark)
	return eachIn(data, "", func(e entry) { c.add(e.Name, measure.UnitOf(e.Unit), e.Value...) })
}
