package format

import (
	"encoding/json"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

const formatK6 = "k6"

// k6Metric is a metric as handleSummary gets it.
type k6Metric struct {
	Name, Type, Contains string
	Values               map[string]json.RawMessage
	Thresholds           map[string]json.RawMessage
}

// readK6 reads the data of handleSummary, and the flat form of --summary-export.
func readK6(s *scanner, data []byte) error {
	var file struct{ Metrics map[string]json.RawMessage }
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	for name, raw := range sorted(file.Metrics) {
		m := k6Metric{}
		if err := json.Unmarshal(raw, &m); err != nil {
			return err
		}
		if m.Name = name; m.Values == nil {
			if err := json.Unmarshal(raw, &m.Values); err != nil {
				return err
			}
			m.guessKind()
		}
		m.addTo(s.collector(formatK6))
	}
	return nil
}

// readK6Results reads the machine-readable summary, which lists its metrics.
func readK6Results(s *scanner, data []byte) error {
	var file struct {
		Results struct {
			Metrics []k6Metric
			Checks  struct{ Metrics []k6Metric }
		}
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	for _, m := range slices.Concat(file.Results.Metrics, file.Results.Checks.Metrics) {
		m.addTo(s.collector(formatK6))
	}
	return nil
}

// guessKind supplies what the flat form leaves out. It can only for k6's own metrics.
func (m *k6Metric) guessKind() {
	family, _, _ := strings.Cut(m.Name, "{")
	switch {
	case m.Values["passes"] != nil:
		m.Type, m.Values["rate"] = "rate", m.Values["value"]
		delete(m.Values, "value")
	case m.Values["rate"] != nil:
		if m.Type = "counter"; strings.HasPrefix(family, "data_") {
			m.Contains = "data"
		}
	case strings.HasPrefix(family, "http_req_") || strings.HasSuffix(family, "_duration") || family == "ws_connecting" || family == "ws_ping":
		m.Contains = "time"
	}
}

func (m *k6Metric) addTo(c *collector) {
	for statistic, value := range sorted(m.Values) {
		if len(value) == 0 || value[0] == '{' || m.Type == "rate" && statistic != "rate" {
			continue
		}
		unit, worse := m.meaning(statistic)
		c.addWorse(m.Name+" "+statistic, measure.UnitOf(unit), worse, readNumber(value))
	}
	for rule, verdict := range sorted(m.Thresholds) {
		// The flat form says whether the threshold was crossed, the other whether it held.
		status := measure.Passed
		if string(verdict) == "true" || string(verdict) == `{"ok":false}` {
			status = measure.Failed
		}
		c.addTest(m.Name+" "+rule, status)
	}
}

// meaning returns a statistic's unit, and its direction where the unit does not give it.
func (m *k6Metric) meaning(statistic string) (unit string, worse measure.Direction) {
	name := strings.ToLower(m.Name)
	mentions := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	if m.Contains == "data" {
		unit = measure.Bytes
	} else if m.Contains == "time" && statistic != "count" {
		unit = "ms"
	}
	switch {
	case m.Type == "counter":
		if statistic == "rate" {
			unit += measure.PerSecond
		}
		if mentions("fail", "error", "dropped", "timeout") {
			return unit, measure.Higher
		}
		if family, _, _ := strings.Cut(name, "{"); family == "http_reqs" || family == "iterations" {
			return unit, measure.Lower
		}
	case m.Type == "rate" && mentions("checks", "success") && !mentions("fail"):
		return unit, measure.Lower
	}
	return unit, ""
}
