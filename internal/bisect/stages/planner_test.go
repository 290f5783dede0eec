package stages

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/bisect"
)

var seeds = flag.Uint64("seeds", 2, "how often to play each planted bisection; with -v, this gives the figures in docs/stages.md")

// The tests ask for much confidence, so that no seed should be wrong.
const sure = 0.995

func passFail(change ...func(*Settings)) Settings {
	s := Settings{Settings: bisect.Settings{Kind: bisect.PassFail}}
	for _, apply := range change {
		apply(&s)
	}
	return s
}

func metric(change ...func(*Settings)) Settings {
	s := passFail(append([]func(*Settings){surely}, change...)...)
	s.Kind = bisect.Metric
	return s
}

func surely(s *Settings)        { s.Confidence = sure }
func deterministic(s *Settings) { s.Deterministic = true }
func findFix(s *Settings)       { s.FindFix = true }
func noVerify(s *Settings)      { s.NoVerify = true }
func plainOnly(s *Settings)     { s.PlainOnly = true }
func firstParent(s *Settings)   { s.FirstParent = true }

func minEffect(size float64) func(*Settings) { return func(s *Settings) { s.MinEffect = size } }
func maxRuns(runs int) func(*Settings)       { return func(s *Settings) { s.MaxRuns = runs } }

// rateWith is a failure rate that one commit brings.
func rateWith(commit string, rate float64) func(tree) float64 {
	return func(t tree) float64 {
		if t[commit] {
			return rate
		}
		return 0
	}
}

// topic has a branch b1 to b8, which forks at m10 and which m21 merges.
func topic(clean bool) *world {
	return newWorld(31).merge("m21", "b", "m10", 8, clean)
}

func (w *world) conflicting(conflict func(Candidate) bool) *world {
	w.conflict = conflict
	return w
}

func (w *world) knowing(e Evidence) *world {
	w.evidence = e
	return w
}

// release puts the older end on a branch r1 to r6, which forks at start.
func (w *world) release(start int) *world {
	w.from(start).history.Older = w.chain("r", m(start), 6)[5]
	return w
}

// planted is a bisection with a known answer.
type planted struct {
	name     string
	world    *world
	settings Settings
	// want is an expression for the whole summary, and says one for the reason or a note.
	want, says string
	// runs is the most that the bisection may take on average, with one slot.
	runs int
}

func plantedCases() []planted {
	return slices.Concat(plainCases(), mergeCases(), revertCases(), endCases(), failureCases(), earlierCases(), splitCases())
}

func plainCases() []planted {
	skipped := func(t tree, _ *rand.Rand, run *Run) {
		if t["m14"] && !t["m19"] {
			*run = Run{Skip: true}
		}
	}
	otherFlake := func(_ tree, rng *rand.Rand, run *Run) { run.Silent = rng.Float64() < 0.3 }
	noValue := func(t tree, _ *rand.Rand, run *Run) { run.Silent = t["m14"] && !t["m19"] }
	hangs := func(t tree, _ *rand.Rand, run *Run) { run.TimedOut = !t["m29"] }
	return []planted{
		{"plain failure", newWorld(100).breaks("m61"), passFail(), "m61 verified", "With it reverted on the bad commit, 0 of 2 runs failed", 20},
		{"deterministic", newWorld(100).breaks("m61"), passFail(deterministic), "m61 verified", "", 10},
		{"first commit", newWorld(30).breaks("m1"), passFail(), "m1 verified", "", 18},
		{"last commit", newWorld(30).breaks("m30"), passFail(), "m30 verified", "", 18},
		{"flaky failure", newWorld(40).fails(rateWith("m23", 0.4)), passFail(surely), "m23 verified", "", 120},
		{"slowdown", newWorld(100).slows(map[string]float64{"m37": 1.15}), metric(), "m37 verified", "", 35},
		{"no verify", newWorld(60).breaks("m17", "m41"), passFail(noVerify), "m17", "", 18},
		{"skips hide it", newWorld(40).breaks("m16").except(skipped), passFail(), `m14\.\.m19 verified`, "and 3 more reverted", 27},
		{"declared skips hide it", newWorld(40).breaks("m16").knowing(Evidence{Skipped: []string{"m15", "m16"}}), passFail(), `m15\.\.m17 verified`, "", 20},
		{"other failures", newWorld(100).breaks("m61").except(otherFlake), passFail(), "m61 verified", "", 30},
		{"silence hides it", newWorld(40).breaks("m16").except(noValue), passFail(), `m14\.\.m19 verified`, "", 47},
		{"skips hide one, and it another", newWorld(40).breaks("m16", "m30").except(skipped), passFail(), `m14\.\.m19 refuted`, "does not take that away", 45},
		{"right hint", newWorld(400).breaks("m161").knowing(Evidence{Hints: [][]string{{"m161"}}}), passFail(), "m161 verified", "", 12},
		{"wrong hint", newWorld(400).breaks("m161").knowing(Evidence{Hints: [][]string{{"m1"}}}), passFail(), "m161 verified", "", 26},
		{"no change", newWorld(50).slows(nil), metric(minEffect(0.1)), "no_regression", "", 30},
		{"budget", newWorld(100).fails(rateWith("m23", 0.2)), passFail(maxRuns(8)), "inconclusive", "", 8},
		// The few runs that verify a flake do not settle it on every seed.
		{"fix of a flake", newWorld(50).fails(func(t tree) float64 { return 0.6 - rateWith("m29", 0.6)(t) }), passFail(findFix, surely), "m29( verified)?", "got better", 80},
		{"fix of a slowdown", newWorld(50).slows(map[string]float64{"m29": 0.8}), metric(findFix), "m29 verified", "", 30},
		{"fix of a hang", newWorld(50).slows(nil).except(hangs), metric(findFix), "m29 verified", "", 30},
	}
}

func mergeCases() []planted {
	staleBranch := newWorld(31).merge("m21", "b", "m2", 8, true).from(8).failsIf(func(t tree) bool { return !t["m4"] || t["b6"] })
	nested := func() *world { return topic(true).merge("b4", "c", "b1", 5, true) }
	merged := func(commits ...string) func(Candidate) bool {
		return func(c Candidate) bool { return len(c.Onto) > 0 && slices.Contains(commits, c.Commit) }
	}
	return []planted{
		{"in a branch", topic(true).breaks("b5"), passFail(), "b5 in m21 verified", "merged by m21", 26},
		{"tip of a branch", topic(true).breaks("b8"), passFail(deterministic), "b8 in m21 verified", "", 11},
		{"slowdown in a branch", topic(true).slows(map[string]float64{"b5": 1.2}), metric(), "b5 in m21 verified", "", 36},
		{"first parent", topic(true).breaks("b5"), passFail(firstParent), "m21 verified", "", 18},
		{"plain runner", topic(true).breaks("b5"), passFail(plainOnly), "m21", "stops at the merge", 16},
		{"one-commit branch", newWorld(31).merge("m21", "b", "m10", 1, true).breaks("b1"), passFail(deterministic), "b1 in m21 verified", "", 8},
		{"stale branch", staleBranch, passFail(), "b6 in m21 verified", "", 26},
		{"only once merged", topic(true).failsIf(func(t tree) bool { return t["m15"] && t["b3"] }), passFail(), "b3 in m21 verified", "", 26},
		{"nested merge", nested().breaks("c2"), passFail(), "c2 in m21 verified", "", 34},
		{"branch starts with a merge", topic(true).merge("b1", "c", "m5", 5, true).breaks("c4"), passFail(), "c4 in m21 verified", "", 34},
		{"the merge's own change", topic(false).breaks("m21"), passFail(), "m21 verified", "changes itself", 26},
		{"conflicts in a branch", topic(true).breaks("b5").conflicting(merged("b4", "b5")), passFail(), `b4\.\.b6 in m21 verified`, "both change main.go", 26},
		{"the whole branch conflicts", topic(false).breaks("b5").conflicting(func(c Candidate) bool { return len(c.Onto) > 0 }), passFail(), "m21 verified", "cannot be tested as merged", 20},
		{"two in one branch", topic(true).breaks("b2", "b6"), passFail(), "b[26] in m21 verified and b[26] in m21 verified", "", 55},
		{"tip behind a commit", topic(true).breaks("b7", "b8"), passFail(), "b[78] in m21 verified and b[78] in m21 verified", "", 55},
		{"budget ends in a branch", topic(true).breaks("b5"), passFail(deterministic, maxRuns(8)), "m21", "budget ended inside", 8},
	}
}

// added counts the commits in effect, of which only every so many add something.
func added(t tree, every int) (count int) {
	for at := every; at <= len(t); at += every {
		if t[m(at)] {
			count++
		}
	}
	return count
}

func slowPast(limit, every int) func(tree, *rand.Rand, *Run) {
	return func(t tree, _ *rand.Rand, run *Run) {
		if added(t, every) >= limit {
			run.Value *= 1.5
		}
	}
}

func revertCases() []planted {
	reverts := func(c Candidate) bool { return len(c.Reverts) > 0 }
	inside := func(c Candidate) bool { return reverts(c) && c.Commit != "m17" && c.Commit != "m60" }
	inWindow := slices.Repeat([]Run{{Candidate: Candidate{Commit: "m30"}, Sample: bisect.Sample{Failed: true}}}, 4)
	prebuilt := newWorld(60).breaks("m17")
	prebuilt.byCommit = true
	slowdowns := map[string]float64{"m15": 1.2, "m40": 0.9, "m62": 1.6}
	return []planted{
		{"reverted, then broken again", newWorld(101).revert("m71", "m20").breaks("m20", "m76"), passFail(), "m76 verified( and m20 reverted by m71)?", "", 24},
		{"broken inside a window", newWorld(100).revert("m71", "m20").breaks("m20", "m50"), passFail(), "m50 verified and m20 reverted by m71", "", 40},
		{"hidden in a window from a plain runner", newWorld(100).revert("m30", "m20").breaks("m20", "m25"), passFail(plainOnly), `m21\.\.m30 and m20 reverted by m30`, "", 30},
		{"revert of a revert", newWorld(80).revert("m30", "m20").revert("m50", "m30").breaks("m20"), passFail(), "m50 verified( and m20 reverted by m30)?", "m50 brings back m20", 36},
		{"revert inside a branch", topic(true).revert("b6", "b2").breaks("b2", "b4"), passFail(), "b4 in m21 verified and b2 in m21 reverted by b6", "", 45},
		{"one commit of a branch reverted", topic(true).revert("m27", "b2").breaks("b2", "m24"), passFail(), "m24 verified and b2 in m21 reverted by m27", "", 45},
		{"only a reverted culprit", newWorld(60).revert("m40", "m20").breaks("m20").knowing(Evidence{Runs: inWindow}), passFail(), "m20 reverted by m40", "do not differ", 45},
		{"one hides another", newWorld(60).breaks("m17", "m41"), passFail(), "m(17|41) verified and m(17|41) verified", "With m17 and m41 reverted", 36},
		{"neighbours", newWorld(60).breaks("m17", "m18"), passFail(), "m1[78] verified and m1[78] verified", "", 36},
		{"three in a row", newWorld(60).breaks("m17", "m30", "m41"), passFail(deterministic), `(m\d+ verified(, | and |$)){3}`, "", 28},
		{"a limit", newWorld(64).slows(nil).except(slowPast(37, 1)), metric(), "m37 refuted", "only moves the change to m38", 60},
		{"a limit that few commits add to", newWorld(64).slows(nil).except(slowPast(9, 4)), metric(), "m36 refuted", "only moves the change to m40", 75},
		{"a limit just before the bad commit", newWorld(38).slows(nil).except(slowPast(37, 1)), metric(), "m37", "so it is not named. Or m37 only crosses a limit", 60},
		{"a limit that only one more commit adds to", newWorld(43).slows(nil).except(slowPast(9, 4)), metric(), "m36( verified at m39)?", "that m40 then crosses in its place", 75},
		{"a limit that fails", newWorld(64).failsIf(func(t tree) bool { return added(t, 1) >= 37 }), passFail(), "m37 refuted", "crosses a limit", 45},
		{"a limit near the end", newWorld(64).failsIf(func(t tree) bool { return added(t, 1) >= 62 }), passFail(deterministic), "m62 refuted", "crosses a limit", 25},
		{"fixed without a revert", newWorld(60).failsIf(func(t tree) bool { return t["m7"] && !t["m50"] || t["m55"] }), passFail(), "m55 verified", "", 36},
		{"two slowdowns and a speed-up", newWorld(80).slows(slowdowns), metric(minEffect(0.05)), "m62 verified and m15 verified", "", 70},
		{"the command ignores reverts", prebuilt, passFail(), "m17", "other than the files", 26},
		{"conflicts hide the second", newWorld(60).breaks("m17", "m41").conflicting(inside), passFail(), `m18\.\.m60 and m17 refuted|m17 refuted and m18\.\.m60`, "does not take that away", 40},
		{"the revert conflicts", newWorld(60).breaks("m17").conflicting(reverts), passFail(), "m17", "not checked with m17 reverted: both change", 18},
		{"budget ends in the check", newWorld(64).breaks("m17"), passFail(deterministic, maxRuns(8)), "m17", "the budget ended", 8},
		{"budget ends behind", newWorld(64).breaks("m17", "m41"), passFail(deterministic, maxRuns(10)), "m17 refuted", "ran out of budget", 10},
	}
}

func endCases() []planted {
	fixedOnRelease := func(t tree) bool { return t["m5"] && !t["r3"] }
	return []planted{
		{"widen", newWorld(80).from(50).slows(map[string]float64{"m37": 1.3}), metric(minEffect(0.1)), "m37 verified", "older than the range", 50},
		{"widen twice", newWorld(900).from(890).breaks("m400"), passFail(), "m400 verified", "", 90},
		{"widen in vain", newWorld(80).from(50).slows(nil), metric(minEffect(0.1)), "no_regression", "", 50},
		{"always broken", newWorld(40).breaks("m0"), passFail(), "no_regression", "", 60},
		{"release branch", newWorld(50).release(10).breaks("m33"), passFail(), "m33 verified", "is on another branch", 18},
		{"merge base already bad", func() *world {
			w := newWorld(50).release(10).failsIf(fixedOnRelease)
			w.history.Main.Commits, w.history.Start = w.history.Main.Commits[10:], 0
			return w
		}(), passFail(), "inconclusive", "--find fix --bad m10 --good r6", 70},
		{"widen past the merge base", newWorld(50).release(10).failsIf(fixedOnRelease), passFail(), "m5 verified", "", 70},
		{"release branch no better", newWorld(50).release(0).slows(nil), metric(minEffect(0.1)), "no_regression", "", 40},
	}
}

func (p planted) play(t *testing.T, slots int, seeds uint64) (runs, setbacks float64) {
	p.settings.Slots = slots
	want := regexp.MustCompile("^(?:" + p.want + ")$")
	for seed := range seeds {
		h := p.world.play(t, p.settings, seed)
		said := h.Reason + " " + strings.Join(h.Notes, " ")
		if !want.MatchString(h.summary()) || !strings.Contains(said, p.says) {
			t.Errorf("seed %d: got %q after %d runs, want %q and the words %q; it said: %s", seed, h.summary(), h.spent, p.want, p.says, said)
		}
		runs, setbacks = runs+float64(h.spent), setbacks+float64(h.setbacks)
	}
	return runs / float64(seeds), setbacks / float64(seeds)
}

func TestPlantedCulprits(t *testing.T) {
	for _, p := range plantedCases() {
		t.Run(p.name, func(t *testing.T) {
			runs, setbacks := p.play(t, 1, *seeds)
			t.Logf("%.1f runs, %.1f setbacks", runs, setbacks)
			if runs > float64(p.runs) {
				t.Errorf("%.1f runs on average, want at most %d", runs, p.runs)
			}
		})
	}
}

func TestSeveralSlotsGiveTheSameAnswers(t *testing.T) {
	const slots = 4
	for _, p := range plantedCases() {
		if p.settings.MaxRuns > 0 {
			continue // how far a budget reaches depends on the slots
		}
		t.Run(p.name, func(t *testing.T) {
			runs, setbacks := p.play(t, slots, max(*seeds/2, 1))
			t.Logf("%.1f runs, %.1f setbacks", runs, setbacks)
			if runs > float64(2*p.runs+slots) || setbacks > 2 {
				t.Errorf("%.1f runs and %.1f returns to an earlier stage on average", runs, setbacks)
			}
		})
	}
}

func TestTimeoutsGiveNoSizeAndComeFirst(t *testing.T) {
	hangs := func(from, until string) *world {
		return newWorld(40).slows(map[string]float64{"m9": 1.3}).except(func(t tree, _ *rand.Rand, run *Run) { run.TimedOut = t[from] && !t[until] })
	}
	for commit, h := range map[string]played{
		"m23": hangs("m23", "").play(t, metric(minEffect(0.1)), 1),
		"m29": hangs("m0", "m29").play(t, metric(findFix), 1),
	} {
		if len(h.Culprits) == 0 || h.Culprits[0].Suspects[0] != commit {
			t.Errorf("got %s, want %s first", h.summary(), commit)
		} else if effect := h.Culprits[0].Effect; effect.Size != nil || effect.SizeInterval != nil {
			t.Errorf("timeouts beside %s have the size %v", commit, *effect.Size)
		} else if fixed := commit == "m29"; h.Culprits[0].TimedOutBefore != fixed || effect.AtLeast == fixed || fixed && effect.Before > 1.5*effect.After {
			t.Errorf("the timeouts beside %s are given as %+v", commit, h.Culprits[0])
		}
	}
}
