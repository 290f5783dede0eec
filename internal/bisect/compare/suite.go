package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"bisectd/internal/bisect"
)

// MetricDecision is how B stands to A in one metric of a suite. It is stored as JSON.
type MetricDecision struct {
	Name string `json:"name"`
	// State is Worse, Better or, for one that the runs left open, Inconclusive.
	State  State         `json:"state"`
	Effect bisect.Effect `json:"effect"`
	// TimedOutBefore and InSomeRuns are those of the metric's own Decision.
	TimedOutBefore bool `json:"timed_out_before,omitempty"`
	InSomeRuns     bool `json:"in_some_runs,omitempty"`
}

// A metricResult is the comparison of one judged metric.
type metricResult struct {
	Decision
	// nearlyWorse says that it is not yet Worse, but unlikely to be chance.
	nearlyWorse bool
	// far is set with Same; see farRuns.
	far SideCount
	// again decides it once more, with some runs in flight.
	again func(inFlight []int) Decision
}

// decideSuite is Worse if any judged metric is, and Same or Better only if none
// is left open. A metric that just one side reports has nothing to compare.
func decideSuite(s bisect.Settings, c Evidence) Decision {
	judged := bisect.Judged(c.Metrics)
	if both := onBothSides(judged, c.Runs); len(both) > 0 {
		judged = both
	}
	results := make([]metricResult, len(judged))
	for i, metric := range judged {
		results[i] = decideMetric(s, c, metric, len(judged))
	}
	slices.SortStableFunc(results, func(a, b metricResult) int {
		return cmp.Or(cmp.Compare(a.urgency(), b.urgency()), cmp.Compare(b.size(), a.size()))
	})

	// The finished runs choose who speaks, or one metric would keep the slots full while another waits for them to drain.
	d := results[0].Decision
	if len(c.InFlight) > 0 {
		d = results[0].again(c.InFlight)
	}
	for _, r := range results {
		if r.State == Running {
			d.Forecast = bisect.Forecast{Runs: max(d.Forecast.Runs, r.Forecast.Runs), Low: max(d.Forecast.Low, r.Forecast.Low), High: max(d.Forecast.High, r.Forecast.High)}
		}
	}
	if d.State != Running {
		d.Forecast = bisect.Forecast{}
	}
	for _, state := range []State{Worse, Better, Inconclusive} {
		for _, r := range results {
			if r.State == state || r.State == Running && state == Inconclusive {
				d.Metrics = append(d.Metrics, MetricDecision{r.Metric, state, r.Effect, r.TimedOutBefore, r.InSomeRuns})
			}
		}
	}
	if len(results) > 1 && d.State == results[0].State {
		d.wordSuite(s, results)
	}
	return d
}

// decideMetric shares the error rate among the metrics, since each is a chance
// of a false difference. Being the same needs no sharing: a suite is wrongly
// called so only if the one metric that differs is.
func decideMetric(s bisect.Settings, c Evidence, metric bisect.SuiteMetric, metrics int) metricResult {
	s, c.Runs = metric.Alone(s, c.Runs)
	sharedAmong := func(shares float64, inFlight []int) Decision {
		strict := s
		strict.Confidence = 1 - (1-s.Confidence)/shares
		d := Decide(strict, Evidence{Runs: c.Runs, InFlight: inFlight, Spent: c.Spent})
		d.Metric = metric.Name
		return d
	}
	r, shares := metricResult{Decision: sharedAmong(1, nil)}, 1.0
	if alone := r.State; metrics > 1 && (alone == Worse || alone == Better) {
		shares = float64(metrics)
		r.Decision = sharedAmong(shares, nil)
		// Chance takes few metrics halfway there, so waiting for them is cheap.
		r.nearlyWorse = alone == Worse && r.State == Running && sharedAmong(math.Sqrt(shares), nil).State == Worse
	}
	if r.State == Same {
		samples, _, _ := splitSides(c.Runs)
		r.far = farRuns(s, samples, r.Margin)
	}
	r.again = func(inFlight []int) Decision { return sharedAmong(shares, inFlight) }
	return r
}

// urgency is lowest for the metric that speaks for the suite.
func (r metricResult) urgency() int {
	if r.nearlyWorse {
		return -1
	}
	return slices.Index([]State{Worse, Running, Inconclusive, Better, Same}, r.State)
}

// size takes a change from zero, or into a timeout, for the largest.
func (r metricResult) size() float64 {
	switch {
	case r.Effect.Size != nil:
		return math.Abs(*r.Effect.Size)
	case r.Effect.Before == r.Effect.After:
		return 0
	}
	return math.Inf(1)
}

// onBothSides leaves out the metrics that a side has not reported in any run,
// unless all of that side's runs timed out.
func onBothSides(metrics []bisect.SuiteMetric, runs []bisect.Run) []bisect.SuiteMetric {
	return slices.DeleteFunc(slices.Clone(metrics), func(m bisect.SuiteMetric) bool {
		var finished, reported [2]bool
		for _, r := range runs {
			if !r.Reused && !r.Skip && !r.TimedOut {
				_, ok := r.Values[m.Name]
				finished[r.At&1], reported[r.At&1] = true, reported[r.At&1] || ok
			}
		}
		return finished != reported
	})
}

// wordSuite turns the words about one metric into words about all.
func (c *Decision) wordSuite(s bisect.Settings, results []metricResult) {
	alike, margin := 0, 0.0
	for _, r := range results {
		if margin = max(margin, r.Margin); r.State == c.State {
			alike++
		}
	}
	switch c.State {
	case Same:
		c.Margin, c.RuledOut = margin, rareRunsOfSuite(s, results)
		c.Reason = fmt.Sprintf("B is the same as A in all %d metrics%s.", alike, within(s, margin))
		return
	case Worse:
		c.Reason = fmt.Sprintf("B is worse in %d of %d metrics. In %s, %s", alike, len(results), c.Metric, c.Reason)
	case Better:
		c.Reason = fmt.Sprintf("B is better in %d of %d metrics, and worse in none. In %s, %s", alike, len(results), c.Metric, c.Reason)
	default:
		c.Reason = fmt.Sprintf("%d of %d metrics are undecided, such as %s. %s", alike, len(results), c.Metric, c.Reason)
	}
	if c.RuledOut != "" {
		c.RuledOut = c.Metric + ": " + c.RuledOut
	}
	if c.State == Better {
		c.RuledOut = strings.TrimSpace(c.RuledOut + " " + rareRunsOfSuite(s, results))
	}
}
