package stages

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func split(s *Settings) { s.Split = true }

// changing gives a commit so many files, each with so many hunks.
func (w *world) changing(commit string, files, hunks int) *world {
	var diff Diff
	for number := range files * hunks {
		file := number / hunks
		diff.Hunks = append(diff.Hunks, Hunk{Path: fmt.Sprint("file", file), Kind: "lines", NewStart: number, NewLines: 1, FileRank: file, Rank: number})
	}
	w.diffs = map[string]Diff{commit: diff}
	return w
}

func hunk(commit string, number int) string { return fmt.Sprint(commit, "#", number) }

func (w *world) addHunks(held tree, c Candidate) {
	some := slices.Clone(c.Spared)
	if c.Only != nil && !w.byCommit {
		some, held[c.Commit] = append(some, *c.Only), false
	}
	for commit, diff := range w.diffs {
		for number := range diff.Hunks {
			held[hunk(commit, number)] = held[commit]
		}
	}
	for _, selection := range some {
		for _, span := range selection.Hunks {
			for number := span.First; number <= span.Last; number++ {
				held[hunk(selection.Last, number)] = true
			}
		}
	}
}

// supply answers as git would.
func (w *world) supply(history *History, need Need) bool {
	switch {
	case need.Diff != nil:
		diff, known := w.diffs[need.Diff.Last]
		if !known {
			diff.Hunks = []Hunk{{Path: "main.go"}}
		}
		history.Diffs[need.Diff.Key()] = diff
	case need.Undoing != nil:
		var undoing Undoing
		switch spared := sparing(*need.Undoing, w.documents); {
		case w.conflict == nil || !w.conflict(*need.Undoing):
		case w.conflict(spared):
			undoing.Conflict = "both change main.go"
		default:
			undoing.Spared, undoing.Documents = spared.Spared, []string{"NEWS"}
		}
		history.Undoings[need.Undoing.Key()] = undoing
	}
	return need != Need{}
}

// partsOf gives the numbers of the hunks, such as " 7 29", or of many how many they are.
func partsOf(split *Split) (text string) {
	for _, part := range split.Parts {
		for _, h := range part.Hunks {
			text += fmt.Sprint(" ", h.NewStart)
		}
	}
	if !split.Finished {
		return fmt.Sprintf(" %d so far", split.Selection.Count())
	}
	return text
}

// together says that a tree has all of some hunks of m18.
func together(numbers ...int) func(tree) bool {
	return func(t tree) bool {
		return !slices.ContainsFunc(numbers, func(number int) bool { return !t[hunk("m18", number)] })
	}
}

// needing breaks the build of a tree that has the first hunk of a pair without the second.
func (w *world) needing(pairs ...[2]int) *world {
	return w.except(func(t tree, _ *rand.Rand, run *Run) {
		if slices.ContainsFunc(pairs, func(pair [2]int) bool { return together(pair[0])(t) && !together(pair[1])(t) }) {
			*run = Run{Skip: true}
		}
	})
}

func (w *world) slowIf(slow func(tree) bool, factor float64) *world {
	return w.slows(nil).except(func(t tree, _ *rand.Rand, run *Run) {
		if slow(t) {
			run.Value *= factor
		}
	})
}

func splitCases() []planted {
	large := func() *world { return newWorld(30).changing("m18", 40, 1) }
	var neighbours, callers [][2]int
	for i := range 20 {
		neighbours, callers = append(neighbours, [2]int{2 * i, 2*i + 1}, [2]int{2*i + 1, 2 * i}), append(callers, [2]int{2 * i, 39}, [2]int{39, 2 * i})
	}
	importing := large().prints(func(t tree, _ *rand.Rand) string {
		if together(5)(t) && !together(33)(t) {
			return "ImportError: no helper"
		}
		return map[bool]string{true: "FAIL: wrong sum"}[together(21)(t)]
	})
	prebuilt := large().failsIf(together(7))
	prebuilt.byCommit = true
	// The machine gets slower than the culprit made it, as soon as the split begins.
	splitBegan := false
	drifting := large().slowIf(together(29), 1.3).except(func(t tree, _ *rand.Rand, run *Run) {
		if partial := !t["m18"] && t["m18#0"]; partial || splitBegan && len(t) > 41 {
			splitBegan, run.Value = true, run.Value*1.5
		} else {
			splitBegan = false
		}
	})
	return []planted{
		{"one file of 40", large().failsIf(together(29)), passFail(split), "m18 verified by 29", "", 26},
		{"one file of 40, deterministic", large().failsIf(together(29)), passFail(split, deterministic), "m18 verified by 29", "", 16},
		{"the first file", large().failsIf(together(0)), passFail(split), "m18 verified by 0", "", 26},
		{"two files together", large().slowIf(together(7, 29), 1.4), metric(split), "m18 verified by 7 29", "", 50},
		{"three files together", large().failsIf(together(3, 20, 39)), passFail(split), "m18 verified by 3 20 39", "", 46},
		{"one hunk of 200", newWorld(30).changing("m18", 25, 8).failsIf(together(93)), passFail(split), "m18 verified by 93", "", 34},
		{"one file of 1000", newWorld(30).changing("m18", 1000, 1).failsIf(together(618)), passFail(split, deterministic), "m18 verified by 618", "", 24},
		{"a file that needs a later one", large().failsIf(together(12)).needing([2]int{12, 35}), passFail(split), "m18 verified by 12 35", "cannot be tested without", 50},
		{"between two files that go together", large().failsIf(together(21)).needing([2]int{2, 37}, [2]int{37, 2}), passFail(split), "m18 verified by 21", "", 40},
		{"in one of two pairs", large().failsIf(together(9)).needing([2]int{2, 37}, [2]int{37, 2}, [2]int{9, 30}, [2]int{30, 9}), passFail(split), "m18 verified by 9 30", "", 70},
		{"all files in pairs", large().failsIf(together(25)).needing(neighbours...), passFail(split), "m18 verified by 24 25", "", 40},
		{"among 21 files that go together", large().failsIf(together(17)).needing(callers...), passFail(split), "m18 verified by 17", "", 100},
		{"subsets that fail in another way", importing, passFail(split), "m18 verified by 21", "", 40},
		{"in a branch", topic(true).changing("b8", 6, 2).failsIf(func(t tree) bool { return t["b8#7"] }), passFail(split), "b8 in m21 verified by 7", "", 36},
		{"the parts of a fix", large().failsIf(func(t tree) bool { return !together(11)(t) }), passFail(split, findFix), "m18 verified by 11", "", 28},
		{"a machine that slows before the split", drifting, metric(split), "m18 verified by 29", "", 70},
		{"the budget ends in the split", large().failsIf(together(29)), passFail(split, deterministic, maxRuns(13)), `m18 verified by \d+ so far`, "the budget ended", 13},
		{"no split for a plain runner", large().failsIf(together(29)), passFail(split, plainOnly), "m18", "cannot test a part", 16},
		{"the command ignores the parts", prebuilt, passFail(split, noVerify), "m18", "other than the files", 90},
	}
}

// Under noise, the parts are right as often as was asked.
func TestSplitsUnderNoise(t *testing.T) {
	large := func() *world { return newWorld(18).changing("m18", 16, 1) }
	flaky := func(t tree) float64 { return map[bool]float64{true: 0.5}[together(4, 11)(t)] }
	for name, test := range map[string]struct {
		world    *world
		settings Settings
	}{
		"three sigmas": {large().slowIf(together(4, 11), 1.09), metric(split, func(s *Settings) { s.Confidence = 0 })},
		"flaky":        {large().fails(flaky), passFail(split)},
	} {
		answers, runs, wrong := map[string]int{}, 0, uint64(0)
		for seed := range *seeds {
			h := test.world.play(t, test.settings, seed)
			if answers[h.summary()]++; strings.HasPrefix(h.summary(), "m18") && !strings.HasSuffix(h.summary(), "by 4 11") {
				wrong++
			}
			runs += h.spent
		}
		if t.Logf("%s: %d runs on average: %v", name, runs/int(*seeds), answers); wrong > max(*seeds/20, 1) {
			t.Errorf("%s: %d splits were wrong", name, wrong)
		}
	}
}
