package stages

import (
	"math"
	"slices"

	"bisectd/internal/bisect"
)

// Where things change once a limit is crossed, such as a number of files or the size
// of a cache, reverting the commit that crossed it lets a later one do so. Each round of
// reverts would then name one more commit, and none has a fault of its own.

// reach says to which commits a step must have moved.
type reach bool

const (
	// nextCommitOnly shows a limit by itself.
	nextCommitOnly reach = false
	// anyCommit does so once the newer end has stayed bad with all of them reverted.
	anyCommit reach = true
)

// stepMoved ends the rounds of reverts if the newest findings are only an earlier one's step, moved on.
func (p *planner) stepMoved(named []*finding, to reach) bool {
	for _, f := range named {
		chain := p.chainTo(f)
		needed := movesOfFailure
		if !p.orientation.passFail && to == anyCommit {
			needed = movesOfMetric
		}
		if len(chain) > needed && (to == anyCommit || adjacent(chain)) {
			p.nameFirst(chain)
			return true
		}
	}
	return false
}

// chainTo lists, the oldest first, the findings of which each took over the step of the one before, up to this one.
func (p *planner) chainTo(f *finding) []*finding {
	for _, earlier := range slices.Backward(p.findings) {
		if p.takesOver(f, earlier) {
			return append(p.chainTo(earlier), f)
		}
	}
	return []*finding{f}
}

// takesOver says that a finding showed only with an earlier one reverted, which had not helped, and makes the same change.
func (p *planner) takesOver(f, earlier *finding) bool {
	if !earlier.contradicted || !earlier.live() || !f.live() || earlier.place.compare(f.place) >= 0 ||
		!slices.Contains(f.HiddenBy, earlier.Suspects[0]) || slices.Equal(f.HiddenBy, earlier.HiddenBy) {
		return false
	}
	return p.sameChange(f, earlier)
}

// sameChange says that two findings fail alike, or move one metric by about as much.
func (p *planner) sameChange(f, earlier *finding) bool {
	if f.metric() != earlier.metric() {
		return false
	}
	if p.orientation.passFail {
		return !p.failuresAt(p.failingSide(f)).differ(p.failuresAt(p.failingSide(earlier)))
	}
	a, b := earlier.measured().change.Effect, f.measured().change.Effect
	if a.AtLeast || b.AtLeast {
		return a.AtLeast == b.AtLeast
	}
	v := p.in(f.metric()).orientation
	return math.Abs(v.rise(a)-v.rise(b)) < max(v.rise(a), v.rise(b))/2
}

// orLimit words the other explanation of a step that shows only with a revert, where it is the reverted commit's own
// step again. With no third commit for it to move on to, the runs cannot tell the two apart.
func (p *planner) orLimit(f *finding, hiders []*finding) string {
	i := slices.IndexFunc(hiders, func(each *finding) bool { return !p.hidesAll(each) && p.sameChange(f, each) })
	if p.Kind != bisect.Metric || i < 0 {
		return ""
	}
	return " Or " + hiders[i].where() + " only crosses a limit, such as a count or a size, that " + f.where() + " then crosses in its place; the runs fit both."
}

func adjacent(chain []*finding) bool {
	for i, f := range chain[1:] {
		before, last := chain[i].place, len(f.place)-1
		if len(before) != len(f.place) || !slices.Equal(before[:last], f.place[:last]) || f.place[last] != before[last]+1 {
			return false
		}
	}
	return true
}

// nameFirst keeps the commit that crossed the limit.
func (p *planner) nameFirst(chain []*finding) {
	first := chain[0]
	for _, f := range chain[1:] {
		first.MovesTo = append(first.MovesTo, f.Suspects[len(f.Suspects)-1])
		p.drop(f)
	}
	// The limit is why the newer end stayed bad, so that says nothing of the others.
	for _, f := range p.findings {
		if f.contradicted && f != first {
			f.Verified = nil
		}
		f.contradicted = false
	}
	p.note("It looks as if %[1]s crosses a limit: reverting it only moves the change to %[2]s, and reverting that too does not take it away. "+
		"Look for something that these commits each add to, such as a count or a size; %[1]s itself may have no fault.", first.where(), list(first.MovesTo[:1]))
}

// leadPast has a search look first just after the commits whose revert did not help, where a step that only moves is likeliest.
func (s *search) leadPast(reverted []*finding) {
	for _, f := range reverted {
		if next := s.index(f.place[0]) + 1; f.contradicted && next <= s.evidence.Last {
			s.evidence.Leads = append(s.evidence.Leads, bisect.Lead{Span: bisect.Span{First: next, Last: next}, Weight: 1})
		}
	}
}
