package format

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

const formatGoogleBenchmark = "google-benchmark"

// googleBookkeeping lists the numbers of a run that are not counters.
var googleBookkeeping = strings.Fields("real_time cpu_time iterations threads repetitions repetition_index family_index per_family_instance_index complexity_n")

// googleRun is one element of "benchmarks". Counters are keys of the user's choosing.
type googleRun map[string]json.RawMessage

func (r googleRun) text(key string) (text string) {
	_ = json.Unmarshal(r[key], &text) // An absent key, or one of another type, gives "".
	return text
}

// readGoogleBenchmark reads the JSON report. Repetitions are the values; the
// median, or else the mean, stands in where only aggregates were reported.
func readGoogleBenchmark(s *scanner, data []byte) error {
	c := s.collector(formatGoogleBenchmark)
	var repeated string // Aggregates follow their repetitions.
	var mean googleRun
	flush := func() {
		addGoogleRun(c, mean)
		mean = nil
	}
	err := eachIn(data, "benchmarks", func(run googleRun) {
		name, aggregate := run.identity()
		switch {
		case aggregate == "":
			repeated = name
			addGoogleRun(c, run)
		case name == repeated:
		case aggregate == "mean":
			flush()
			mean = run
		case aggregate == "median":
			mean = nil
			addGoogleRun(c, run)
		}
	})
	flush()
	return err
}

var googleAggregate = regexp.MustCompile(`^(.+)_(mean|median|stddev|cv|BigO|RMS)$`)

// identity returns the benchmark's name, and the aggregate if the run is one.
func (r googleRun) identity() (name, aggregate string) {
	name, aggregate = cmp.Or(r.text("run_name"), r.text("name")), r.text("aggregate_name")
	// Before version 1.5, only the name told.
	if r["run_name"] == nil && r.text("run_type") != "iteration" {
		if m := googleAggregate.FindStringSubmatch(name); m != nil {
			return m[1], m[2]
		}
	}
	return name, aggregate
}

func addGoogleRun(c *collector, run googleRun) {
	if run == nil {
		return
	}
	name, _ := run.identity()
	// Such a run reports a time of 0.
	if string(run["error_occurred"]) == "true" {
		c.addTest(name, measure.Failed)
		return
	} else if string(run["skipped"]) == "true" {
		c.addTest(name, measure.Skipped)
		return
	}
	unit := measure.UnitOf(cmp.Or(run.text("time_unit"), "ns"))
	for _, time := range [...][2]string{{"real_time", ""}, {"cpu_time", " cpu_time"}} {
		if value := run[time[0]]; value != nil {
			c.add(name+time[1], unit, readNumber(value))
		}
	}
	for key, value := range sorted(run) {
		if isNumber := isDigit(value[0]) || value[0] == '-' || string(value) == `"NaN"`; isNumber && !slices.Contains(googleBookkeeping, key) {
			_, unit := measure.UnitFromName(key)
			c.add(name+" "+key, unit, readNumber(value))
		}
	}
}
