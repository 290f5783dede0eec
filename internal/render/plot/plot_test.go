package plot

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode/utf8"
)

func label(v float64) string { return fmt.Sprint(v) }

func TestDraw(t *testing.T) {
	p := Plot{Values: []float64{1, 1, math.NaN(), 20, 20}, Marks: map[int]rune{3: '▲'}, Label: label, First: "a", Last: "b"}
	want := "20 │       ⠁ ⠈\n" + strings.Repeat("   │\n", 6) + " 1 │⡀ ⡀\n   └───────▲──\n    a        b\n"
	if got := p.Draw(80); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestASpikeDoesNotFlattenALongSeries(t *testing.T) {
	values := make([]float64, 5000)
	for i := range values {
		values[i] = float64(10 + i%2)
	}
	values[70] = 1e6
	got := Plot{Values: values, Label: label}.Draw(40)
	if !strings.HasPrefix(got, "12 │") {
		t.Errorf("got\n%s", got)
	}
	for line := range strings.SplitSeq(got, "\n") {
		if utf8.RuneCountInString(line) > 40 {
			t.Errorf("too wide: %q", line)
		}
	}
}

func TestNothingToDraw(t *testing.T) {
	if got := (Plot{Values: []float64{math.NaN()}, Label: label}).Draw(80); got != "" {
		t.Errorf("got %q", got)
	}
}
