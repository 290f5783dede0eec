package web

import (
	"math"
	"net/http"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/measure"
	"bisectd/internal/record"
)

type comparisonPage struct {
	inquiryPage
	Comparison *api.Comparison
	Picture    picture
	// Axis is nil while the effect has no interval.
	Axis *effectAxis
	// Pair holds a run of each side, once both have one.
	Pair []int64
}

// effectAxis places an effect on an axis about zero, in percent of its width.
type effectAxis struct {
	Low, Size, High float64
	// Margin is the width on each side of zero within which a change does not matter.
	Margin float64
	// HigherIsWorse says which end is which.
	HigherIsWorse bool
}

func (s *site) comparison() page {
	return page{template: "comparison", topics: inquiryTopics, load: func(r *http.Request) (any, error) {
		result, err := s.result(r, record.Comparison)
		if err != nil {
			return nil, err
		}
		c := result.Comparison
		p := comparisonPage{Comparison: c, Axis: axisOf(c)}
		runs, err := api.All("", func(paging api.Paging) (api.Page[api.Run], error) { return s.use(r).Runs(r.Context(), c.ID, paging) })
		if err != nil {
			return nil, err
		}
		if p.inquiryPage, err = s.loadInquiry(r, c.Inquiry, runs, "runs", "settings"); err != nil {
			return nil, err
		}
		p.drawSides()
		return p, nil
	}}
}

// Replayable is false, since a comparison has no search to replay.
func (comparisonPage) Replayable() bool { return false }

func (p *comparisonPage) drawSides() {
	c := p.Comparison
	verdicts, concluded := map[compare.State][2]bisect.Verdict{
		compare.Worse: {bisect.Good, bisect.Bad}, compare.Better: {bisect.Bad, bisect.Good}, compare.Same: {bisect.Good, bisect.Good},
	}[compare.State(c.State)]
	if !concluded {
		verdicts = [2]bisect.Verdict{bisect.Undecided, bisect.Undecided}
	}
	drawn := picture{
		Title: "Both sides' runs", Columns: []string{"A", "B"}, Span: bisect.Span{Last: 1},
		Points: []point{{At: 0, Verdict: verdicts[0]}, {At: 1, Verdict: verdicts[1]}},
		Names:  map[int]name{0: nameOf(c.A.Commit), 1: nameOf(c.B.Commit)},
	}
	if c.Effect != nil {
		drawn.Points[0].Level, drawn.Points[1].Level = &c.Effect.Before, &c.Effect.After
	}
	var pair [2]int64
	for _, run := range p.runs {
		at := map[side]int{sideA: 0, sideB: 1}[p.Side(run)]
		switch {
		case !run.Settled():
			drawn.InFlight = append(drawn.InFlight, at)
		case run.Outcome != "":
			drawn.Points[at].Runs = append(drawn.Points[at].Runs, dotOf(run, nil))
			if !run.Voided {
				pair[at] = run.ID
			}
		}
	}
	if pair[0] != 0 && pair[1] != 0 {
		p.Pair = pair[:]
	}
	drawn.Scale = scaleOf(c.Metric, largest(drawn.Points))
	p.Picture = drawn
}

func axisOf(c *api.Comparison) *effectAxis {
	e := c.Effect
	if e == nil || e.Size == nil || e.SizeInterval == nil {
		return nil
	}
	margin := c.Spec.MinEffect.ShareOf(e.Before)
	// The widest of them leaves room for its label.
	perUnit := 38 / max(math.Abs(e.SizeInterval.Low), math.Abs(e.SizeInterval.High), margin, 1e-9)
	at := func(size float64) float64 { return 50 + size*perUnit }
	return &effectAxis{
		Low: at(e.SizeInterval.Low), Size: at(*e.Size), High: at(e.SizeInterval.High), Margin: margin * perUnit,
		HigherIsWorse: c.Metric == nil || c.Metric.Worse != measure.Lower,
	}
}
