package bisect

import (
	"cmp"
	"slices"
	"sort"
)

func (s Span) size() int { return s.Last - s.First + 1 }

func (s Span) middle() int { return s.First + (s.size()-1)/2 }

func (s Span) holds(at int) bool { return s.First <= at && at <= s.Last }

// spans is a set of commits, as sorted stretches that do not touch.
type spans []Span

func newSpans(all []Span) spans {
	sorted := slices.SortedFunc(slices.Values(all), func(a, b Span) int { return cmp.Compare(a.First, b.First) })
	var merged spans
	for _, s := range sorted {
		switch n := len(merged); {
		case s.First > s.Last:
		case n > 0 && s.First <= merged[n-1].Last+1:
			merged[n-1].Last = max(merged[n-1].Last, s.Last)
		default:
			merged = append(merged, s)
		}
	}
	return merged
}

// around returns the stretch that holds a commit.
func (s spans) around(at int) (Span, bool) {
	i := sort.Search(len(s), func(i int) bool { return s[i].Last >= at })
	if i < len(s) && s[i].holds(at) {
		return s[i], true
	}
	return Span{}, false
}

func (s spans) holds(at int) bool {
	_, ok := s.around(at)
	return ok
}

// freeFrom returns the first commit outside the set from the given one on.
func (s spans) freeFrom(at int) int {
	if span, ok := s.around(at); ok {
		return span.Last + 1
	}
	return at
}

// freeUpTo returns the last commit outside the set up to the given one.
func (s spans) freeUpTo(at int) int {
	if span, ok := s.around(at); ok {
		return span.First - 1
	}
	return at
}

// freeIn returns the stretches of a span that lie outside the set.
func (s spans) freeIn(span Span) (free []Span) {
	for at := s.freeFrom(span.First); at <= span.Last; {
		last := span.Last
		if i := sort.Search(len(s), func(i int) bool { return s[i].First > at }); i < len(s) {
			last = min(last, s[i].First-1)
		}
		free, at = append(free, Span{at, last}), s.freeFrom(last+1)
	}
	return free
}
