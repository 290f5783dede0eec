package series_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
)

func TestPushesAreJudgedAsRuns(t *testing.T) {
	p := idle(t, nil)
	file := func(n int) string { return fmt.Sprintf("latency: %d s\nduration: %[1]d s", n) }
	p.push(p.commits[1], "run=a", file(1))
	p.push(p.commits[2], "run=a&outcome=failure", file(2))
	p.push(p.commits[3], "run=a&outcome=timeout", file(3))
	p.push(p.commits[4], "run=a", file(4))
	p.push(p.commits[4], "run=a&outcome=timeout", junit("", "TestA"))
	late := p.push(p.commits[4], "run=a&outcome=failure", "")
	p.push(p.commits[5], "run=a&outcome=infrastructure", file(5))
	p.push(p.commits[6], "run=a", junit("TestA", "TestA"))
	p.tend()
	p.wantValues("latency", 1, 2)
	p.wantValues("duration", 1)
	p.wantValues("TestA", 0, 1)
	p.wantValues("outcome", 0, 1, 1, 1, 1)
	p.wantValues("timeouts", 0, 0, 1, 1, 0)
	if late.Outcome != "timeout" || len(late.Notes) != 1 {
		t.Errorf("got %+v", late)
	}
}

func TestTimeoutsInARowAreARegression(t *testing.T) {
	for name, c := range map[string]struct {
		job           keys
		usual, atLast string
		want          int
	}{
		"of a metric":             {keys{"metric": "latency"}, "latency: 2 s", "latency: 1 s", 1},
		"of a rate":               {keys{"metric": "rate", "worse": "lower"}, "rate: 9", "", 1},
		"of everything":           {nil, "latency: 2 s", "latency: 1 s", 1},
		"of a test that hangs":    {keys{"test": "TestA"}, junit("", "TestA"), junit("", "TestB"), 1},
		"not of one that passed":  {keys{"test": "TestA"}, junit("", "TestA"), junit("", "TestA"), 0},
		"not if they are skipped": {keys{"on_timeout": "skip"}, "latency: 2 s", "latency: 9 s", 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := idle(t, c.job)
			p.nights(0, 42, func(int) string { return c.usual })
			for i := 45; i < 51; i++ {
				p.push(p.commits[i], "run=1&outcome=timeout", c.atLast)
			}
			p.tend()
			all := p.regressions()
			if len(all) != c.want || c.want > 0 && (all[0].Status != "confirmed" || all[0].Kind != "outcome" || all[0].Bad != p.commits[45]) {
				t.Errorf("got %+v", all)
			}
		})
	}
}

func TestTimeoutsAreBisected(t *testing.T) {
	p := start(t, servertest.Options{}, keys{
		"command": []string{"sh", "-c", `echo "latency: 2.0$((BISECTD_SEED % 10)) s"; test ! -e slow || exec sleep 60`},
		"metric":  "latency", "timeout": "1s", "auto_bisect": true,
	})
	p.nights(2, 44, latency)
	p.push(p.commits[46], "run=1&outcome=timeout", "latency: 1 s")
	p.found()
}

func TestCommitsThatCannotBeTestedAreAProblem(t *testing.T) {
	p := idle(t, nil)
	p.nights(0, 30, latency)
	for i, outcome := range []string{"infrastructure", "infrastructure", "infrastructure", "pass"} {
		p.push(p.commits[40+i], "outcome="+outcome, latency(i))
		p.tend()
		if problem := p.watch().Problem; strings.Contains(problem, "could not be tested") != (i == 2) {
			t.Errorf("after %d: %q", i+1, problem)
		}
	}
}

func TestTicksThatBeginToLoseAttemptsAreARegression(t *testing.T) {
	p := start(t, servertest.Options{}, keys{"command": []string{"sh", "-c", "test ! -e broken || exit 255"}, "retries": 0})
	const sound, broken = 12, 5
	for night := range sound + broken {
		p.repo.Commit("Night", map[bool]gittest.Files{true: {"broken": "yes"}}[night == sound])
		servertest.Eventually(t, "a new tick", func() bool {
			return servertest.Call[api.Task](p.Server, http.MethodPost, "/jobs/nightly/trigger", nil).Inquiry == nil
		})
		servertest.Eventually(t, "its result", func() bool { return p.watch().Results > night })
	}
	servertest.Eventually(t, "the regression", func() bool {
		return slices.ContainsFunc(p.regressions(), func(r api.Regression) bool { return r.Metric == "lost attempts" && r.Status == "confirmed" })
	})
}
