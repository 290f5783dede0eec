package outcome

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// trialsOf reads runs such as "0 9x": a pass at commit 0, and a loss at 9.
func trialsOf(runs string) (trials []Trial) {
	for run := range strings.FieldsSeq(runs) {
		trials = append(trials, Trial{At: int(run[0] - '0'), Lost: len(run) > 1})
	}
	return trials
}

func TestLossesBelongToACommitOnlyFromThereOn(t *testing.T) {
	for name, c := range map[string]struct {
		runs      string
		low, high float64
	}{
		"always":           {strings.Repeat("9x 0 5x 4 ", 3), 0.99, 1},
		"now and then":     {strings.Repeat("9x 0 9 4 5x 4 5 0 ", 5), 0.99, 1},
		"more often":       {"0x " + strings.Repeat("9x 0 9x 0 9 0 ", 12), 0.99, 1},
		"too few to tell":  {"9x 0 9", 0.1, 0.9},
		"evenly":           {strings.Repeat("9x 0 9 0 9 0x 9 0 ", 4), 0, 0.1},
		"in a spell":       {"0 0 0 9 9 9x 9x 9x 9x 9x 9x " + strings.Repeat("9 ", 15), 0, 0.1},
		"at one commit":    {strings.Repeat("0 5x 9 ", 6), 0, 0.1},
		"up to one commit": {strings.Repeat("0x 9 ", 4), 0, 0.1},
	} {
		if p := LossesFromCommit(trialsOf(c.runs)); p < c.low || p > c.high {
			t.Errorf("%s: the probability is %.3f", name, p)
		}
	}
}

func TestEvenLossesAreSeldomBlamedAtAnyTime(t *testing.T) {
	const searches = 400
	rng, blamed := rand.New(rand.NewPCG(1, 2)), 0
	for range searches {
		var trials []Trial
		for range 60 {
			trials = append(trials, Trial{At: rng.IntN(4), Lost: rng.Float64() < 0.25})
			if LossesFromCommit(trials) >= 0.95 {
				blamed++
				break
			}
		}
	}
	if blamed > searches/20 {
		t.Errorf("a commit was blamed in %d of %d searches", blamed, searches)
	}
}
