package bisect

import (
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
	// moved lists the judged metrics that got worse there, once that is worked out.
	moved []MetricChange
}

func decideSuite(s Settings, e Evidence) Decision {
	if s.Kind == PassFail {
		e.Metrics = nil
		return decideVetted(s, e)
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
		if d, ok := q.findAdded(); ok {
			return d
		}
		if d, ok := q.follow(q.unsettled()); ok {
			return d
		}
		if q.foundSince(known) {
			continue
		}
		if d, ok := q.sortOutMetrics(); ok {
			return d
		}
		if d, ok := q.repeatEnds(); ok {
			return d
		}
		return q.conclude()
	}
}

// follow searches views until one finds a place, or gives the decision: it needs
// runs, or nothing can be concluded. Of the views that only look promising, so few
// are searched in vain that the work grows as the logarithm of their number.
func (q *suite) follow(prospects []prospect) (Decision, bool) {
	dismissed := 0
	for _, p := range prospects {
		if !p.owed && float64(dismissed) >= math.Log2(float64(1+len(prospects))) {
			continue
		}
		a := answer{p.view, q.search(p.view)}
		open := a.State == Running || a.Why == BudgetSpent
		if a.OrderDependent || open && (p.owed || a.PRegression > 1-sure) {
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

func (q *suite) answerOf(v view) answer {
	return q.answers[slices.IndexFunc(q.answers, func(a answer) bool { return a.view == v })]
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
		if !q.convicts(p.evidence) && !q.acquits(p.evidence) {
			return q.confirm(p), true
		}
	}
	return Decision{}, false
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
