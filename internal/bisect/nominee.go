package bisect

import (
	"maps"
	"slices"

	"bisectd/internal/stats"
)

// A nominee was named before any run, so to test it is to test one hypothesis and not one for each
// commit. It is tested on a short line of only the ends, itself, its parent and whatever else has
// been run. There it is at most 1.75 times as likely beforehand as any other stretch, even a single
// neighbour, so the runs alone must supply nearly all of the odds against each. A wrong nominee is then
// convicted at most 1.75 times as often as the risk allows (Ville's inequality), which is about the
// error rate. A change in any other stretch is left to the search of the whole line.

// testNominees decides for as long as the runs point to the nominees, and to nothing else.
func testNominees(s Settings, e Evidence) (Decision, bool) {
	v := newSurvey(Settings{Kind: PassFail}, e)
	nominees := slices.DeleteFunc(slices.Clone(e.Nominees), func(at int) bool {
		return at < 1 || at > v.Last || v.blocked.holds(at-1) || v.blocked.holds(at)
	})
	if len(nominees) == 0 {
		return Decision{}, false
	}
	short := v.shortLine(nominees)
	d := Decide(s, short.evidence(v, nominees))
	nominated := func(span Span) bool {
		return span.size() == 1 && slices.Contains(nominees, short[span.Last])
	}
	switch {
	case d.Creep != nil:
		return d, false
	case d.State == Found && !slices.ContainsFunc(d.Culprits, func(c Change) bool { return !nominated(c.Span) }):
	case d.State == Running && leads(d.Gaps, nominated):
		if d.Why == Narrowing || d.Why == Confirming {
			d.Why, d.Reason = Confirming, "Testing the commit that the proxy named against its parent, and both against the ends."
		}
	default:
		return d, false
	}
	return short.widen(d), true
}

// leads says that no other place is likelier than the best of the nominated ones, or likely by itself.
func leads(gaps []Gap, nominated func(Span) bool) bool {
	var nominee, rival float64
	for _, gap := range gaps {
		for at := gap.First; at <= gap.Last; at++ {
			if p := gap.Probability / float64(gap.size()); nominated(Span{at, at}) {
				nominee = max(nominee, p)
			} else {
				rival = max(rival, p)
			}
		}
	}
	return rival <= min(nominee, likely)+stats.Tiny
}

// A shortLine holds some commits of a line in order, with both its ends, and numbers them from 0.
type shortLine []int

func (v *survey) shortLine(nominees []int) shortLine {
	older, _ := v.nearEnd(0, +1)
	newer, _ := v.nearEnd(v.Last, -1)
	commits := map[int]bool{0: true, v.Last: true, older: true, newer: true}
	for _, at := range nominees {
		commits[at-1], commits[at] = true, true
	}
	for _, r := range v.Runs {
		commits[r.At] = true
	}
	for _, at := range v.InFlight {
		commits[at] = true
	}
	maps.DeleteFunc(commits, func(at int, _ bool) bool { return at < 0 || at > v.Last })
	return slices.Sorted(maps.Keys(commits))
}

// evidence returns what is known of its commits. Only the nominees are favoured.
func (l shortLine) evidence(v *survey, nominees []int) Evidence {
	number := func(at int) int {
		if i, found := slices.BinarySearch(l, at); found {
			return i
		}
		return -1
	}
	e := Evidence{Last: len(l) - 1, Metrics: v.Metrics, Runs: slices.Clone(v.Runs), Among: v.Among, QuickRuns: v.QuickRuns, Spent: v.Spent, screened: true}
	for i, r := range e.Runs {
		e.Runs[i].At = number(r.At)
	}
	for _, at := range v.InFlight {
		e.InFlight = append(e.InFlight, number(at))
	}
	for _, at := range nominees {
		// It is a whole hint among three stretches, and no more against each where there are more.
		e.Leads = append(e.Leads, Lead{Span{number(at), number(at)}, 3 / float64(e.Last)})
	}
	for i, at := range l {
		if v.isPrebuilt(at) {
			e.Prebuilt = append(e.Prebuilt, i)
		}
		if v.blocked.holds(at) {
			e.Untestable = append(e.Untestable, Span{i, i})
		}
	}
	return e
}

// widen gives a decision on the short line the numbers of the whole one.
func (l shortLine) widen(d Decision) Decision {
	span := func(s *Span) { *s = Span{l[s.First-1] + 1, l[s.Last]} }
	span(&d.Range)
	for i, at := range d.Next {
		d.Next[i] = l[at]
	}
	for i := range d.Culprits {
		span(&d.Culprits[i].Span)
	}
	for i := range d.Improvements {
		span(&d.Improvements[i].Span)
	}
	for i := range d.Gaps {
		span(&d.Gaps[i].Span)
	}
	for i, tested := range d.Commits {
		d.Commits[i].At = l[tested.At]
	}
	if d.Ends != nil {
		d.Ends[0].At, d.Ends[1].At = l[d.Ends[0].At], l[d.Ends[1].At]
	}
	return d
}
