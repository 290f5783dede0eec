package regression

import (
	"cmp"
	"slices"
	"strings"
)

// file is a regression with what its series show of it now.
type file struct {
	Regression
	sightings []sighting
	courses   map[int64]*course
	// passed says that a person closed it, and its first series then went back.
	passed bool
}

// inEffect says that, as far as is known, its series are still on their new levels.
func (f *file) inEffect() bool {
	return !f.Rewritten && !f.passed && f.Status != Refuted && f.Status != Recovered
}

// wentBack says that a person closed it, and a series soon returned to its old level.
// Their word was on that change, and covers none that follows.
func (f *file) wentBack(c *course, shift Shift) bool {
	if f.Status != Accepted && f.Status != Dismissed {
		return false
	}
	_, back := c.firstReturn(c.from(f.Bad), nearPoints, c.turn(shift.Before), c.turn(shift.After))
	return back
}

// lookedHard says that it was run knowing that its series had stayed worse, so a refutation is final.
func (f *file) lookedHard() bool {
	return slices.ContainsFunc(f.Tasks, func(t Task) bool { return t.Purpose == Bisection || t.Lasting })
}

func (f *file) shiftOf(series int64) int {
	return slices.IndexFunc(f.Shifts, func(s Shift) bool { return s.Series == series })
}

// unexplained gives each known regression its sighting in each of its series, and returns the rest.
func unexplained(courses []*course, files []*file) []sighting {
	type part struct {
		*file
		shift int
	}
	// A refuted suspect comes last, so that it never takes the sighting of a real regression beside it.
	bySeries := map[int64][]part{}
	for _, refuted := range []bool{false, true} {
		for _, f := range files {
			for i := 0; i < len(f.Shifts) && !f.Rewritten && refuted == (f.Status == Refuted); i++ {
				bySeries[f.Shifts[i].Series] = append(bySeries[f.Shifts[i].Series], part{f, i})
			}
		}
	}
	var rest []sighting
	for _, c := range courses {
		sightings := c.sightings()
		for _, p := range bySeries[c.ID] {
			wentBack := p.wentBack(c, p.Shifts[p.shift])
			p.passed = p.passed || wentBack && p.shift == 0
			at := p.nearest(sightings, p.Shifts[p.shift], wentBack)
			if at < 0 || p.Status == Refuted && !p.lookedHard() && slices.ContainsFunc(files, sightings[at].fits) {
				continue
			}
			s := sightings[at]
			sightings = slices.Delete(sightings, at, at+1)
			if later, ok := s.afterSpike(p.Bad); ok && wentBack && p.Status == Dismissed {
				sightings = append(sightings, later)
				continue
			}
			if first, second, ok := s.split(p.span()); ok && p.inEffect() {
				s, sightings = first, append(sightings, second)
			}
			if p.sightings = append(p.sightings, s); p.Status.Open() {
				p.Shifts[p.shift] = s.shift()
			}
		}
		rest = append(rest, sightings...)
	}
	return rest
}

// nearest returns the index of the sighting that is this regression, or -1. That
// is one at its commits or, while it is in effect, one a few points away that
// starts from the same level: more points may move a step, but not double it.
func (f *file) nearest(sightings []sighting, shift Shift, wentBack bool) int {
	best, least := -1, 0
	for i, s := range sightings {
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

// fits says that a sighting may be one more series of a regression that is in effect.
func (s sighting) fits(f *file) bool {
	return f.inEffect() && f.shiftOf(s.ID) < 0 && (s.span.overlaps(f.span()) || s.mayBeginAt(f.Bad))
}

// group adds each new sighting to the regression that it fits, and opens one
// where there is none and the sighting clears the bar.
func group(files []*file, sightings []sighting, courses []*course) []*file {
	if len(sightings) == 0 {
		return files
	}
	slices.SortStableFunc(sightings, func(a, b sighting) int { return cmp.Compare(b.clarity(), a.clarity()) })
	bar := newBar(courses)
	var weak []sighting
	for _, s := range sightings {
		if !bar.cleared(s) {
			weak = append(weak, s)
			continue
		}
		f := home(files, s)
		if f == nil {
			if tried := s.triedNearby(files); len(tried) >= mostTried {
				last := tried[len(tried)-1]
				last.Reason = strings.TrimSuffix(last.Reason, givenUp) + givenUp
				continue
			}
			f = &file{Regression: Regression{Status: Suspect, Good: s.span.good, Bad: s.span.bad}}
			files = append(files, f)
		}
		f.add(s)
	}
	// What would be chance anywhere is less so at the very commits of a regression.
	for _, s := range weak {
		if f := home(files, s); f != nil && f.inEffect() && (s.lasting || s.likeliest.overlaps(f.span())) {
			f.add(s)
		}
	}
	return files
}

// After mostTried refutations, a series opens no more regressions close by, however its steps move about.
const (
	mostTried = 2
	givenUp   = " The series has changed again close by. After two refutations there, bisectd opens no more; if you suspect a commit, use `bisectd compare`."
)

// triedNearby returns the lasting changes of this series that have been refuted close by.
func (s sighting) triedNearby(files []*file) []*file {
	return slices.DeleteFunc(slices.Clone(files), func(f *file) bool {
		return f.Status != Refuted || !f.lookedHard() || f.shiftOf(s.ID) < 0 || !s.span.overlaps(f.span()) && !s.isNear(f.Bad)
	})
}

// home returns the regression that a new sighting belongs to, or nil.
func home(files []*file, s sighting) *file {
	atItsCommits := func(f *file) bool { return !f.Rewritten && s.likeliest.overlaps(f.span()) }
	for _, belongs := range []func(*file) bool{
		func(f *file) bool { return f.inEffect() && atItsCommits(f) },
		s.fits,
		func(f *file) bool { return atItsCommits(f) && (f.Status == Refuted || f.shiftOf(s.ID) >= 0) },
	} {
		if at := slices.IndexFunc(files, belongs); at >= 0 {
			return files[at]
		}
	}
	return nil
}

func (f *file) add(s sighting) {
	if f.shiftOf(s.ID) < 0 {
		f.Shifts, f.sightings = append(f.Shifts, s.shift()), append(f.sightings, s)
	}
}
