package bisect

import (
	"fmt"
	"math"
	"slices"
)

// addedIn returns the commits among which a metric was added: those after the last that ran without
// it, up to the oldest that reports it. A reused run may lack it only because it was not asked for.
func (q *suite) addedIn(c *column) (commits Span, added bool) {
	if q.reportsAt(c, 0) {
		return Span{}, false
	}
	commits.Last = math.MaxInt
	for row, i := range q.rows {
		if !math.IsNaN(c.values[row]) {
			commits.Last = min(commits.Last, q.evidence.Runs[i].At)
		}
	}
	for _, i := range q.rows {
		if r := q.evidence.Runs[i]; r.At < commits.Last && !r.Reused && !r.TimedOut {
			commits.First = max(commits.First, r.At+1)
		}
	}
	return commits, commits.First > 0 && commits.Last != math.MaxInt
}

// findAdded bisects for the oldest commit that reports each metric which the good end lacks, since its
// search begins there. One that the bad end lacks has no regression that is still in effect.
func (q *suite) findAdded() (Decision, bool) {
	if q.unplaced() >= 0 || q.runsLeft()+len(q.evidence.InFlight) == 0 {
		return Decision{}, false
	}
	var next []int
	var seen []Span
	name, owed := "", 0.0
	for _, c := range q.judged {
		commits, added := q.addedIn(c)
		if !added || commits.size() == 1 || slices.Contains(seen, commits) || !q.reportsAt(c, q.Sites()-1) {
			continue
		}
		seen = append(seen, commits)
		s, e := q.Settings, q.evidence
		s, e.Runs = c.Alone(s, e.Runs)
		e.Runs = slices.DeleteFunc(e.Runs, lacksInReuse)
		v := newSurvey(s, e)
		if len(v.sites) == 0 || v.sites[0].at < commits.First {
			continue
		}
		if at, ok := v.towardEnd(v.sites[0].at, commits.First-1); ok && !slices.Contains(next, at) {
			next, name, owed = append(next, at), c.Name, owed+math.Log2(float64(commits.size()))
		}
	}
	if len(next) == 0 {
		return Decision{}, false
	}
	by := q.mainView()
	if len(q.places) > 0 {
		by = q.places[0].by
	}
	a := q.answerOf(by)
	a.Why, a.Reason = TestingEnds, fmt.Sprintf("The older end does not report %s; looking for the oldest commit that does, to search from there.", name)
	next = slices.DeleteFunc(next, func(at int) bool { return slices.Contains(q.evidence.InFlight, at) })
	return q.describe(q.reopen(a, next, owed, owed+fewRuns, 2*(owed+fewRuns))), true
}

func (t *table) reportsAt(c *column, site int) bool {
	return slices.ContainsFunc(t.RunsAt(site), func(row int) bool { return !math.IsNaN(c.values[row]) })
}

// lacksInReuse marks an earlier run without the metric, which does not show that its commit cannot be tested.
func lacksInReuse(r Run) bool { return r.Reused && !r.Skip && math.IsNaN(r.Value) }

// comparedAtEnds returns the judged metrics that the oldest and the newest commit with values both report.
func comparedAtEnds(e Evidence) map[string]bool {
	untestable := newSpans(e.Untestable)
	runs := slices.DeleteFunc(slices.Clone(e.Runs), func(r Run) bool { return r.Skip || len(r.Values) == 0 || untestable.holds(r.At) })
	oldest, newest := math.MaxInt, 0
	for _, r := range runs {
		oldest, newest = min(oldest, r.At), max(newest, r.At)
	}
	compared := map[string]bool{}
	for _, m := range Judged(e.Metrics) {
		reportedAt := func(at int) bool {
			return slices.ContainsFunc(runs, func(r Run) bool { return r.At == at && isNumber(m.valueIn(r.Sample)) })
		}
		if reportedAt(oldest) && reportedAt(newest) {
			compared[m.Name] = true
		}
	}
	return compared
}
