package job

import (
	"encoding/json"
	"strings"
	"testing"

	"bisectd/internal/measure"
)

func TestOneMetricIsAStringAndSeveralAList(t *testing.T) {
	for given, want := range map[string]string{`"a"`: `"a"`, `["a"]`: `"a"`, `["a", "a", ""]`: `"a"`, `["a", "b*"]`: `["a","b*"]`, `"a\nb"`: `"a\nb"`, `[]`: `""`, `""`: `""`} {
		if stored, _ := json.Marshal(mustParse(t, `{"metric": `+given+`}`).Metric); string(stored) != want {
			t.Errorf("%s is stored as %s, want %s", given, stored, want)
		}
	}
}

func TestMetricsSelect(t *testing.T) {
	var all []measure.Measurement
	for _, name := range []string{"m1", "m2", "pkg.BenchmarkGet/size=1", "pkg.BenchmarkGet/size=2", "mul[2*3]", "mul[2*33]", "disk/max", measure.MaxRSS} {
		all = append(all, measure.Measurement{Name: name})
	}
	for queries, want := range map[string]string{
		"*":          "m1 m2 pkg.BenchmarkGet/size=1 pkg.BenchmarkGet/size=2 mul[2*3] mul[2*33] disk/max",
		"m*":         "m1 m2 mul[2*3] mul[2*33]",
		"Get/*":      "pkg.BenchmarkGet/size=1 pkg.BenchmarkGet/size=2",
		"mul[2*3]":   "mul[2*3]",
		"m2 rss *=1": "m2 max_rss pkg.BenchmarkGet/size=1",
		"m1 *1":      "m1 pkg.BenchmarkGet/size=1",
		"m1 put*":    "m1 refused",
	} {
		selected, err := MetricLines(strings.Fields(queries)).Select(all)
		var names []string
		for _, m := range selected {
			names = append(names, m.Name)
		}
		if err != nil {
			names = append(names, "refused")
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s selects %s, want %s", queries, got, want)
		}
	}
}

// A bisection is resumed by a digest of these keys, so a new key must leave them as they were stored.
func TestASearchOfOneMetricKeepsItsDocument(t *testing.T) {
	const stored = `{"metric":"latency","confidence":0.95,"max_runs":1000,"min_runs":1,"slots":1,"on_timeout":"bad","find":"regression"}`
	if document, _ := json.Marshal(mustParse(t, stored).Search); string(document) != stored {
		t.Errorf("it is now %s", document)
	}
}
