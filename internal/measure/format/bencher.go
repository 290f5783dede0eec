package format

import (
	"encoding/json"
	"strings"

	"bisectd/internal/measure"
)

const formatBencher = "bencher"

type bencherMeasures map[string]struct{ Value numbers }

// bencherUnits holds the units of Bencher's built-in measures. The file gives none.
var bencherUnits = map[string]string{"latency": "ns", "throughput": "ops/s", "file-size": "B", "build-time": "s"}

// readBencher reads the Bencher Metric Format.
func readBencher(s *scanner, data []byte) error {
	var benchmarks map[string]bencherMeasures
	if err := json.Unmarshal(data, &benchmarks); err != nil {
		return err
	}
	for name, measures := range sorted(benchmarks) {
		measures.addTo(s.collector(formatBencher), name)
	}
	return nil
}

// readBencherLists reads the form in which a benchmark has a list of variants.
func readBencherLists(s *scanner, data []byte) error {
	var benchmarks map[string][]struct {
		Parameters map[string]any
		Measures   bencherMeasures
	}
	if err := json.Unmarshal(data, &benchmarks); err != nil {
		return err
	}
	for name, variants := range sorted(benchmarks) {
		for _, v := range variants {
			v.Measures.addTo(s.collector(formatBencher), withLabels(name, v.Parameters))
		}
	}
	return nil
}

func (m bencherMeasures) addTo(c *collector, benchmark string) {
	for kind, metric := range sorted(m) {
		slug := strings.ReplaceAll(strings.ToLower(kind), " ", "-")
		name := benchmark
		if slug != "latency" {
			name += " " + kind
		}
		c.add(name, measure.UnitOf(bencherUnits[slug]), metric.Value...)
	}
}
