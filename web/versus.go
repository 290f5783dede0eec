package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/measure"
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
		metrics := differences(p.Left.Attempt.Measurements, p.Right.Attempt.Measurements)
		p.Metrics = sheetOf(r, matching(metrics, r.FormValue("q"), func(d difference) string { return d.Name }))
		p.Tests = testDifferences(p.Left.Attempt, p.Right.Attempt)
		return p, nil
	}}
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
