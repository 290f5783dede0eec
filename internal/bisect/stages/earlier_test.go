package stages

import (
	"math/rand/v2"
	"slices"

	"bisectd/internal/bisect"
)

// revertOf says that a candidate reverts a commit on one of m<first> to m<last>.
func revertOf(commit string, first, last int) func(Candidate) bool {
	return func(c Candidate) bool {
		for at := first; at <= last; at++ {
			if c.Commit == m(at) && slices.Contains(c.Reverts, commit) {
				return true
			}
		}
		return false
	}
}

func earlierCases() []planted {
	// Hunk 0 of m18 is a document, in which its revert conflicts from m30 on.
	documented := func(fault int) *world {
		w := newWorld(60).changing("m18", 3, 1).failsIf(together(fault))
		w.documents = []Selection{{Stretch: Stretch{"m18", "m18"}, Hunks: []bisect.Span{{}}, Files: 1}}
		return w.conflicting(func(c Candidate) bool { return revertOf("m18", 30, 60)(c) && len(c.Spared) == 0 })
	}
	hiding := documented(1).failsIf(func(t tree) bool { return together(1)(t) || t["m45"] })
	twice := func(c Candidate) bool { return revertOf("m17", 22, 39)(c) || revertOf("m17", 50, 60)(c) }
	// m41 uses hunk 0 of m18, whose hunk 1 has the fault.
	lacks := func(t tree) bool { return t["m41"] && !together(0)(t) }
	relying := func(says string) *world {
		return newWorld(60).changing("m18", 2, 1).prints(func(t tree, _ *rand.Rand) string {
			if lacks(t) {
				return says
			}
			return map[bool]string{true: "FAIL: wrong sum"}[together(1)(t)]
		})
	}
	unbuilt := relying("").except(func(t tree, _ *rand.Rand, run *Run) { run.Skip = lacks(t) })
	slower := newWorld(60).changing("m18", 2, 1).slowIf(together(1), 1.3).except(func(t tree, _ *rand.Rand, run *Run) {
		if lacks(t) {
			run.Value *= 2
		}
	})
	added := newWorld(60).slows(nil).except(func(t tree, _ *rand.Rand, run *Run) {
		run.Value *= 1 + 9*rateWith("m18", 1)(t) + 9*rateWith("m41", 1)(t)
	})
	inBranch := func(c Candidate) bool {
		return len(c.Reverts) > 0 && !slices.Contains([]string{"b3", "b4", "b5"}, c.Commit)
	}
	stepped := newWorld(80).slows(map[string]float64{"m15": 1.3, "m30": 1.2, "m62": 1.6})
	return []planted{
		{"a conflict in a document", documented(1), passFail(), "m18 verified", "", 18},
		{"the document is the cause", documented(0), passFail(), "m18 verified at m29", "conflicts in NEWS", 26},
		{"a second culprit beyond a document", hiding, passFail(), "m(18|45) verified and m(18|45) verified", "", 42},
		{"a later conflict", newWorld(60).breaks("m17").conflicting(revertOf("m17", 33, 60)), passFail(), "m17 verified at m32", "With it reverted on m32", 19},
		{"a conflict at once", newWorld(60).breaks("m17").conflicting(revertOf("m17", 18, 60)), passFail(), "m17", "No commit was found after m17", 16},
		{"a conflict that passes", newWorld(60).breaks("m17").conflicting(twice), passFail(), "m17 verified at m49", "", 19},
		{"a conflict within the branch", topic(true).breaks("b2").conflicting(inBranch), passFail(), "b2 in m21 verified at b5", "", 24},
		{"a conflict for one of three slowdowns", stepped.conflicting(revertOf("m15", 50, 80)), metric(minEffect(0.05)), "m62 verified, m15 verified at m49 and m30 verified", "", 70},
		{"a second culprit before the conflict", newWorld(60).breaks("m17", "m25").conflicting(revertOf("m17", 40, 60)), passFail(), "m(17|25) verified at m39 and m(17|25) verified at m39", "", 40},
		{"the revert does not build", unbuilt, passFail(), "m18 verified at m40", "cannot be tested", 25},
		{"the revert breaks later code", relying("NameError: no helper"), passFail(), "m18 verified at m40", "NameError", 28},
		{"the revert breaks it with the same words", relying("FAIL: wrong sum"), passFail(), "m18 verified at m40", "may only need what was reverted", 42},
		{"the revert slows later code", slower, metric(), "m18 verified at m40", "not in history as it is", 60},
		{"slowdowns that add up", added, metric(deterministic), "m(18|41) verified and m(18|41) verified", "", 24},
	}
}
