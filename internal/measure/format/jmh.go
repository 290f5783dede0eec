package format

import (
	"encoding/json"
	"fmt"
	"strings"

	"bisectd/internal/measure"
)

const formatJMH = "jmh"

type jmhMetric struct {
	Score, RawData numbers
	ScoreUnit      string
}

// readJMH reads the file of -rf json. One benchmark may be run in several modes
// and with several numbers of threads, so those are part of its name.
func readJMH(s *scanner, data []byte) error {
	var results []struct {
		Benchmark, Mode  string
		Threads          numbers
		Params           map[string]any
		PrimaryMetric    jmhMetric
		SecondaryMetrics map[string]jmhMetric
	}
	if err := json.Unmarshal(data, &results); err != nil {
		return err
	}
	c := s.collector(formatJMH)
	for _, r := range results {
		name := withLabels(r.Benchmark, r.Params)
		if len(r.Threads) == 1 && r.Threads[0] > 1 {
			name += fmt.Sprintf(" threads=%v", r.Threads[0])
		}
		name += " " + r.Mode
		c.add(name, measure.UnitOf(r.PrimaryMetric.ScoreUnit), r.PrimaryMetric.RawData.or(r.PrimaryMetric.Score)...)
		for key, m := range sorted(r.SecondaryMetrics) {
			key = strings.TrimPrefix(key, "·")
			var worse measure.Direction
			if strings.HasPrefix(key, "gc.") {
				worse = measure.Higher // Allocating faster is no gain, though it is a rate.
			}
			// A profiler's score may be the sum of its iterations, so it is taken as it is.
			c.addWorse(name+" "+key, measure.UnitOf(m.ScoreUnit), worse, m.Score...)
		}
	}
	return nil
}
