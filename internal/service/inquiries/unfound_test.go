package inquiries

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"bisectd/internal/measure"
	"bisectd/internal/record"
)

func TestOnlyMetricsThatMovedAreNamed(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	suite := func(runs int, factors map[int]float64) map[string]measure.Measurement {
		metrics := map[string]measure.Measurement{}
		for i := range 40 {
			m := measure.Measurement{Name: fmt.Sprint("b", i), Worse: measure.Higher}
			for range runs {
				m.Values = append(m.Values, 100*(1+factors[i])*(1+0.03*rng.NormFloat64()))
			}
			metrics[m.Name] = m
		}
		return metrics
	}
	before, after := suite(3, nil), suite(32, map[int]float64{3: 0.2, 7: 0.5, 9: -0.3})
	after["b0"].Values[0] *= 10 // A spike.
	u := unjudged(before, after, 0.05)
	if !slices.EqualFunc(u.Moved, []string{"b7", "b3", "b9"}, func(m record.Moved, name string) bool { return m.Name == name }) || u.Metrics != 40 {
		t.Errorf("got %+v", u)
	}
}
