package web

import (
	"fmt"
	"slices"
	"testing"

	"bisectd/internal/measure"
)

func TestMetricsThatDifferMostComeFirst(t *testing.T) {
	var left, right []measure.Measurement
	add := func(to *[]measure.Measurement, name string, worse measure.Direction, value float64) {
		*to = append(*to, measure.Measurement{Name: name, Worse: worse, Values: []float64{value}})
	}
	for _, m := range []struct {
		name        string
		worse       measure.Direction
		left, right float64
	}{
		{"same", measure.Higher, 0, 0}, {"a little faster", measure.Higher, 10, 9}, {"from nothing", measure.Higher, 0, 3},
		{"a third of the rate", measure.Lower, 90, 30}, {"double", measure.Higher, 1, 2},
	} {
		add(&left, m.name, m.worse, m.left)
		add(&right, m.name, m.worse, m.right)
	}
	add(&left, "gone", measure.Higher, 1)
	add(&right, "new", measure.Higher, 1)

	got := each(differences(left, right), func(d difference) string {
		if d.Change == nil {
			return d.Name
		}
		return fmt.Sprintf("%s %+.2f worse=%t", d.Name, *d.Change, d.Worse)
	})
	want := []string{"from nothing", "a third of the rate -0.67 worse=true", "double +1.00 worse=true", "a little faster -0.10 worse=false", "same", "gone", "new"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
