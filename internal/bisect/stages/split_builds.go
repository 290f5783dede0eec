package stages

import (
	"slices"

	"bisectd/internal/bisect"
)

// Many subsets of a real commit do not build. The units between two positions that do can be put in any
// order without changing another position, so a line is reordered where it is blocked, and no run is lost.

// skipBroken counts the subsets that fail in another way than the culprit, or give no result where it always
// does, as ones that cannot be tested. That is how code breaks where there is no build to fail.
func (t *splitting) skipBroken() {
	s := t.f.measured()
	before, after := s.sides(s.change.Span)
	if t.FindFix {
		before, after = after, before
	}
	failed := func(side []int) failures {
		runs := make([]int, len(side))
		for i, run := range side {
			runs[i] = s.origins[run]
		}
		found := t.failuresOf(runs)
		return found[max(len(found)-checkMemory, 0):]
	}
	sought := failed(after)
	seen := append(failed(before), sought...)
	alwaysSpeaks := !slices.ContainsFunc(s.visits, func(v visit) bool {
		return !v.mute && slices.ContainsFunc(v.runs, func(i int) bool { return t.runs[i].Silent })
	})
	t.runs = slices.Clone(t.runs)
	for _, r := range t.records {
		if len(r.runs) == 0 {
			continue
		}
		first := t.runs[r.runs[0]]
		if only := first.Candidate.Only; only != nil && only.Stretch == t.stretch && (alwaysSpeaks && first.Silent || t.failuresOf(r.runs).unlike(sought, seen)) {
			for _, i := range r.runs {
				t.runs[i].Skip, t.runs[i].Sample = true, bisect.Sample{Reused: t.runs[i].Reused}
			}
		}
	}
}

// blocked is a stretch of the rest between two positions that can be tested.
type blocked struct {
	from, to int
	// broken holds the positions within that cannot, counted from its start.
	broken []int
}

// stuckIn returns a stretch that probably holds a step, and in which the search has met a subset that cannot be tested.
func (t *splitting) stuckIn(s *search) (blocked, bool) {
	var b blocked
	for at := 1; at <= s.last; at++ {
		switch works, known := t.testable(s.candidate(at)); {
		case at == s.last || works:
			if b.to = at; len(b.broken) > 0 && s.probability(bisect.Span{First: b.from + 1, Last: at}) >= 0.5 {
				return b, true
			}
			b = blocked{from: at}
		case known:
			b.broken = append(b.broken, at-b.from)
		}
	}
	return b, false
}

// getThrough looks for some of a stretch's units that can be tested without the others, and puts them first.
// If there are none, the stretch becomes one unit.
func (t *splitting) getThrough(b blocked) bool {
	units := slices.Clone(t.rest[b.from:b.to])
	for _, subset := range b.subsets() {
		var first, later []unit
		// Those that were passed over go last, since they need something.
		for i := range units {
			if i = (i + subset[0]) % len(units); slices.Contains(subset, i) {
				first = append(first, units[i])
			} else {
				later = append(later, units[i])
			}
		}
		works, ok := t.try(t.kept, t.rest[:b.from], first)
		if works {
			copy(t.rest[b.from:], append(first, later...))
		}
		if works || !ok || t.obstacle != "" {
			return ok
		}
	}
	t.join(b.from, b.to)
	return true
}

// subsets lists the indexes of a stretch's units to try, the likeliest to build and to tell much first.
func (b blocked) subsets() [][]int {
	size := b.to - b.from
	all := make([]int, size)
	for i := range all {
		all[i] = i
	}
	var subsets [][]int
	// Related units are neighbours, so the cut may only have fallen between two of them.
	if at := b.broken[0]; len(b.broken) < 3 {
		subsets = append(subsets, all[:at+1], all[:at-1])
	}
	// Halving leads to the first unit that needs a later one.
	for at := b.broken[0] / 2; at > 0; at /= 2 {
		subsets = append(subsets, all[:at])
	}
	for i := range size {
		outward := size/2 + (i+1)/2*(1-i%2*2)
		subsets = append(subsets, all[(i+1)%size:][:1], all[:outward])
	}
	var withoutOne, pairs [][]int
	for i := range size {
		withoutOne = append(withoutOne, slices.Concat(all[:i], all[i+1:]))
		for j := range i {
			pairs = append(pairs, []int{j, i})
		}
	}
	for _, family := range [][][]int{withoutOne, pairs} {
		if len(family) <= mostGuesses {
			subsets = append(subsets, family...)
		}
	}
	return slices.DeleteFunc(subsets, func(subset []int) bool { return len(subset) == 0 || len(subset) == size })
}

// join makes one unit of some of the rest.
func (t *splitting) join(from, to int) {
	t.rest = slices.Replace(t.rest, from, to, unit{hunks: hunksOf(t.rest[from:to]), forBuild: true})
}

// try says whether some units can be tested, and runs them if that is not known.
func (t *splitting) try(units ...[]unit) (works, ok bool) {
	c := t.candidate(units...)
	works, known := t.testable(c)
	if !known && t.spent() {
		t.obstacle = "the budget ended"
	} else if !known {
		return false, t.askOnce(c, "Some of the "+t.noun+"s cannot be tested without others. Looking for those that can.")
	}
	return works, true
}

// keepForBuild keeps a unit of the rest without which the kept cannot be tested. Sound is those of them that can.
func (t *splitting) keepForBuild(sound []unit) bool {
	title := "Find which " + t.noun + " it takes to test " + t.name(hunksOf(t.kept))
	s := t.gatherLine()
	s.State, s.Range = bisect.Running, bisect.Span{First: 1, Last: s.last}
	lined := slices.Clone(t.rest)
	at, ok := t.firstTestable(sound)
	switch {
	case ok && t.obstacle != "":
		s.State = bisect.Inconclusive
	case ok:
		needed := t.rest[at-1]
		within := func(u unit) bool { return slices.Contains(needed.hunks, u.hunks[0]) }
		s.Range.First = slices.IndexFunc(lined, within) + 1
		s.Range.Last = s.Range.First + len(slices.DeleteFunc(lined, func(u unit) bool { return !within(u) })) - 1
		s.State, s.Culprits = bisect.Found, []bisect.Change{{Span: s.Range}}
		t.kept, t.rest = append(t.kept, unit{hunks: needed.hunks, forBuild: true}), slices.Delete(t.rest, at-1, at)
	}
	t.showLine(title, s)
	return ok
}

// firstTestable returns the position from which the line can be tested for the sake of the kept.
func (t *splitting) firstTestable(sound []unit) (int, bool) {
	for {
		hi := 1
		for ; hi < len(t.rest); hi++ {
			if works, _ := t.testable(t.candidate(t.kept, t.rest[:hi])); works {
				break
			}
		}
		broken, ok := lastThat(0, hi, func(at int) (bool, bool) {
			works, ok := t.try(t.kept, t.rest[:at])
			return !works, ok
		})
		if !ok || broken == 0 || t.obstacle != "" {
			return broken + 1, ok
		}
		// The units before may be what needs the next one.
		if works, ok := t.try(sound, t.rest[:broken]); works || !ok || t.obstacle != "" {
			return broken + 1, ok
		}
		t.join(broken-1, broken+1)
	}
}
