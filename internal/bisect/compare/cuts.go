package compare

import (
	"slices"

	"bisectd/internal/bisect"
)

// leastWhole runs of the slow side give the size of the change, which one that filled a cache would overstate.
const leastWhole = 2

// decideWithCuts decides on durations, and has the runs of a side that is plainly slower cut short.
// The test goes by ranks, and a cut run outranks all of the other side as a whole one would.
func decideWithCuts(s bisect.Settings, c Evidence) Decision {
	cuts, shown := bisect.NewCuts(s, c.Runs), c
	shown.MayCut, shown.Runs = false, nil
	var whole [2][]float64
	var ended [2]int
	for _, run := range c.Runs {
		known := true
		if run.AtLeast > 0 {
			run.Sample, known = cuts.StandIn(run)
			shown.Metrics = nil
		} else if ended[run.At]++; !run.TimedOut {
			whole[run.At] = append(whole[run.At], run.Value)
		}
		if known {
			shown.Runs = append(shown.Runs, run)
		}
	}
	d := Decide(s, shown)
	for side, n := range ended {
		if n >= leastWhole {
			d.CutAfter[side] = cuts.Limit(side)
		}
	}
	if slices.ContainsFunc(c.Runs, func(run bisect.Run) bool { return run.AtLeast > 0 }) {
		d.A.Failures, d.B.Failures = ended[0]-len(whole[0]), ended[1]-len(whole[1])
		if d.Effect.Size != nil && len(whole[0]) > 0 && len(whole[1]) > 0 && !d.InSomeRuns && (d.State == Worse || d.State == Better) {
			d.Effect = cuts.Effect(whole[0], whole[1], s.Confidence)
			d.RuledOut = d.ruledOut(s)
		}
	}
	return d
}
