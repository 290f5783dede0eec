package format

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"bisectd/internal/measure"
)

func outputOf(patterns []measure.Pattern, text string) (Report, error) {
	o := NewOutput(patterns)
	if _, err := io.WriteString(o, text); err != nil {
		return Report{}, err
	}
	return o.Report()
}

func TestOutput(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "format \n",
		logLines:                   "format \n",
		"go\n\uFEFFlatency: 2 s\n": "format lines\nlatency = [2] s, higher\n",
		"2.5\n":                    "format csv\nvalue = [2.5] , higher\n",
		"10%\r99%\rlatency: 2 s\n": "format lines\nlatency = [2] s, higher\n",
		strings.Repeat("x", 5*maxLine) + "a: 1\nlatency: 2 s\n": "format lines\nlatency = [2] s, higher\n",
		"done: 3 files\ndone: 50%\n":                            "format lines\ndone (files) = [3] files, higher\ndone (%) = [50] %, higher\n",
		"odd: 1,5\nlatency: 2.630 s\n":                          "format lines\nodd = [1.5] , higher\nlatency = [2.63] s, higher\n",
		"{\"dataItems\": [\nlatency: 2 s\n":                     "format lines\nlatency = [2] s, higher\nnote line 2: the JSON that starts on line 1 is cut short or damaged at \"latency: 2 s\"\n",
		"=== RUN   TestHangs\n":                                 "format go-test\nfailed TestHangs\n",
	} {
		got, err := outputOf(nil, text)
		expect(t, want, got, err)
	}
}

func TestResultsSurviveEndlessNamesAndValues(t *testing.T) {
	small := limits{names: 100, values: 1000, document: 1000}
	s := newScanner(small, nil)
	fmt.Fprintln(s, "first: 1")
	for i := range 20_000 {
		fmt.Fprintf(s, "request %d: 3 ms\nsteady: %d\n", i, i%100)
	}
	fmt.Fprintf(s, "{\"a\": [\n%slast: 2\n", strings.Repeat("1,\n", 1000))
	s.end()
	expectRefusal(t, s.err, "the JSON is larger than")
	r := s.report()
	if len(r.Measurements) > 2*small.names || len(r.Notes) != 2 {
		t.Errorf("%d measurements, notes %q", len(r.Measurements), r.Notes)
	}
	for name, want := range map[string]float64{"first": 1, "steady": 50, "last": 2} {
		if m, err := measure.Find(r.Measurements, name); err != nil || len(m.Values) > small.values || math.Abs(m.Value()-want) > want/10 {
			t.Errorf("%s: %d values, median %v, %v", name, len(m.Values), m.Value(), err)
		}
	}
}

func TestPatterns(t *testing.T) {
	read := func(source, text string) (Report, error) {
		p, err := measure.ParsePattern(source)
		if err != nil {
			return Report{}, err
		}
		return outputOf([]measure.Pattern{p}, text)
	}
	for _, source := range []string{`t=took (\S+ \w+)`, `t=took (\S+) (\w+)`} {
		got, err := read(source, "it took \x1b[1m250 ms\x1b[0m, then took 2 s.\nit took for ever\n")
		expect(t, "format pattern\nt = [0.25 2] s, higher\n", got, err)
	}
	got, err := read(`t=x=(\d+)`, "t: 5 s\n"+strings.Repeat("y,", maxLine/2-2)+"x=123456\n")
	expect(t, "format lines\nt = [123456] , higher\n", got, err)

	for source, want := range map[string]string{
		`took (\d+)`: "has no name", `t=\d+`: "has no group", `t=(`: "missing closing", `t=(took)`: `matched "took", which is not a number`,
	} {
		_, err := read(source, "took 5\n")
		expectRefusal(t, err, want)
	}
}

func TestMerge(t *testing.T) {
	a := Report{Format: "lines", Measurements: []measure.Measurement{{Name: "t", Unit: "s", Worse: "higher", Values: append(make([]float64, 0, 2), 1)}}, Tests: []measure.Test{{Name: "x", Status: measure.Passed}, {Name: "y", Status: measure.Skipped}}}
	b := Report{Commit: "abc", Measurements: []measure.Measurement{{Name: "t", Unit: "s", Worse: "higher", Values: []float64{2}}}, Tests: []measure.Test{{Name: "x", Status: measure.Failed}, {Name: "y", Status: measure.Passed}}}
	got, err := Merge(a, b)
	expect(t, "format lines\ncommit abc\nt = [1 2] s, higher\nfailed x\npassed y\n", got, err)
	if a.Measurements[0].Values[:2][1] != 0 || a.Tests[0].Status != measure.Passed {
		t.Error("Merge changed its argument")
	}
	b.Measurements[0].Unit = "B"
	_, err = Merge(a, b)
	expectRefusal(t, err, "do not convert")
}
