package markdown

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/job"
)

func TestUsersTextStaysText(t *testing.T) {
	for given, want := range map[string]string{
		"Cache the index (2x)":          "Cache the index (2x)",
		"2.64 s":                        "2.64 s",
		"*a* _b_ `c` ~d~ $e$ a|b \\":    "\\*a\\* \\_b\\_ \\`c\\` \\~&#8203;d\\~ \\$&#8203;e\\$ a\\|b \\\\",
		"<img src=x> &amp;":             "&lt;img src=x&gt; &amp;&#8203;amp;",
		"GH-1 JIRA-2 %3 &4 by 5%.":      "GH-&#8203;1 JIRA-&#8203;2 %&#8203;3 &amp;&#8203;4 by 5%.",
		"![x](https://example.com)":     "!&#8203;\\[x\\](https:&#8203;//example.com)",
		"ask @octo/team, fixes #12":     "ask @&#8203;octo/team, fixes \\#&#8203;12",
		"one\n\n# two\x1b[31m":          "one \\#&#8203; two",
		"- item":                        "\\- item",
		"1. item":                       "1\\. item",
		"/close":                        "\\/close",
		"see www.example.com\u202e now": "see www&#8203;.example.com now",
	} {
		if got := text(given); got != want {
			t.Errorf("text(%q) = %q, want %q", given, got, want)
		}
	}
	if got := link("x", "javascript:alert(1)") + " " + link("y", "https://example.com/a)b"); got != "x [y](https://example.com/a%29b)" {
		t.Errorf("the links are %s", got)
	}
	var d document
	if d.code("text", "a\n````\n@octo"); d.String() != "\n`````text\na\n````\n@octo\n`````\n" {
		t.Errorf("a log closes its own block:\n%s", d.String())
	}
}

func bisection() *api.Bisection {
	return &api.Bisection{Inquiry: api.Inquiry{ID: 3, Kind: "bisection", State: "running", Spec: job.Default()}, Good: "aaaaaaaa", Bad: "bbbbbbbb"}
}

func TestShellReadsTheCommandBackAsItWasGiven(t *testing.T) {
	b := bisection()
	spec := &b.Spec
	spec.Repo, spec.Command = "/srv/my repo", []string{"sh", "-c", `echo "$HOME" 'it''s' $(date) *`, "", "two\nlines"}
	spec.Env, spec.Build, spec.MinEffect.Size, spec.FirstParent = []string{"A=b c", "API_TOKEN=" + job.Masked}, "make && make `x`", 0.05, true
	spec.Retries, spec.RepoToken = 0, "TOKEN"
	line, withoutFlag := command(api.Result{Bisection: b})
	out, err := exec.Command("bash", "-c", `bisectd() { printf '%s\0' "$@"; }; `+line).Output()
	want := append([]string{
		"run", "--good", "aaaaaaaa", "--bad", "bbbbbbbb", "--repo", spec.Repo, "--build", spec.Build, "--env", "A=b c", "--env", "API_TOKEN",
		"--retries", "0", "--min-effect", "0.05", "--first-parent", "--",
	}, spec.Command...)
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s\ngives %q, %v\nwant  %q", line, got, err, want)
	}
	if !slices.Equal(withoutFlag, []string{"repo_token"}) {
		t.Errorf("no flag gives %q", withoutFlag)
	}
}

func TestUnfinishedSearchNamesNobody(t *testing.T) {
	b := bisection()
	b.Range = &api.Range{First: api.Commit{Commit: "cccccccc"}, Last: api.Commit{Commit: "dddddddd"}, Commits: 12}
	b.Leader, b.Waiting = &api.Leader{Commit: b.Range.Last, Probability: 0.6}, "the setup keeps failing"
	report := Report{Result: api.Result{Bisection: b}}.Markdown()
	for _, want := range []string{"## Bisection 3: running", "- Size: 12 commits", "not yet named: `ddddddd`", "the setup keeps failing"} {
		if !strings.Contains(report, want) || strings.Contains(report, "Culprit") {
			t.Errorf("the report lacks %q, or names a culprit:\n%s", want, report)
		}
	}
}

func TestLongSearchFitsInAComment(t *testing.T) {
	const commentLength = 65_536
	b, long := bisection(), strings.Repeat("word ", 20_000)
	b.Metric, b.Forge = &api.Metric{Name: "latency", Unit: "s"}, "https://forge.example.com/organization/project"
	f := Report{Result: api.Result{Bisection: b}, PublicURL: "https://bisectd.example.com"}
	for i := range 500 {
		commit := api.Commit{Commit: fmt.Sprintf("%03d%037d", i, 0), About: api.About{Subject: long[:300]}}
		b.Commits = append(b.Commits, api.TestedCommit{Commit: commit, Runs: 1 + i/499, Values: make([]float64, 100)})
		f.Acts = append(f.Acts, api.Act{By: "ci", Summary: "added a note", Reason: long})
	}
	log := tail(api.Log{Chunks: []api.LogChunk{{Text: long}, {Stream: "stderr", Text: "the end\n"}}})
	f.Examples = []Example{{Side: "good", Log: api.Log{Chunks: []api.LogChunk{{Text: log}}}}, {Side: "bad", Log: api.Log{Chunks: []api.LogChunk{{Text: log}}}}}
	report := f.Markdown()
	if len(report) > commentLength || !strings.Contains(report, "`4990000`") || !strings.Contains(report, "420 commits with fewer runs") || !strings.Contains(report, "word \nthe end\n") {
		t.Errorf("the report has %d bytes, or lacks the commit with the most runs, or the end of a log", len(report))
	}
}

func TestAReportHoldsNothingOfItsMachine(t *testing.T) {
	b := bisection()
	b.State, b.Repo, b.Forge = "found", "/home/kim/src/app", "https://git.example.com/home/kim"
	b.Spec.Repo, b.Spec.Command, b.Spec.PostToken, b.Spec.DeployKey = b.Repo, []string{"/home/kim/bin/check", "/home/kim/src/app/data"}, "TOKEN", "/etc/key"
	b.Notes = []string{"2 runs failed in another way; see `bisectd logs 4`."}
	b.Culprits = []api.Culprit{{Commit: new("cccccccc"), About: api.About{Subject: "Undo 3f2a91c0", PullRequest: new(7), PullRequestURL: b.Forge + "/pull/7"}, GoodRun: new(int64(1)), BadRun: new(int64(2))}}
	log := api.Log{Chunks: []api.LogChunk{{Text: "/home/kim/data/local/checkouts/ab-0/files/a.go:3: in /home/kim/data/x\n/close\n"}}}
	report := Report{Result: api.Result{Bisection: b}, Examples: []Example{{Log: log}}, DataDir: "/home/kim/data", Home: "/home/kim"}.Markdown()
	for _, want := range []string{b.Forge + "/commit/cccccccc)", "[PR 7](" + b.Forge + "/pull/7)", "\n./a.go:3: in DATA_DIR/x\n /close", "-- ~/bin/check ./data", "see the log of run 4", "in a clone"} {
		if !strings.Contains(report, want) {
			t.Errorf("no %q in\n%s", want, report)
		}
	}
	for _, local := range []string{"/home/kim", "/etc/key", "bisectd logs", "bisectd show", "TOKEN", "--repo", "3f2a91c"} {
		if strings.Contains(strings.ReplaceAll(report, b.Forge, ""), local) {
			t.Errorf("%q is in\n%s", local, report)
		}
	}
}

func TestAReportsCommandForTheServerJudgesTheSame(t *testing.T) {
	b := bisection()
	b.Job, b.Spec.Metric, b.Spec.Command = new("nightly"), job.Metrics{"zlib/inflate"}, []string{"./bench.sh"}
	report := Report{Result: api.Result{Bisection: b}, PublicURL: "https://bisectd.example.com"}.Markdown()
	if want := "--job nightly" + continued + "--metric zlib/inflate\n"; !strings.Contains(report, want) {
		t.Errorf("no %q in\n%s", want, report)
	}
}

func TestACommentOpensWithItsTest(t *testing.T) {
	b := bisection()
	b.Spec.Test = "TestLease"
	comment := Report{Result: api.Result{Bisection: b}}.Comment([]api.Culprit{{Commit: new("cccccccc")}}, "kim")
	if opening, _, _ := strings.Cut(comment, "\n"); !strings.Contains(opening, "TestLease") {
		t.Errorf("it opens with %q", opening)
	}
}
