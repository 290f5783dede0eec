package series_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/job/ci"
)

func (p *project) leg(commit int, variant string, seconds float64) api.Receipt {
	p.t.Helper()
	return p.push(p.commits[commit], fmt.Sprintf("run=%d&variant=%s", commit, url.QueryEscape(variant)), fmt.Sprintf("latency: %g s", seconds))
}

func TestOneLegKeepsItsSeries(t *testing.T) {
	p := idle(t, nil)
	p.leg(1, "", 1)
	p.push(p.commits[1], "run=again&variant=a", "latency: 2 s")
	p.leg(2, "a", 3)
	p.leg(3, "a", 4)
	p.leg(4, "a", 99)
	p.push(p.commits[4], "run=4&outcome=timeout", "")
	p.tend()
	p.wantValues("latency", 1, 2, 3, 4)

	p.leg(5, "b", 50)
	p.leg(5, "a", 5)
	p.wantValues("latency on a", 1, 2, 3, 4, 5)
	p.wantValues("latency on b", 50)
}

func TestAMatrixStartsNewSeries(t *testing.T) {
	for _, second := range []string{"b", ""} {
		p := idle(t, keys{"metric": "lat"})
		p.nights(0, 42, latency)
		p.leg(43, "a", 4)
		p.tend()
		p.leg(43, second, 2)
		for commit := 44; commit < 50; commit++ {
			p.leg(commit, "a", 4)
			p.leg(commit, second, 2)
		}
		p.tend()
		p.wantValues("latency on a", 4, 4, 4, 4, 4, 4, 4)
		if all := p.regressions(); len(all) != 1 || all[0].Status != "dismissed" || p.watch().Problem != "" {
			t.Errorf("got %+v and %+v", all, p.watch())
		}
		if old, want := p.series("latency").Points, map[string]int{"b": 15, "": 22}[second]; len(old) != want {
			t.Errorf("got %+v", old)
		}
	}
}

func TestOnlyARecheckOnItsOwnVariantRefutes(t *testing.T) {
	for slower, want := range map[string]string{ci.ThisPlatform(): "refuted", "other": "confirmed"} {
		p := idle(t, keys{"auto_bisect": true})
		for commit := range 30 {
			for _, variant := range []string{ci.ThisPlatform(), "other"} {
				seconds := 2 + float64(commit*7%10)/100
				if variant == slower && commit >= 22 {
					seconds *= 1.5
				}
				p.leg(commit, variant, seconds)
			}
		}
		servertest.Start(t, servertest.Options{DatabaseURL: p.DatabaseURL})
		var all []api.Regression
		servertest.Eventually(t, "the recheck", func() bool {
			all = p.regressions()
			return len(all) > 0 && all[0].Status != "suspect"
		})
		if r := all[0]; len(all) != 1 || r.Status != want || r.Variant != slower || len(r.Tasks) != 1 || strings.Contains(r.Reason, "does not refute") != (slower == "other") {
			t.Errorf("got %+v", all)
		}
	}
}

func TestLegsThatNothingTellsApart(t *testing.T) {
	p := idle(t, nil)
	for _, c := range []struct {
		query, file string
		warns       bool
	}{
		{"run=1&variant=a", "latency: 1 s", false},
		{"run=1&variant=a", "latency: 1 s", false},
		{"run=1&variant=a", "heap: 1 MB", false},
		{"run=1&variant=b", "latency: 2 s", false},
		{"run=1&variant=a", "latency: 3 s", true},
		{"run=2&variant=c&ci_job=gcc", "latency: 4 s", false},
		{"run=3&variant=c&ci_job=gcc", "latency: 5 s", false},
		{"run=4&variant=c&ci_job=clang", "latency: 6 s", true},
	} {
		if got := p.push(p.commits[1], c.query, c.file).Warning; strings.Contains(got, "--variant") != c.warns {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	p.wantRefusal("/jobs/nightly/results?variant=a%0Ab&commit="+p.commits[1], "latency: 1 s", "one line")
}

func TestHistoryOfAVariant(t *testing.T) {
	p := idle(t, nil)
	for variant, value := range map[string]int{"a": 1, "b": 2} {
		servertest.Call[api.Imported](p.Server, http.MethodPost, "/jobs/nightly/history?variant="+variant, fmt.Sprintf("commit,latency (s)\n%s,%d\n", p.commits[1], value))
	}
	p.leg(2, "b", 3)
	p.wantValues("latency on a", 1)
	p.wantValues("latency on b", 2, 3)
}

func TestAFileOfAnotherCommitIsRefused(t *testing.T) {
	p := idle(t, nil)
	file := fmt.Sprintf(`{"timestamp": 1, "passed": true, "result": "SUCCESS", "repo-commit": %q}`, p.commits[1])
	p.wantRefusal("/jobs/nightly/results?commit="+p.commits[2], file, p.commits[1][:12])
	p.push(p.commits[1][:8], "", file)
}
