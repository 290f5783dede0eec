package render

import (
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/measure"
)

func TestALargeChangeIsSaidInTimes(t *testing.T) {
	latency, rate := &api.Metric{Unit: "s", Worse: measure.Higher}, &api.Metric{Unit: "/s", Worse: measure.Lower}
	for _, c := range []struct {
		metric        *api.Metric
		before, after float64
		low, high     float64
		want          string
	}{
		{latency, 1, 87, 79, 94, "87 times slower (80 to 95)"},
		{latency, 4.5, 1, -0.8, -0.75, "4.5 times faster (4 to 5)"},
		{rate, 100, 10, -0.95, 0.2, "10 times slower (−95% to +20%)"},
		{&api.Metric{Unit: "B"}, 1, 2000, 1999, 1999, "2,000 times higher"},
		{latency, 1, 2, 0.9, 1.1, "+100% (+90% to +110%)"},
		{rate, 5, 0, -1, -1, "−100%"},
		{nil, 0, 1, 0.5, 1, "passed before, fails after"},
		{nil, 1, 0, -1, -0.5, "failed before, passes after"},
	} {
		effect := api.Effect{Before: c.before, After: c.after, Size: new(c.after/c.before - 1), SizeInterval: &bisect.Interval{Low: c.low, High: c.high}}
		if got := Change(c.metric, effect); !strings.HasSuffix(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
