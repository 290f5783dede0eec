package regression

import (
	"cmp"
	"slices"
)

// tracked is a regression with what its series show of it now.
type tracked struct {
	Regression
	detections []detection
	analyses   map[int64]*analysis
	// passed says that a person closed it, and its first series then went back.
	passed bool
}

// inEffect says that, as far as is known, its series are still on their new levels.
func (f *tracked) inEffect() bool {
	return !f.Rewritten && !f.passed && f.Status != Refuted && f.Status != Recovered
}

// wentBack says that a person closed it, and a series soon returned to its old level.
// Their word was on that change, and covers none that follows.
func (f *tracked) wentBack(c *analysis, shift Shift) bool {
	if f.Status != Accepted && f.Status != Dismissed {
		return false
	}
	_, back := c.firstReturn(c.from(f.Bad), nearPoints, c.turn(shift.Before), c.turn(shift.After))
	return back
}

// isBisectedWithout says that a bisection is under way, or has named culprits that did not move a series.
func (f *tracked) isBisectedWithout(series int64) bool {
	bisection, ordered := f.last(Bisection)
	return ordered && bisection.Finding != Void && bisection.Finding != NotWorse && bisection.Verdicts[series].Finding != Worse
}

// lookedHard says that it was run knowing that its series had stayed worse, so a refutation is final.
func (f *tracked) lookedHard() bool {
	return slices.ContainsFunc(f.Tasks, func(t Task) bool { return t.Purpose == Bisection || t.Lasting && t.Finding != Void })
}

func (f *tracked) shiftOf(series int64) int {
	return slices.IndexFunc(f.Shifts, func(s Shift) bool { return s.Series == series })
}

// unexplained gives each known regression its detection in each of its series, and returns the rest.
func unexplained(analyses []*analysis, regressions []*tracked) []detection {
	type part struct {
		*tracked
		shift int
	}
	// A refuted suspect comes last, so that it never takes the detection of a real regression beside it.
	bySeries := map[int64][]part{}
	for _, refuted := range []bool{false, true} {
		for _, f := range regressions {
			for i := 0; i < len(f.Shifts) && !f.Rewritten && refuted == (f.Status == Refuted); i++ {
				bySeries[f.Shifts[i].Series] = append(bySeries[f.Shifts[i].Series], part{f, i})
			}
		}
	}
	var rest []detection
	for _, c := range analyses {
		detections := c.detections()
		for _, p := range bySeries[c.ID] {
			wentBack := p.wentBack(c, p.Shifts[p.shift])
			p.passed = p.passed || wentBack && p.shift == 0
			at := p.nearest(detections, p.Shifts[p.shift], wentBack)
			if at < 0 || p.Status == Refuted && !p.lookedHard() && slices.ContainsFunc(regressions, detections[at].fits) {
				continue
			}
			s := detections[at]
			detections = slices.Delete(detections, at, at+1)
			if later, ok := s.afterSpike(p.Bad); ok && wentBack && p.Status == Dismissed {
				detections = append(detections, later)
				continue
			}
			if first, second, ok := s.split(p.span()); ok && p.inEffect() {
				s, detections = first, append(detections, second)
			}
			if p.detections = append(p.detections, s); p.Status.Open() {
				p.Shifts[p.shift] = s.shift()
			}
		}
		rest = append(rest, detections...)
	}
	return rest
}

// nearest returns the index of the detection that is this regression, or -1. That
// is one at its commits or, while it is in effect, one a few points away that
// starts from the same level: more points may move a step, but not double it.
func (f *tracked) nearest(detections []detection, shift Shift, wentBack bool) int {
	best, least := -1, 0
	for i, s := range detections {
		same := s.likeliest.overlaps(f.span()) || f.Status != Refuted && !wentBack && s.span.overlaps(f.span())
		if !wentBack && (f.inEffect() || f.passed) {
			sameStart := s.before < s.turn(shift.Before)/2+s.turn(shift.After)/2
			same = same || sameStart && s.isNear(f.Bad)
		}
		if gap := s.likeliest.gap(f.span()); same && (best < 0 || gap < least) {
			best, least = i, gap
		}
	}
	return best
}

// fits says that a detection may be one more series of a regression that is in effect.
func (s detection) fits(f *tracked) bool {
	return f.inEffect() && f.shiftOf(s.ID) < 0 && (s.span.overlaps(f.span()) || s.mayBeginAt(f.Bad)) && f.admits(s.shift())
}

// group adds each new detection to the regression that it fits, and opens one
// where there is none and the detection clears the threshold.
func group(regressions []*tracked, detections []detection, analyses []*analysis) []*tracked {
	if len(detections) == 0 {
		return regressions
	}
	slices.SortStableFunc(detections, func(a, b detection) int { return cmp.Compare(b.clarity(), a.clarity()) })
	threshold := newThreshold(analyses)
	var weak []detection
	for _, s := range detections {
		if !threshold.cleared(s) {
			weak = append(weak, s)
			continue
		}
		f := home(regressions, s)
		if f == nil {
			f = &tracked{Regression: Regression{Status: Suspect, Good: s.span.good, Bad: s.span.bad}}
			regressions = append(regressions, f)
		}
		f.add(s)
	}
	// What would be chance anywhere is less so at the very commits of a regression, whose bisection judges it.
	for _, s := range weak {
		if f := home(regressions, s); f != nil && f.inEffect() && !f.isBisectedWithout(s.ID) && (s.lasting || s.likeliest.overlaps(f.span())) {
			f.add(s)
		}
	}
	return regressions
}

// home returns the regression that a new detection belongs to, or nil.
func home(regressions []*tracked, s detection) *tracked {
	atItsCommits := func(f *tracked) bool {
		return !f.Rewritten && s.likeliest.overlaps(f.span()) && (f.shiftOf(s.ID) >= 0 || f.admits(s.shift()))
	}
	for _, belongs := range []func(*tracked) bool{
		func(f *tracked) bool { return f.inEffect() && atItsCommits(f) },
		s.fits,
		func(f *tracked) bool { return atItsCommits(f) && (f.Status == Refuted || f.shiftOf(s.ID) >= 0) },
	} {
		if at := slices.IndexFunc(regressions, belongs); at >= 0 {
			return regressions[at]
		}
	}
	return nil
}

func (f *tracked) add(s detection) {
	if f.shiftOf(s.ID) < 0 {
		f.Shifts, f.detections = append(f.Shifts, s.shift()), append(f.detections, s)
	}
}
