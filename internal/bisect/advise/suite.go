package advise

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

// anyMetric judges every metric.
const anyMetric = "*"

// suite returns the metrics of a question in the order of their names, or nil if it has none.
func (q *question) suite() ([]bisect.SuiteMetric, error) {
	names := slices.Sorted(maps.Keys(q.Metrics))
	_, named := q.Metrics[or(q.Metric, "")]
	switch {
	case q.Metrics == nil && q.Metric == nil:
		return nil, nil
	case q.Kind == bisect.PassFail:
		return nil, refusal.Invalid("kind", `kind must be "metric" or "spread" where the question has metrics`)
	case len(names) == 0:
		return nil, refusal.Invalid("metrics", `metrics must give each name its worse direction, such as {"put": "higher"}`)
	case q.Worse != "":
		return nil, refusal.Invalid("worse", "worse must be left out, since metrics gives each direction")
	case q.Metric == nil || *q.Metric != anyMetric && !named:
		const shown = 10
		return nil, refusal.Invalid("metric", `metric must be "*" or a name in metrics, such as %s`, strings.Join(names[:min(shown, len(names))], ", "))
	}
	metrics := make([]bisect.SuiteMetric, len(names))
	for i, name := range names {
		worse := q.Metrics[name]
		if worse != measure.Higher && worse != measure.Lower {
			field := fmt.Sprintf("metrics[%q]", name)
			return nil, refusal.Invalid(field, `%s must be "higher" or "lower"`, field)
		}
		metrics[i] = bisect.SuiteMetric{Name: name, Worse: worse, Judged: *q.Metric == name || *q.Metric == anyMetric}
	}
	return metrics, nil
}

// faultOfValues is fault for a finished run of a suite.
func (q *question) faultOfValues(r run) (key, must string) {
	if r.Value != nil {
		return "value", `be left out where the question has metrics; put it in "values", under its name`
	}
	if r.Values == nil {
		return "values", `give each metric's number by name, unless the run says "skip" or "timed_out"`
	}
	var unknown []string
	for name := range r.Values {
		if _, ok := q.Metrics[name]; !ok {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) > 0 {
		return "values", fmt.Sprintf("hold only names that are in metrics, and %q is not", slices.Min(unknown))
	}
	return "", ""
}

func (r run) values() map[string]float64 {
	if r.Values == nil {
		return nil
	}
	values := make(map[string]float64, len(r.Values))
	for name, value := range r.Values {
		if value != nil {
			values[name] = *value
		}
	}
	return values
}
