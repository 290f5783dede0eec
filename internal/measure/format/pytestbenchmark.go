package format

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
)

const formatPytestBenchmark = "pytest-benchmark"

// readPytestBenchmark reads the file of --benchmark-json or --benchmark-save.
func readPytestBenchmark(s *scanner, data []byte) error {
	var file struct {
		CommitInfo struct {
			ID    string
			Dirty bool
		} `json:"commit_info"`
		Benchmarks []struct {
			Name, Fullname string
			Stats          struct {
				Mean, Data, Rounds numbers
			}
		}
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	c := s.collector(formatPytestBenchmark)
	if hash := c.name(commitIn(file.CommitInfo.ID)); !file.CommitInfo.Dirty {
		c.commit = hash
	}
	for _, b := range file.Benchmarks {
		values := b.Stats.Data
		if !slices.Equal(b.Stats.Rounds, numbers{float64(len(values))}) || slices.ContainsFunc(values, math.IsNaN) {
			values = nil
		}
		c.add(cmp.Or(b.Fullname, b.Name), inSeconds, values.or(b.Stats.Mean)...)
	}
	return nil
}
