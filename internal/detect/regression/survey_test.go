package regression

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestASurveyTellsWhatChanged(t *testing.T) {
	planted := []struct {
		law   law
		shape Shape
		worse bool
		at    int
	}{
		{noisy(map[int]float64{304: 1.3}), Step, true, 304},
		{noisy(map[int]float64{304: 0.7}), Step, false, 304},
		{noisy(map[int]float64{204: 1.5, 604: 1 / 1.5}), Step, false, 604},
		{noisy(map[int]float64{204: 1.5, 804: 1.15}), Step, true, 204},
		{noisy(map[int]float64{964: 1.4}), Step, true, 964},
		{func(r *rand.Rand, position int, _ bool) float64 {
			return noisy(nil)(r, position, true) * math.Exp(0.4*float64(position)/1000)
		}, Creep, true, 500},
		{noisy(nil), Stopped, false, 900},
	}
	mostly(t, 0.9, func(w *world) bool {
		for _, p := range planted {
			w.add(1, Metric, p.law)
		}
		w.add(100, Metric, noisy(nil))
		w.history(100)
		var measured []Commit
		for _, p := range w.series[0].Points {
			measured = append(measured, p.Commit)
		}
		stopped, weekly := &w.series[len(planted)-1], &w.series[len(planted)]
		stopped.Points = stopped.Points[:90]
		weekly.Points = []Point{weekly.Points[79], weekly.Points[86], weekly.Points[93]}
		changes := Survey(w.series, measured)
		for i, p := range planted {
			if c := changes[int64(i+1)]; c.Shape != p.shape || c.Worse != p.worse || !(span{c.From, c.To}).holds(p.at) {
				t.Logf("series %d: %+v", i, c)
				return false
			}
		}
		return len(changes) == len(planted)
	})
}
