package compare

import (
	"math"
	"testing"

	"bisectd/internal/bisect"
)

func TestTheSlowSideIsCutShortAfterTwoWholeRuns(t *testing.T) {
	for slow, want := range []State{Better, Worse} {
		e, whole := Evidence{MayCut: true}, 0
		d := Decide(byValue, e)
		for ; d.State == Running; d = Decide(byValue, e) {
			run := bisect.Run{At: d.Next[0], Sample: bisect.Sample{Value: 0.04 * (1 + 0.02*math.Sin(float64(len(e.Runs))))}}
			switch limit := d.CutAfter[run.At]; {
			case run.At == slow && limit > 0:
				run.Sample = bisect.Sample{AtLeast: limit}
			case run.At == slow:
				run.Value, whole = 3000*run.Value, whole+1
			}
			e.Runs = append(e.Runs, run)
		}
		level := []float64{d.Effect.Before, d.Effect.After}[slow]
		if d.State != want || whole != 2 || math.Abs(level-120) > 3 || d.A.Failures+d.B.Failures > 0 || len(e.Runs) > 10 {
			t.Errorf("after %d runs, %d of them whole and slow: %+v", len(e.Runs), whole, d)
		}
	}
}
