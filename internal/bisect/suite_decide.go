package bisect

import (
	"fmt"
	"math"
	"slices"

	"bisectd/internal/stats/panel"
)

// A suite is the making of one decision on runs that report several metrics. It
// screens every view, and gives the likeliest to the search of one series. Each
// place that this finds cuts the line, and the rest is screened again.
type suite struct {
	Settings
	*table
	evidence Evidence
	// shares holds each gap's prior.
	shares []float64
	// main is the judged metric that is most like the rest, and so stands for what all do together.
	main *column
	// places are the steps that were found, and answers the views that were searched.
	places  []place
	answers []answer
}

type answer struct {
	view
	Decision
}

// A place is a step for the worse that the search of a view has named.
type place struct {
	Change
	by  view
	gap int
	// evidence is the log likelihood ratio that the metric itself took the step.
	evidence float64
}

func decideSuite(s Settings, e Evidence) Decision {
	if s.Kind == PassFail {
		e.Metrics = nil
		return Decide(s, e)
	}
	if s.Kind != Metric || s.Deterministic || len(e.Metrics) == 1 {
		return decideEach(s, e)
	}
	untestable := newSpans(e.Untestable)
	counts := func(at int) bool { return at >= 0 && at <= max(1, e.Last) && !untestable.holds(at) }
	q := &suite{Settings: s, table: newTable(e.Metrics, e.Runs, counts), evidence: e}
	if q.Sites() < 2 {
		q.main = slices.MinFunc(q.judged, byAbsence)
		s, e.Runs = q.main.Alone(s, e.Runs)
		return decideMetric(s, e, q.main.Name)
	}
	q.prepare()
	for {
		known := len(q.answers)
		if d, ok := q.follow(q.screen()); ok {
			return d
		}
		if q.foundSince(known) {
			continue
		}
		if d, ok := q.follow(q.unbounded()); ok {
			return d
		}
		if !q.foundSince(known) {
			return q.conclude()
		}
	}
}

// follow searches views until one finds a place, or gives the decision: it needs
// runs, or nothing can be concluded.
func (q *suite) follow(prospects []prospect) (Decision, bool) {
	dismissed := 0
	for _, p := range prospects {
		if !p.owed && dismissed >= mostDismissed {
			continue
		}
		a := answer{p.view, q.search(p.view)}
		open := a.State == Running || a.Why == BudgetSpent
		if a.OrderDependent || open && (p.owed || a.PRegression >= worthFollowing) {
			return q.pending(a), true
		}
		if !open {
			q.answers = append(q.answers, a)
		}
		if a.State == Found {
			return q.settle(a)
		}
		dismissed++
	}
	return Decision{}, false
}

func (q *suite) foundSince(answers int) bool {
	return slices.ContainsFunc(q.answers[answers:], func(a answer) bool { return a.State == Found })
}

// searched says that a view has its answer. A search that had the whole prior
// has also looked between its own culprits.
func (q *suite) searched(v view) bool {
	return slices.ContainsFunc(q.answers, func(a answer) bool {
		whole := a.Stretch == q.mainView().Stretch && (len(q.judged) == 1 || a.view == q.mainView())
		return a.view == v || whole && a.State == Found && a.column == v.column && a.quiet == v.quiet
	})
}

func (q *suite) mainView() view {
	return view{column: q.main, Stretch: panel.Stretch{To: q.Sites() - 1}}
}

// settle notes the places that a view found. It gives a decision if the runs do
// not yet say, of some place, whether the metric or the rest of the suite moved.
func (q *suite) settle(a answer) (Decision, bool) {
	for _, c := range a.Culprits {
		p := place{Change: c, by: a.view, gap: q.gapUpTo(c.Last)}
		q.places = append(slices.DeleteFunc(q.places, func(old place) bool { return old.gap == p.gap }), p)
	}
	for i := range q.places {
		p := &q.places[i]
		if p.evidence = math.Inf(1); p.by.quiet && !p.Effect.AtLeast {
			p.evidence = q.ownEvidence(p.by.column, p.gap)
		}
	}
	for _, p := range q.places {
		if !q.convicts(p.evidence) && p.evidence > math.Log(acquitting*q.errorRate()) {
			return q.confirm(p), true
		}
	}
	return Decision{}, false
}

// ownEvidence weighs, by a metric's raw values, that it took the step which its
// quiet ones show, against that it stayed and the other metrics moved.
func (q *suite) ownEvidence(c *column, gap int) float64 {
	cuts := q.cuts(true)
	return c.raw.StepAt(gap, cuts).LogRatio(c.quiet.StepAt(gap, cuts).Size)
}

func (q *suite) convicts(evidence float64) bool {
	return evidence >= max(math.Ln2, math.Log(convicting/q.errorRate()))
}

// confirm runs the two sides of a place, since the raw values of both decide it.
func (q *suite) confirm(p place) Decision {
	a := q.answers[slices.IndexFunc(q.answers, func(a answer) bool { return a.view == p.by })]
	left := q.MaxRuns - len(q.evidence.InFlight)
	for _, r := range q.evidence.Runs {
		if !r.Reused {
			left--
		}
	}
	if q.evidence.Spent {
		left = 0
	}
	a.State, a.Culprits, a.Creep, a.CouldMiss, a.Range = Running, nil, nil, 0, p.Span
	a.PRegression = min(a.PRegression, 1/(1+math.Exp(-p.evidence)))
	question := fmt.Sprintf("%s steps against the other metrics at one commit", p.by.column.Name)
	switch {
	case left <= 0 && len(q.evidence.InFlight) == 0:
		a.State, a.Why = Inconclusive, BudgetSpent
		a.Reason = fmt.Sprintf("The budget is spent. %s, but the runs do not show whether it got worse or they got better.", question)
		return q.pending(a)
	case left <= 0 || len(q.evidence.InFlight) >= q.Slots:
		a.Why = Waiting
	default:
		a.Why = Confirming
	}
	a.Reason = question + "; checking that it got worse, and not they better."

	step, sides := p.by.column.raw.StepAt(p.gap, q.cuts(true)), [2]int{p.First - 1, p.Last}
	started := [2]int{
		len(q.valuesIn(p.by.column, panel.Stretch{From: step.From, To: p.gap})),
		len(q.valuesIn(p.by.column, panel.Stretch{From: p.gap + 1, To: step.To})),
	}
	for _, at := range q.evidence.InFlight {
		if side := slices.Index(sides[:], at); side >= 0 {
			started[side]++
		}
	}
	for _, side := range InTurn(q.Settings, started, max(0, min(left, q.Slots-len(q.evidence.InFlight)))) {
		a.Next = append(a.Next, sides[side])
	}
	// The evidence grows with the runs, as far as a normal step's would have by now.
	size := p.by.column.quiet.StepAt(p.gap, q.cuts(true)).Size
	pace := math.Pow(size/step.Error, 2) / 2 / float64(started[0]+started[1])
	runs := (math.Log(convicting/q.errorRate()) - p.evidence) / pace
	whole := func(runs float64) int {
		if most := max(0, left) + len(q.evidence.InFlight); !(runs < float64(most)) {
			return most
		}
		return max(1, int(math.Ceil(runs)))
	}
	a.Forecast = Forecast{Runs: whole(runs), Low: whole(runs / 4), High: whole(2*runs + 1/pace)}
	return q.pending(a)
}

// cuts are where views end: at the culprits, and quiet ones also where the other metrics moved.
func (q *suite) cuts(quiet bool) panel.Cuts {
	var cuts panel.Cuts
	for _, p := range q.places {
		if quiet || q.convicts(p.evidence) {
			cuts = cuts.With(p.gap)
		}
	}
	return cuts
}

// gap returns the commits after one site, up to the next.
func (q *suite) gap(i int) Span { return Span{q.commits[i] + 1, q.commits[i+1]} }

// gapUpTo returns the gap that ends at a site's commit.
func (q *suite) gapUpTo(at int) int {
	site, _ := slices.BinarySearch(q.commits, at)
	return site - 1
}

func (q *suite) errorRate() float64 { return 1 - q.Confidence }
