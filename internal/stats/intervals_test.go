package stats

import (
	"math"
	"testing"
)

func TestNoFailureRulesOutAboutThreeInN(t *testing.T) {
	got, want := RiseRuledOut(make([]float64, 5), make([]float64, 100), 0.95), 1-math.Pow(0.05, 0.01)
	if !(math.Abs(got-want) <= 1e-6) {
		t.Errorf("the bound is %v, want %v", got, want)
	}
}
