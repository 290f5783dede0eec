package terminal

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/job"
	"bisectd/internal/runner/outcome"
)

func narrowed() api.Result {
	suspect := api.Commit{Commit: "3f2a91c000", About: api.About{Subject: "\x1b[2J監視を速くする " + strings.Repeat("long ", 40)}}
	started := time.Unix(100, 0)
	return api.Result{Bisection: &api.Bisection{
		Inquiry: api.Inquiry{
			ID: 7, State: "running", Reason: "Halving.", InFlight: []api.Run{{Commit: suspect.Commit, Phase: "build", StartedAt: &started}},
			Forecast: &api.Forecast{Forecast: bisect.Forecast{Runs: 8, Low: 4, High: 15}, Seconds: new(7200.0)},
		},
		RangeCommits: 100, Leader: &api.Leader{Commit: suspect, Probability: 0.649}, Range: &api.Range{First: suspect, Last: suspect, Commits: 25},
		Stages: []api.Stage{{
			Span: bisect.Span{Last: 100}, Range: bisect.Span{First: 51, Last: 75}, Points: []api.StagePoint{{At: 60, InFlight: 1}},
			Gaps: []bisect.Gap{{Span: bisect.Span{First: 1, Last: 50}, Probability: 0.01}, {Span: bisect.Span{First: 51, Last: 75}, Probability: 0.98}, {Span: bisect.Span{First: 76, Last: 100}}},
		}},
	}}
}

func TestTheStripShowsWhereTheRangeLies(t *testing.T) {
	line, pointers := Screen{}.strip(narrowed().Bisection.Stages[0], 20)
	if strings.ReplaceAll(line, "▇", "█") != "──────────█████─────" || pointers != "           ▲" {
		t.Errorf("got\n%s\n%s", line, pointers)
	}
}

func TestThePanelFitsAndIsDrawnAgainInPlace(t *testing.T) {
	var out strings.Builder
	progress := Progress{Screen: Screen{Out: &out, Live: true, Colour: true, Width: func() int { return 60 }, Height: func() int { return 24 }}}
	show(t, &progress, narrowed(), nil, time.Unix(165, 0))
	out.Reset()
	show(t, &progress, narrowed(), nil, time.Unix(165, 0))

	panel, erased := strings.CutPrefix(out.String(), "\r"+ansi.CursorUp(strings.Count(out.String(), "\n"))+ansi.EraseScreenBelow)
	if !erased || strings.Contains(panel, "\x1b[2J") {
		t.Errorf("drew %q", out.String())
	}
	for line := range strings.Lines(panel) {
		if ansi.StringWidth(line) >= 60 {
			t.Errorf("%q would wrap", line)
		}
	}
	for _, want := range []string{"3f2a91c  64%  監視", "build, 1m5s", "about 8 runs (4 to 15), 2.0 h"} {
		if !strings.Contains(ansi.Strip(panel), want) {
			t.Errorf("no %q in\n%s", want, panel)
		}
	}
}

func TestALogGetsOnePlainLineForEachRun(t *testing.T) {
	var out strings.Builder
	progress := Progress{Screen: Screen{Out: &out}}
	show(t, &progress, narrowed(), []api.Run{{ID: 1, Outcome: outcome.Pass, Subject: "a\nb\x1b[0m"}, {ID: 2, Outcome: outcome.Timeout}}, time.Now())
	show(t, &progress, narrowed(), nil, time.Now())
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(lines) != 3 || strings.Contains(out.String(), "\x1b") || !strings.HasSuffix(lines[2], "[3f2a91c leads at 64%]") {
		t.Errorf("wrote\n%s", out.String())
	}
}

func TestARangeIsShownUntilASuspectLeadsClearly(t *testing.T) {
	for probability, want := range map[float64]bool{0.3: true, 0.95: false} {
		for _, live := range []bool{false, true} {
			var out strings.Builder
			result := narrowed()
			result.Bisection.Leader.Probability = probability
			screen := Screen{Out: &out, Live: live, Width: func() int { return 100 }, Height: func() int { return 24 }}
			show(t, &Progress{Screen: screen}, result, []api.Run{{ID: 1}}, time.Now())
			if shown := strings.Contains(out.String(), "[25 suspects left]") || strings.Contains(out.String(), "25 commits"); shown != want {
				t.Errorf("with a leader at %v, wrote\n%s", probability, out.String())
			}
		}
	}
}

func TestAStageIsAnnouncedBeforeItsRuns(t *testing.T) {
	result := narrowed()
	result.Bisection.Stages = []api.Stage{
		{Title: "Search", Points: []api.StagePoint{{Runs: []int64{1}}}},
		{Title: "Revert it", Points: []api.StagePoint{{Runs: []int64{1}}, {Runs: []int64{2}}}},
	}
	var out strings.Builder
	show(t, &Progress{Screen: Screen{Out: &out}}, result, []api.Run{{ID: 1}, {ID: 2}}, time.Now())
	if lines := strings.Split(strings.TrimSpace(out.String()), "\n"); len(lines) != 4 || lines[2] != "Revert it" {
		t.Errorf("wrote\n%s", out.String())
	}
}

func TestThePanelIsErasedFromASmallScreen(t *testing.T) {
	var out strings.Builder
	width := 100
	progress := Progress{Screen: Screen{Out: &out, Live: true, Width: func() int { return width }, Height: func() int { return 4 }}}
	show(t, &progress, narrowed(), nil, time.Now())
	out.Reset()
	// Three lines fit: an empty one, and the two of the strip, which now wrap.
	width = 50
	progress.Close()
	if want := "\r" + ansi.CursorUp(5) + ansi.EraseScreenBelow; out.String() != want {
		t.Errorf("wrote %q, want %q", out.String(), want)
	}
}

func TestAFieldBreaksBetweenWords(t *testing.T) {
	var out strings.Builder
	Screen{Out: &out, Live: true, Width: func() int { return 30 }}.field("check", "reverting it takes its effect away")
	if want := "  check        reverting it\n               takes its\n               effect away\n"; out.String() != want {
		t.Errorf("wrote\n%s", out.String())
	}
}

func show(t *testing.T, progress *Progress, result api.Result, finished []api.Run, now time.Time) {
	t.Helper()
	if err := progress.Show(result, finished, now); err != nil {
		t.Fatal(err)
	}
}

func TestRepeatsAreFoldedAndNewsIsNot(t *testing.T) {
	var out strings.Builder
	progress, result, now := Progress{Screen: Screen{Out: &out}}, narrowed(), time.Now()
	for id := range int64(207) {
		run := api.Run{ID: id + 1, Commit: "3f2a91c", Outcome: outcome.Pass, Seconds: 1}
		switch run.ID {
		case 1:
			run.Seconds, run.BuildSeconds = 13, 12
		case 207:
			run.Outcome = outcome.Failure
		}
		show(t, &progress, result, []api.Run{run}, now)
	}
	want := `(?m)\Abuild +3f2a91c +12 s\nrun 1 +3f2a91c +pass +good +1\.0 s .*\n(run .*\n){2}203 more runs: 203 passed at 3f2a91c\nrun 207 +3f2a91c +failure +bad .*\n\z`
	if _, lines, _ := strings.Cut(out.String(), "\n"); !regexp.MustCompile(want).MatchString(lines) {
		t.Errorf("wrote\n%s", out.String())
	}
	// A slow run is never held back for long.
	out.Reset()
	show(t, &progress, result, []api.Run{{ID: 208, Commit: "3f2a91c", Outcome: outcome.Pass}}, now.Add(time.Hour))
	if !strings.HasPrefix(out.String(), "run 208") {
		t.Errorf("wrote %q", out.String())
	}
}

func TestEveryEndingGivesANextStep(t *testing.T) {
	ended := api.Inquiry{ID: 7, FinishedAt: new(time.Now()), Spec: job.Default()}
	for _, qualifier := range []api.Qualifier{"", api.Gradual, api.OrderDependent, api.AlwaysFails, api.NotReproduced, api.ExitCodeOnly} {
		for _, state := range []string{"failed", "canceled", "found", "no_regression", "inconclusive", "worse", "better", "same"} {
			ended.State, ended.Qualifier = state, qualifier
			if nextStep(api.Result{Bisection: &api.Bisection{Inquiry: ended}}) == "" || nextStep(api.Result{Comparison: &api.Comparison{Inquiry: ended}}) == "" {
				t.Errorf("%s %s has none", state, qualifier)
			}
		}
	}
	ended.State, ended.Qualifier, ended.Runs, ended.ActiveSeconds, ended.Spec.MaxTime = "inconclusive", "", 1000, 3601, job.Duration(time.Hour)
	if got := nextStep(api.Result{Bisection: &api.Bisection{Inquiry: ended}}); !strings.HasPrefix(got, "`bisectd budget 7 --max-runs 2000 --max-time 2h2m") {
		t.Error(got)
	}
}

func TestAListFitsAHundredColumns(t *testing.T) {
	var out strings.Builder
	result, long := narrowed(), strings.Repeat("長い", 90)
	result.Bisection.Job, result.Bisection.State, result.Bisection.Answer = &long, "no_regression", long
	Screen{Out: &out}.Results([]api.Result{result})
	for line := range strings.Lines(out.String()) {
		if ansi.StringWidth(line) > 100 {
			t.Errorf("%q is too wide", line)
		}
	}
}

func TestTheBoundaryShowsAmongFlakyCommits(t *testing.T) {
	var out strings.Builder
	b := api.Bisection{Inquiry: api.Inquiry{Spec: job.Default()}, Culprits: []api.Culprit{{Suspects: []string{"bbbbbbb"}}}}
	for hash, bad := range map[string]float64{"aaaaaaa": 0.01, "bbbbbbb": 0.98, "ccccccc": 1} {
		b.Commits = append(b.Commits, api.TestedCommit{Commit: api.Commit{Commit: hash}, Verdict: bisect.Flaky, PBad: bad})
	}
	Screen{Out: &out}.Evidence(b)
	for _, want := range []string{"\n  aaaaaaa  good, flaky", "\n> bbbbbbb  bad, flaky", "\n  ccccccc  bad, flaky"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, out.String())
		}
	}
}
