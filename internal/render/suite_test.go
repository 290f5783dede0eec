package render

import (
	"strings"
	"testing"

	"bisectd/internal/api"
)

func TestASuiteDoesNotGiveADifferenceInSomeRunsAsNoChange(t *testing.T) {
	put := api.MetricChange{Metric: api.Metric{Name: "put", Unit: "s"}, Effect: api.Effect{Before: 2, After: 2.01, Size: new(0.005)}}
	get := api.MetricChange{Metric: api.Metric{Name: "get", Unit: "s"}, Effect: api.Effect{Before: 2, After: 3, Size: new(0.5)}}
	c := api.Comparison{Inquiry: api.Inquiry{State: "worse", JudgedMetrics: 10, Metric: &get.Metric}, Effect: &get.Effect}
	c.Metrics = []api.ComparedMetric{{MetricChange: get, State: "worse"}, {MetricChange: put, State: "worse", InSomeRuns: true}}
	for got, want := range map[string]string{
		Answer(api.Result{Comparison: &c}): "B is worse than A in 2 of 10 metrics: get +50%, put in some runs.",
		ComparedChanges(c)[1]:              "worse in some runs: put, whose typical run gives 2 s → 2.01 s",
		Headline(api.Result{Comparison: &api.Comparison{InSomeRuns: true, Effect: &put.Effect}}): "in some runs",
	} {
		if !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
