package job

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

// Metrics holds the names and globs of the metrics that a job judges. In JSON and
// YAML it is a list, or one string, which may hold a name on each line.
type Metrics []string

// MetricLines returns several names in the form that is written as one string, for readers who asked for no list.
func MetricLines(names []string) Metrics { return Metrics{strings.Join(names, "\n")} }

// Names returns each name or glob.
func (m Metrics) Names() (names []string) {
	for _, lines := range m {
		names = append(names, strings.FieldsFunc(lines, func(r rune) bool { return r == '\n' || r == '\r' })...)
	}
	return names
}

// Judge says what of a metric is judged.
type Judge string

// The choices. Unsaid, it is the level.
const (
	Level  Judge = "level"
	Spread Judge = "spread"
)

// Measures says that numbers are judged, and not passes and failures.
func (s Search) Measures() bool { return len(s.Metric) > 0 }

// Several says that more than one metric may be meant.
func (m Metrics) Several() bool {
	return len(m) > 1 || len(m) == 1 && (measure.IsGlob(m[0]) || strings.ContainsAny(strings.Trim(m[0], "\r\n"), "\r\n"))
}

// Select returns the measurements that are meant, each once, and why the first name that means none does not.
func (m Metrics) Select(measurements []measure.Measurement) (selected []measure.Measurement, err error) {
	seen := map[string]bool{}
	for _, query := range m.Names() {
		found, failure := measure.Select(measurements, query)
		err = cmp.Or(err, failure)
		for _, each := range found {
			if !seen[each.Name] {
				seen[each.Name], selected = true, append(selected, each)
			}
		}
	}
	return selected, err
}

// Set adds a name. An empty one adds nothing, so that it can take away a job's own.
func (m *Metrics) Set(name string) error {
	if strings.Trim(name, "\r\n") != "" && !slices.Contains(*m, name) {
		*m = append(*m, name)
	}
	return nil
}

func (m Metrics) String() string { return strings.Join(m.Names(), ", ") }

// MarshalJSON writes a list only for several.
func (m Metrics) MarshalJSON() ([]byte, error) {
	if len(m) > 1 {
		return json.Marshal([]string(m))
	}
	return json.Marshal(strings.Join(m, ""))
}

// UnmarshalJSON reads a string or a list of them.
func (m *Metrics) UnmarshalJSON(data []byte) error {
	names := make([]string, 1)
	if json.Unmarshal(data, &names[0]) != nil && json.Unmarshal(data, &names) != nil {
		return errors.New(`give a name as text, in quotes if need be, or a list such as ["a", "b"]`)
	}
	if len(names) > maxList {
		*m = names // Validate says that they are too many.
		return nil
	}
	*m = nil
	for _, name := range names {
		_ = m.Set(name)
	}
	return nil
}
