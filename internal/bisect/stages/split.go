package stages

import (
	"cmp"
	"fmt"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
	"bisectd/internal/stats"
)

// A culprit is split along lines that add its changes to its parent one after another. The step on such a line is
// a part that is needed, and nothing after it is. That part is kept, and unless it shows the change alone,
// the parts before it are searched for the next. This is done with files, and then with the hunks of those that are left.

// split gives a culprit its parts, if they were asked for.
func (p *planner) split(f *finding) bool {
	if !p.Split || p.settings.index(f.Suspects[len(f.Suspects)-1]) >= 0 {
		return true
	}
	t, ok := p.splitOf(f)
	switch {
	case !ok:
		return false
	case len(t.kept)+len(t.rest) == 0:
		p.note("%s was not split: %s.", f.where(), t.obstacle)
		return true
	case t.obstacle != "":
		p.note("Fewer parts of %s may show the change: %s.", f.where(), t.obstacle)
	case slices.ContainsFunc(t.kept, func(u unit) bool { return u.forBuild }):
		p.note("Some parts of %s are listed because the others cannot be tested without them.", f.where())
	}
	f.Split = t.result()
	return true
}

// splitting is the search for the parts of one culprit. Its kept and its rest together always show the change.
type splitting struct {
	*planner
	f       *finding
	stretch Stretch
	diff    Diff
	// whole is the culprit as its search ran it.
	whole      Candidate
	kept, rest []unit
	// noun says what the units are, and searches counts the lines so far.
	noun     string
	searches int
	// drift is how much worse the machine has got since the culprit was found.
	drift float64
	// obstacle says why it ended early.
	obstacle string
}

// unit is the hunks that one position of a line adds.
type unit struct {
	hunks []int
	// forBuild marks one that holds hunks without which the others cannot be tested.
	forBuild bool
}

// splitOf splits a finding, once.
func (p *planner) splitOf(f *finding) (*splitting, bool) {
	if f.splitting != nil {
		return f.splitting, true
	}
	s := f.measured()
	at := s.position(s.change.Last)
	t := &splitting{planner: p, f: f, stretch: Stretch{s.commit(s.position(s.change.First)), s.commit(at)}, whole: s.own(at)}
	var known bool
	switch t.diff, known = p.history.Diffs[t.stretch.Key()]; {
	case p.PlainOnly:
		t.obstacle = "an image for each commit cannot test a part of one"
	case p.ignoresCheckout:
		t.obstacle = "the command does not go by the files of its checkout"
	case !known:
		p.decision.Need.Diff = &t.stretch
		return nil, false
	case len(t.diff.Hunks) == 0:
		t.obstacle = cmp.Or(t.diff.Obstacle, "it changes no file")
	case !t.narrowAll():
		p.decision.Leader, p.decision.Range = f.leader(), f.span()
		return nil, false
	}
	f.splitting = t
	return t, true
}

// narrowAll goes through the files, and then through the hunks.
func (t *splitting) narrowAll() bool {
	t.skipBroken()
	t.rest = []unit{{hunks: t.diff.allBut(nil)}}
	tried := 0
	for _, t.noun = range []string{"file", "hunk"} {
		// A line of very many takes them in bunches, and is followed by one within the bunches that are left.
		for t.obstacle == "" {
			hunks := hunksOf(t.kept, t.rest)
			if len(t.diff.units(hunks, t.noun)) == tried {
				break
			}
			t.kept = slices.DeleteFunc(t.kept, func(u unit) bool { return u.forBuild || len(u.hunks) > 1 })
			settled := hunksOf(t.kept)
			t.rest = t.diff.units(slices.DeleteFunc(hunks, func(h int) bool { return slices.Contains(settled, h) }), t.noun)
			bunched := len(t.rest) > longestSplit
			tried, t.rest = len(t.kept)+len(t.rest), t.diff.lineUp(t.rest, t.noun)
			if !t.narrow() {
				return false
			}
			if !bunched {
				tried = len(t.diff.units(hunksOf(t.kept, t.rest), t.noun))
			}
		}
	}
	return true
}

// narrow moves what is needed of the rest to the kept, and lets go of all else.
func (t *splitting) narrow() bool {
	// sound is what was kept when the rest was last searched.
	var sound []unit
	for len(t.rest) > 0 && t.obstacle == "" {
		verdict, ok := t.tryKept()
		switch {
		case !ok:
			return false
		case verdict == bisect.Bad:
			t.rest = nil
		case verdict == bisect.Skipped:
			ok = t.keepForBuild(sound)
		case len(t.rest) == 1 && verdict == bisect.Good:
			t.kept, t.rest = append(t.kept, t.rest...), nil
		default:
			sound = slices.Clone(t.kept)
			ok = t.keepSteps()
		}
		if !ok {
			return false
		}
	}
	return true
}

// tryKept says whether the kept units show the change alone.
func (t *splitting) tryKept() (bisect.Verdict, bool) {
	if len(t.kept) == 0 {
		return bisect.Good, true
	}
	name := t.name(hunksOf(t.kept))
	c := check{unchanged: t.whole, candidate: t.candidate(t.kept), columns: []string{"All of " + t.f.where(), "Only " + name}}
	c.title = "Run " + t.f.where() + " with only " + name
	c.reason = "Checking whether " + name + " is enough to show the change."
	r := t.read(t.levels(t.f, baseline{drift: t.drift}), c.candidate)
	if t.showCheck(c, t.f, r); r.wanted > 0 && !t.spent() {
		return "", t.awaitCheck(c, t.f, r)
	}
	return r.verdict, true
}

// keepSteps searches the rest, and keeps the units at which things change.
func (t *splitting) keepSteps() bool {
	s, ok := t.searchRest()
	switch {
	case !ok:
		return false
	case s.State == bisect.Found:
		t.measureDrift(s)
		var rest []unit
		last := slices.MaxFunc(s.Culprits, func(a, b bisect.Change) int { return a.Last - b.Last }).Last
		for i, u := range t.rest[:last] {
			if slices.ContainsFunc(s.Culprits, func(c bisect.Change) bool { return c.First <= i+1 && i+1 <= c.Last }) {
				t.kept = append(t.kept, u)
			} else {
				rest = append(rest, u)
			}
		}
		t.rest = rest
	case s.State == bisect.NoRegression && len(hunksOf(t.rest)) == len(t.diff.Hunks):
		t.rest, t.obstacle = nil, "it runs alike with all of its changes and with none, so the command seems to go by something other than the files of its checkout"
	case s.Gradual:
		t.obstacle = "many of its " + t.noun + "s each add a little"
	case t.spent():
		if t.obstacle = "the budget ended"; s.rangeLeft() != nil {
			t.rest = t.rest[:s.Range.Last]
		}
	default:
		t.obstacle = "the runs did not single out a " + t.noun
	}
	return true
}

// searchRest searches the line that adds the rest to the kept, which it puts in an order that can be tested.
func (t *splitting) searchRest() (*search, bool) {
	errorRate, ok := t.errorRateLeft(t.f)
	if !ok {
		return nil, false
	}
	t.searches++
	title := fmt.Sprintf("Find the %ss of %s that show the change", t.noun, t.f.where())
	if len(t.kept) > 0 {
		title = fmt.Sprintf("Find which %s it takes besides %s", t.noun, t.name(hunksOf(t.kept)))
	}
	for {
		// Each further line gets less of the error rate, so that all of them stay within it.
		s := t.decided(*t.gatherLine(), errorRate/float64(t.searches))
		stretch, stuck := t.stuckIn(s)
		if stuck {
			if ok = t.getThrough(stretch); ok && t.obstacle == "" {
				continue
			}
			s.State = map[bool]bisect.State{false: bisect.Running, true: bisect.Inconclusive}[ok]
		} else if ok = s.State != bisect.Running; !ok {
			t.limit(s, s.Next...)
			t.ask(s.nextCandidates(), t.reason(s), s.Forecast)
		}
		t.showLine(title, s)
		return s, ok
	}
}

// gatherLine collects the runs of the present line. Its ends start with those on the culprit's two sides, as runs
// that may have seen another machine, unless their own runs say otherwise.
func (t *splitting) gatherLine() *search {
	l := &line{source: &Line{Commits: []string{"the parent"}}, last: len(t.rest), noun: t.noun}
	if len(t.kept) > 0 {
		l.source.Commits[0] = t.name(hunksOf(t.kept))
	}
	var candidates []Candidate
	for at := range l.last + 1 {
		if candidates = append(candidates, t.candidate(t.kept, t.rest[:at])); at > 0 {
			l.source.Commits = append(l.source.Commits, t.name(t.rest[at-1].hunks))
		}
	}
	l.vary = func(at int) Candidate { return candidates[at] }
	pooled, levels := t.f.measured().pooled(l), t.levels(t.f, baseline{})
	misled := len(t.kept) == 0 && t.read(levels, candidates[0]).verdict == bisect.Bad || t.read(levels, candidates[l.last]).verdict == bisect.Good
	for run, at := range pooled {
		if misled || at == 0 && len(t.kept) > 0 {
			delete(pooled, run)
		}
	}
	s := t.gather(l, pooled)
	for i, origin := range s.origins {
		if _, borrowed := pooled[origin]; borrowed {
			s.evidence.Runs[i].Reused = true
		}
	}
	return s
}

func (t *splitting) showLine(title string, s *search) {
	stage := t.stage(SplitStage, title, s)
	stage.Suspects = s.source.Commits
	t.decision.Stages = append(t.decision.Stages, stage)
}

// measureDrift sets a line's own runs against the culprit's, which may be days older.
func (t *splitting) measureDrift(s *search) {
	if t.Kind != bisect.Metric || len(t.kept) > 0 {
		return
	}
	l := t.levels(t.f, baseline{})
	var shifts []float64
	for _, v := range s.visits {
		level := l.with
		if !slices.ContainsFunc(s.Culprits, func(c bisect.Change) bool { return c.Last <= v.at }) {
			level = l.without
		} else if slices.ContainsFunc(s.Culprits, func(c bisect.Change) bool { return c.Last > v.at }) {
			continue
		}
		for _, height := range l.of(v.runs) {
			if len(level) > 0 && max(height, stats.Median(level)) < timeoutHeight/2 {
				shifts = append(shifts, height-stats.Median(level))
			}
		}
	}
	if len(shifts) > 0 {
		t.drift = stats.Median(shifts)
	}
}

// candidate is the culprit with only some of its units.
func (t *splitting) candidate(units ...[]unit) Candidate {
	c := t.whole
	c.Only = new(t.diff.Select(t.stretch, hunksOf(units...)))
	return c
}

// name says in a few words where some hunks lie.
func (t *splitting) name(hunks []int) string {
	var names []string
	for _, u := range t.diff.units(hunks, t.noun) {
		h := t.diff.Hunks[u.hunks[0]]
		switch name := plain.Short(h.Path); {
		case t.noun == "file":
			names = append(names, name)
		case h.OldLines+h.NewLines > 0:
			names = append(names, fmt.Sprintf("%s:%d", name, max(h.NewStart, 1)))
		default:
			names = append(names, name+" ("+h.Kind+")")
		}
	}
	if len(names) > 2 {
		return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
	}
	return and(names)
}

func (t *splitting) result() *Split {
	hunks, all := hunksOf(t.kept, t.rest), t.diff.units(t.diff.allBut(nil), "file")
	split := &Split{Selection: t.diff.Select(t.stretch, hunks), Files: len(all), Hunks: len(t.diff.Hunks), Finished: t.obstacle == ""}
	for _, file := range all {
		var part Part
		for _, number := range file.hunks {
			if _, needed := slices.BinarySearch(hunks, number); needed {
				part.Hunks = append(part.Hunks, t.diff.Hunks[number])
			}
		}
		if part.Whole = len(part.Hunks) == len(file.hunks); len(part.Hunks) > 0 {
			split.Parts = append(split.Parts, part)
		}
	}
	return split
}
