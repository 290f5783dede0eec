package render

import (
	"strings"
	"testing"

	"bisectd/internal/api"
)

func TestACreepIsASlopeWithItsTotal(t *testing.T) {
	b := api.Bisection{Inquiry: api.Inquiry{State: "inconclusive", Qualifier: api.Gradual, Metric: &api.Metric{Name: "latency", Unit: "s"}}, Ends: &api.Ends{}}
	b.Creep = &api.Creep{
		Range:  api.Range{First: api.Commit{Commit: "aaaaaaa"}, Last: api.Commit{Commit: "bbbbbbb"}, Commits: 70},
		Effect: api.Effect{Before: 2, After: 4, Size: new(1.0)},
		Levels: []api.CreepLevel{{At: 0, Level: 2}, {At: 70, Level: 2}, {At: 140, Level: 4}},
	}
	for got, want := range map[string]string{
		Answer(api.Result{Bisection: &b}): "latency went from 2 s to 4 s (+100%) in the 70 commits from aaaaaaa to bbbbbbb",
		CreepNote(b):                      "+1% for each commit",
		Slope(b):                          "2 s " + strings.Repeat("▁", 17) + "▂▂▃▃▃▄▄▅▅▆▆▇▇██ 4 s",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}

func TestFurtherMetricsThatCreepAreNamedUpToAFew(t *testing.T) {
	var b api.Bisection
	for _, name := range strings.Fields("lex scan emit link load save sort") {
		b.Unplaced = append(b.Unplaced, api.Unplaced{MetricChange: api.MetricChange{Metric: api.Metric{Name: name, Unit: "s"}, Effect: api.Effect{Before: 2, After: 3, Size: new(0.5)}}})
	}
	if got := UnplacedNote(b); !strings.Contains(got, "lex went from 2 s to 3 s (+50%); scan") || !strings.HasSuffix(got, "; 2 more metrics changed.") {
		t.Errorf("got %q", got)
	}
}

func TestANoisierEndIsNotClearedWithoutAWord(t *testing.T) {
	b := api.Bisection{Inquiry: api.Inquiry{State: "no_regression", Qualifier: api.Noisier, Metric: &api.Metric{Name: "latency", Unit: "s"}}}
	b.Scatter = &api.Scatter{Before: 0.01, After: 0.4, SecondMode: true}
	if got := Answer(api.Result{Bisection: &b}); !strings.Contains(got, "fall in two groups: their standard deviation went from 10 ms to 400 ms") {
		t.Errorf("got %q", got)
	}
}
