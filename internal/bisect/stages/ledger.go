package stages

import (
	"cmp"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
)

// record is all that is known of one candidate.
type record struct {
	// runs and aside index Evidence.Runs: those that count, and the reused ones
	// that fresh runs contradicted.
	runs, aside []int
	inFlight    int
	conflict    string
	// mute marks a candidate that keeps being silent.
	mute bool
	// claimed says that a stage has this candidate on its line.
	claimed bool
}

// ledger is the evidence, arranged for looking up.
type ledger struct {
	runs    []Run
	records map[string]*record
	// recordOf holds the record of each run.
	recordOf []*record
	skipped  map[string]bool
	// prebuilt holds the keys of Evidence.Prebuilt.
	prebuilt map[string]bool
	// mentioned holds the commits that the evidence speaks of.
	mentioned map[string]bool
	// stale says that a search found the reused runs so, and that the stages must start over without them.
	stale bool
	// room is how many runs may start now, and left how many the budget allows.
	room, left, inFlight int
}

func newLedger(s Settings, e Evidence) *ledger {
	g := &ledger{runs: e.Runs, records: map[string]*record{}, skipped: map[string]bool{}, prebuilt: map[string]bool{}, mentioned: map[string]bool{}, inFlight: len(e.InFlight)}
	g.left = s.MaxRuns - g.inFlight
	for i, run := range e.Runs {
		r := g.enter(run.Candidate.Key())
		r.runs, g.mentioned[run.Candidate.Suspect()] = append(r.runs, i), true
		g.recordOf = append(g.recordOf, r)
		if !run.Reused {
			g.left--
		}
	}
	for _, candidate := range e.InFlight {
		g.enter(candidate.Key()).inFlight++
		g.mentioned[candidate.Suspect()] = true
	}
	for _, candidate := range e.Prebuilt {
		g.prebuilt[candidate.Key()], g.mentioned[candidate.Commit] = true, true
	}
	for key, why := range e.Conflicts {
		g.enter(key).conflict = cmp.Or(why, "it conflicts")
	}
	for _, commit := range e.Skipped {
		g.skipped[commit], g.mentioned[commit] = true, true
	}
	for _, hint := range append([][]string{e.Nominees}, e.Hints...) {
		for _, commit := range hint {
			g.mentioned[commit] = true
		}
	}
	if e.Spent || g.left < 0 {
		g.left = 0
	}
	g.room = max(min(g.left, s.Slots-g.inFlight), 0)
	g.findMute()
	return g
}

func (g *ledger) enter(key string) *record {
	r := g.records[key]
	if r == nil {
		r = &record{}
		g.records[key] = r
		commit, _, _ := strings.Cut(key, "+")
		g.mentioned[commit] = true
	}
	return r
}

// record returns what is known of a candidate, which may be nothing.
func (g *ledger) record(c Candidate) *record {
	return cmp.Or(g.records[c.Key()], &record{})
}

// spent reports that no more evidence will come.
func (g *ledger) spent() bool {
	return g.left == 0 && g.inFlight == 0
}

// speaks reports whether a run says something on the question.
func (r Run) speaks() bool {
	return !r.Skip && !r.Silent && !r.cut()
}

// findMute marks the candidates whose last runs were silent for longer than
// the share of silence at the other candidates explains, and those that lack the metric.
func (g *ledger) findMute() {
	silent, all := 0, 0
	rows := map[*record]int{}
	for _, r := range g.records {
		row, spoken := 0, 0
		for _, i := range r.runs {
			switch run := g.runs[i]; {
			case run.speaks() || run.cut():
				row, spoken = 0, spoken+1
			case run.Silent && !run.Reused:
				row++
			}
		}
		if spoken > 0 {
			silent, all = silent+len(r.runs)-spoken, all+len(r.runs)
		}
		if row > 0 {
			rows[r] = row
		}
	}
	for r, row := range rows {
		// The chance of such a row, with the share itself uncertain.
		chance := 1.0
		for i := range row {
			chance *= (float64(silent+i) + 0.5) / (float64(all+i) + 4)
		}
		r.mute = chance < silenceByChance || g.alwaysOmits(r, func(run Run) bool { return run.Omits })
	}
}

// alwaysOmits says that a candidate lacks a metric: its runs left it out, and did so again,
// while each candidate that reports it does so every time.
func (g *ledger) alwaysOmits(r *record, omits func(Run) bool) bool {
	count := func(r *record) (omitted, given int) {
		for _, i := range r.runs {
			if run := g.runs[i]; omits(run) {
				omitted++
			} else if run.speaks() || run.cut() {
				given++
			}
		}
		return omitted, given
	}
	if omitted, _ := count(r); omitted <= 1 {
		return false
	}
	for _, each := range g.records {
		if omitted, given := count(each); omitted > 0 && given > 0 {
			return false
		}
	}
	return true
}

// untestable reports whether a candidate cannot be run, by a cause other than a
// run that said so itself.
func (g *ledger) untestable(c Candidate, r *record) bool {
	return r.conflict != "" || r.mute || g.skipped[c.Commit]
}

// skips reports whether a run of the candidate said that it cannot be tested.
func (g *ledger) skips(r *record) bool {
	for _, i := range r.runs {
		if g.runs[i].Skip {
			return true
		}
	}
	return false
}

// count returns how many runs of a candidate speak, fresh and reused.
func (g *ledger) count(r *record) (fresh, reused int) {
	for _, i := range r.runs {
		switch run := g.runs[i]; {
		case run.speaks() && run.Reused:
			reused++
		case run.speaks():
			fresh++
		}
	}
	return fresh, reused
}

// locate finds the mentioned commits in one pass over a line, which may be long.
func (g *ledger) locate(source *Line) map[string]int {
	found := map[string]int{}
	for i, commit := range source.Commits {
		if g.mentioned[commit] {
			found[commit] = i
		}
	}
	return found
}

// ids returns the IDs of runs.
func (g *ledger) ids(runs []int) []int64 {
	var ids []int64
	for _, i := range runs {
		ids = append(ids, g.runs[i].ID)
	}
	return ids
}

// fill gives a zero setting its default.
func (s Settings) fill() Settings {
	s.Kind = cmp.Or(s.Kind, bisect.PassFail)
	s.Worse = cmp.Or(s.Worse, measure.Higher)
	s.Confidence = cmp.Or(s.Confidence, bisect.DefaultConfidence)
	s.MaxRuns = cmp.Or(s.MaxRuns, bisect.DefaultMaxRuns)
	s.Slots = max(s.Slots, 1)
	return s
}
