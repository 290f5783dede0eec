package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

// versusPage sets two runs side by side.
type versusPage struct {
	address
	Left, Right shownRun
	Metrics     sheet[difference]
	Tests       []testDifference
}

// difference is one metric in two runs. A run that lacks it has nil.
type difference struct {
	Name, Unit  string
	Left, Right *float64
	// Change is Right / Left - 1, or nil where there is no such ratio.
	Change *float64
	Worse  bool
	// Bar is the change's share of the largest.
	Bar float64
	// distance orders the metrics. Half and double are equally far.
	distance float64
}

type testDifference struct {
	Name        string
	Left, Right measure.Status
}

func (s *site) versus() page {
	return page{template: "versus", topics: s.runTopics, load: func(r *http.Request) (_ any, err error) {
		p := versusPage{address: address{r.URL}}
		if p.Left, err = s.shownRun(r, "id"); err != nil {
			return nil, err
		}
		if p.Right, err = s.shownRun(r, "other"); err != nil {
			return nil, err
		}
		showCulprit(&p.Left, &p.Right)
		showCulprit(&p.Right, &p.Left)
		metrics := differences(p.Left.Attempt.Measurements, p.Right.Attempt.Measurements)
		p.Metrics = sheetOf(r, matching(metrics, r.FormValue("q"), func(d difference) string { return d.Name }))
		p.Tests = testDifferences(p.Left.Attempt, p.Right.Attempt)
		return p, nil
	}}
}

// showCulprit puts two runs in a culprit's metric and on its sides, if they are its good and its bad run.
func showCulprit(good, bad *shownRun) {
	b := good.result.Bisection
	if b == nil || b.JudgedMetrics <= 1 {
		return
	}
	for _, c := range b.Culprits {
		if c.GoodRun != nil && c.BadRun != nil && *c.GoodRun == good.ID && *c.BadRun == bad.ID {
			metric := b.MetricOf(c)
			good.Metric, good.Run, good.Side = metric, good.Run.In(metric.Name), goodSide
			bad.Metric, bad.Run, bad.Side = metric, bad.Run.In(metric.Name), badSide
		}
	}
}

// chooseOther leads from the form on a run's page to the two runs side by side.
func chooseOther(_ http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	other, err := strconv.ParseInt(strings.TrimPrefix(typed(r, "other"), "#"), 10, 64)
	if err != nil {
		return refusal.Invalid("other", "%.40q is not the number of a run; give a whole number", typed(r, "other"))
	}
	return moved(fmt.Sprintf("/runs/%d/versus/%d?in=%d", id, other, inView(r)))
}

// peer is a run that is worth setting beside another, and why.
type peer struct {
	api.Run
	Why string
}

// peers returns the latest finished run of each other side, and of the run's own commit.
func (s *site) peers(r *http.Request, shown shownRun) (peers []peer, err error) {
	if shown.Owner == nil {
		return nil, nil
	}
	runs, err := api.All("", func(paging api.Paging) (api.Page[api.Run], error) {
		return s.use(r).Runs(r.Context(), shown.Owner.ID, paging)
	})
	for _, run := range slices.Backward(runs) {
		if run.ID == shown.ID || run.Outcome == "" || run.Voided {
			continue
		}
		why := "Same commit"
		if keyOf(run) != keyOf(shown.Run) || run.Patched != shown.Patched {
			other := sideOf(shown.result, run)
			if why = other.Label(); other == shown.Side || other == unknownSide {
				continue
			}
		}
		if !slices.ContainsFunc(peers, func(p peer) bool { return p.Why == why }) {
			peers = append(peers, peer{run, why})
		}
	}
	return peers, err
}

// differences lists the metrics that differ most first, and last those that only one run has.
func differences(left, right []measure.Measurement) []difference {
	others := map[string]measure.Measurement{}
	for _, m := range right {
		others[m.Name] = m
	}
	var list []difference
	for _, m := range left {
		d := difference{Name: m.Name, Unit: m.Unit, Left: new(m.Value()), distance: -1}
		if other, both := others[m.Name]; both && other.Unit == m.Unit {
			d.compare(other.Value(), m.Worse)
			delete(others, m.Name)
		}
		list = append(list, d)
	}
	for _, m := range others {
		list = append(list, difference{Name: m.Name, Unit: m.Unit, Right: new(m.Value()), distance: -1})
	}
	slices.SortStableFunc(list, func(a, b difference) int {
		return cmp.Or(cmp.Compare(b.distance, a.distance), cmp.Compare(a.Name, b.Name))
	})
	for i, d := range list {
		if d.distance > 0 {
			list[i].Bar = d.distance / list[0].distance
		}
	}
	return list
}

func (d *difference) compare(right float64, worse measure.Direction) {
	left := *d.Left
	d.Right, d.distance = &right, 0
	d.Worse = right > left != (worse == measure.Lower)
	if left != right {
		d.distance = math.Abs(right/2-left/2) / max(math.Abs(left), math.Abs(right))
	}
	if change := (right - left) / math.Abs(left); left != 0 && !math.IsInf(change, 0) {
		d.Change = &change
	}
}

// testDifferences lists the first tests that both runs have and that ended differently.
func testDifferences(left, right api.Attempt) []testDifference {
	statuses := map[string]measure.Status{}
	for _, test := range left.Tests {
		statuses[test.Name] = test.Status
	}
	var list []testDifference
	for _, test := range right.Tests {
		if status, both := statuses[test.Name]; both && status != test.Status && len(list) < sheetRows {
			list = append(list, testDifference{test.Name, status, test.Status})
		}
	}
	return list
}
