package stages

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/bisect"
)

// prints makes a run fail if it has something to say.
func (w *world) prints(output func(tree, *rand.Rand) string) *world {
	w.act = func(t tree, rng *rand.Rand) Run {
		text := output(t, rng)
		return Run{Sample: bisect.Sample{Failed: text != ""}, Messages: append(Messages([]byte(text)), "exit status 1")}
	}
	return w
}

// fault is a failure that one commit brings, and another may end.
type fault struct{ from, until, says string }

// faulty has runs end on the first of the faults that is in effect.
func faulty(faults ...fault) *world {
	return newWorld(40).prints(func(t tree, rng *rand.Rand) string {
		for _, f := range faults {
			if t[f.from] && !t[f.until] {
				return fmt.Sprintf("FAIL: %s after %d ms", f.says, rng.IntN(999))
			}
		}
		return ""
	})
}

func failureCases() []planted {
	const reset, stuck = "connection reset", "pod stuck"
	replaced := func() *world { return faulty(fault{"m8", "m19", reset}, fault{"m19", "", stuck}) }
	reworded := func() *world {
		return newWorld(40).prints(func(t tree, _ *rand.Rand) string {
			return map[[2]bool]string{{true, false}: "FAIL: " + reset, {true, true}: "FAIL: " + stuck}[[2]bool{t["m8"], t["m19"]}]
		})
	}
	// The commit that ends a fault changes its lines.
	from := func(commit int) func(Candidate) bool {
		return func(c Candidate) bool {
			return slices.Equal(c.Reverts, []string{"m8"}) && !c.Forced && newWorld(40).ancestors(c.Commit)[m(commit)]
		}
	}
	varying := newWorld(40).prints(func(t tree, rng *rand.Rand) string {
		if !t["m23"] || rng.Float64() < 0.4 {
			return ""
		}
		return "FAIL: " + []string{reset, stuck, "index out of range"}[rng.IntN(3)]
	})
	quoting := func(first string) *world {
		return newWorld(40).prints(func(t tree, _ *rand.Rand) string {
			if !t[first] {
				return ""
			}
			return "FAIL: " + strings.Repeat("x", len(t))
		})
	}
	return []planted{
		{"another failure before it", replaced(), passFail(), "m19 verified, not m8", "", 36},
		{"another failure, deterministic", replaced(), passFail(deterministic), "m19 verified, not m8", "", 26},
		{"another failure whose revert conflicts", replaced().conflicting(from(19)), passFail(), "m19 verified, not m8", "", 36},
		{"another failure, not verified", replaced(), passFail(noVerify), "m19, not m8", "", 36},
		{"another failure on a plain runner", replaced(), passFail(plainOnly), "m8", "No run could show that this is a second fault", 36},
		{"another failure hides its start", faulty(fault{"m8", "m19", reset}, fault{"m13", "", stuck}).conflicting(from(19)), passFail(), "m13( verified)?, not m8", "", 45},
		{"another failure ended earlier", faulty(fault{"m8", "m25", reset}, fault{"m30", "", stuck}).conflicting(from(25)), passFail(), "m30 verified(, not m8)?", "", 40},
		{"another failure behind it", faulty(fault{"m8", "", stuck}, fault{"m19", "", reset}), passFail(), "m8 verified at m18", "fails in another way", 36},
		{"another failure at the good end", faulty(fault{"m19", "", stuck}, fault{"m0", "", reset}), passFail(), "m19 verified", "fails too, but in another way", 22},
		{"a reworded failure", reworded(), passFail(), "m8 verified", "", 18},
		{"a reworded failure whose revert conflicts", reworded().conflicting(from(30)), passFail(), "m8 verified at m29", "text changes at m19", 36},
		{"a rewording that conflicts", reworded().conflicting(from(19)), passFail(), "m8 verified at m18", "from m19 on", 36},
		{"a rewording after a conflict", reworded().conflicting(from(9)), passFail(), "m8", "from m19 on", 36},
		{"a flake whose text varies", varying, passFail(surely, noVerify), "m23", "", 90},
		{"text that quotes the commit", quoting("m23"), passFail(plainOnly), "m23", "", 36},
		{"always broken, with text that quotes the commit", quoting("m0"), passFail(), "no_regression", "", 80},
	}
}

func TestFailuresAreToldApartByWhatDoesNotVary(t *testing.T) {
	for _, c := range []struct {
		a, b   string
		differ bool
	}{
		{"--- FAIL: TestLease (0.01s)\n  lease_test.go:12: got 3\nFAIL\tp\t0.2s", "--- FAIL: TestRenew (0.01s)\n  lease_test.go:12: got 3\nFAIL\tp\t0.2s", true},
		{"--- FAIL: TestParse/empty (0s)", "--- FAIL: TestParse/nested (0s)", true},
		{"FAILED tests/test_a.py::test_1 - assert", "FAILED tests/test_a.py::test_2 - assert", true},
		{"Traceback:\n  File \"a.py\", line 3, in f\nKeyError: 'x'", "Traceback:\n  File \"a.py\", line 3, in f\nValueError: bad", true},
		{"error E0308 in check_1", "error E0499 in check_1", true},
		{"error in Serve.func1, line12 of abcdef1", "error in Serve.func2, line40 of fedcba2", false},
		{"disk is slow\nmake: *** [test] Error 1", "no leader\nmake: *** [test] Error 1", true},
		{"Mon Jan 5 10:01:02 error at 0xc000a1 in /tmp/abc/x after 900 ms, seed=41", "Tue Feb 6 11:00:00 error at 0xdeadbeef in /var/run/y after 1.2 s, seed=7", false},
		{"src/old/db.c:10: assertion failed in gabc1234", "lib/store.c:99: assertion failed in g77ab282", false},
		{"FAIL: one\nFAIL: two\n2 failures", "FAIL: two\n\x1b[31mFAIL\x1b[0m: one\n1 failure", false},
		{"Error: boom\n    at readAll (a.js:1:2)", "Error: boom\n    at failFast (b.js:3:4)", false},
		{"--- PASS: TestOldError\nFAIL: one", "test_new_error PASSED\nFAIL: one", false},
		{"FAIL: one", "FAIL: one\nFAIL: two", false},
	} {
		a, b := failures{Messages([]byte(c.a))}, failures{Messages([]byte(c.b))}
		if a.differ(b) != c.differ {
			t.Errorf("%q and %q differ by %v and %v", c.a, c.b, a.marksAgainst(b), b.marksAgainst(a))
		}
	}
}

func TestClaimsComeWithTheirRuns(t *testing.T) {
	flake := newWorld(8).fails(rateWith("m5", 0.2)).play(t, passFail(), 1).Culprits[0]
	v, after := flake.Verification, flake.AfterRuns
	if rate := float64(after.Failures) / float64(after.Runs); flake.Effect.After != rate || flake.Effect.SizeInterval.Low > rate || flake.Effect.SizeInterval.High < rate {
		t.Errorf("%+v came of %+v", flake.Effect, after)
	}
	// So many passes would come by chance at most once in twenty times.
	if v == nil || v.Reverted.Failures > 0 || stayGreen(flake.Effect.After, v.Reverted.Runs) > 0.05 {
		t.Errorf("a rate of %.2f was verified by %+v", flake.Effect.After, v)
	}
	for _, c := range newWorld(60).breaks("m17", "m41").play(t, passFail(), 1).Culprits {
		if v := c.Verification; len(v.With) != 1 || v.Reverted.Runs == 0 || v.Reverted.Failures > 0 || v.InPlace.Failures == 0 {
			t.Errorf("%s was verified by %+v", c.Suspects, v)
		}
	}
	// With its last commit reverted, the bad commit is its own parent.
	if v := newWorld(30).breaks("m30").play(t, passFail(), 1).Culprits[0].Verification; v.Reverted.Failures > 0 || v.InPlace.Failures == 0 {
		t.Errorf("the last commit was verified by %+v", v)
	}
	if e := changeOfRate(Counts{Runs: 200}, Counts{Runs: 402, Failures: 18}, 0.05); e.SizeInterval.Low < 0.01 || e.SizeInterval.High > 0.08 {
		t.Errorf("18 failures in 402 gave %+v", e.SizeInterval)
	}
}

func stayGreen(rate float64, runs int) float64 { return math.Pow(1-rate, float64(runs)) }
