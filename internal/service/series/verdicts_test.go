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

// suiteBench prints three metrics and three tests. A file fx/NAME holds the percent by which a metric is
// slower, or breaks a test. It has no noise, which would fail these tests as often as the confidence allows.
const suiteBench = `for m in put get scan; do
  echo "$m: $((1000 + 10 * $(cat fx/$m 2>/dev/null || echo 0))) ms"
done
for t in TestA TestB TestC; do
  if test -e fx/$t; then v=fail; else v=pass; fi
  printf '{"Action":"%s","Package":"app","Test":"%s"}\n' $v $t
done`

// night is what CI reports: the metrics that are not about 1000, and as 1 the tests that fail.
type night map[string]int

// suite starts an idle project with 17 steady nights up to commit 48, and with some changes after that.
func suite(t *testing.T, job keys, changes map[int]gittest.Files) *project {
	p := &project{Server: servertest.Start(t, servertest.Options{Idle: true}), t: t, repo: gittest.New(t)}
	p.commits = p.repo.Line(70, func(i int) gittest.Files { return changes[i] })
	job["command"] = []string{"sh", "-c", suiteBench}
	p.save(job)
	for commit := 0; commit <= 48; commit += 3 {
		p.report(commit, nil)
	}
	return p
}

func (p *project) report(commit int, n night) {
	var metrics, tests strings.Builder
	for i, name := range []string{"put", "get", "scan", "only_in_ci"} {
		fmt.Fprintf(&metrics, "%s: %d ms\n", name, max(n[name], 1000)+(commit*commit/9*(i+3)+i*commit)%11*4-20)
	}
	for _, name := range []string{"TestA", "TestB", "TestC"} {
		fmt.Fprintf(&tests, `{"Action":%q,"Package":"app","Test":%q}`+"\n", []string{"pass", "fail"}[n[name]], name)
	}
	p.push(p.commits[commit], fmt.Sprint("run=", commit), metrics.String())
	p.push(p.commits[commit], fmt.Sprint("run=", commit), tests.String())
}

// wantInTheEnd runs all that is ordered, and then nothing more. It checks the regressions that
// are not refuted. Each is written as its series, and then its culprits with their metrics.
func (p *project) wantInTheEnd(want ...string) {
	p.t.Helper()
	defer servertest.Start(p.t, servertest.Options{DatabaseURL: p.DatabaseURL}).Stop()
	servertest.Eventually(p.t, "the end of all work", func() bool {
		w, err := p.Instance.Store.WatchOf(p.t.Context(), "nightly")
		if err != nil {
			p.t.Fatal(err)
		}
		tasks, _ := p.Instance.Store.UnsettledTasks(p.t.Context(), w.ID)
		again, _ := p.Instance.Store.WatchOf(p.t.Context(), "nightly")
		return !w.ReviewDue && len(tasks) == 0 && again.Version == w.Version
	})
	var got []string
	for _, r := range p.regressions() {
		if r.Status == "refuted" {
			continue
		}
		var series, culprits []string
		for _, shift := range append(r.Others, r.Shift) {
			series = append(series, strings.TrimPrefix(shift.Metric, "app."))
		}
		for _, c := range r.Culprits {
			words := []string{fmt.Sprint(slices.Index(p.commits, c.Commit))}
			for _, metric := range c.Metrics {
				words = append(words, metric.Name)
			}
			culprits = append(culprits, sorted(words, " "))
		}
		got = append(got, fmt.Sprintf("%s %s: %s", r.Status, sorted(series, " "), sorted(culprits, ", ")))
	}
	if sorted(got, "; ") != sorted(want, "; ") {
		p.t.Errorf("got %q, want %q, of %+v", got, want, p.regressions())
	}
}

func sorted(words []string, between string) string {
	return strings.Join(slices.Sorted(slices.Values(words)), between)
}

func TestEachSeriesEndsUnderItsCulpritOrLeaves(t *testing.T) {
	type changes = map[int]gittest.Files
	for name, c := range map[string]struct {
		changes changes
		night   night
		want    []string
	}{
		"a spike beside a step": {
			changes{52: {"fx/scan": "30"}}, night{"put": 1380, "scan": 1300},
			[]string{"confirmed scan: 52 scan"},
		},
		"a spike far above the step": {
			changes{52: {"fx/put": "20"}}, night{"put": 1200, "scan": 9000},
			[]string{"confirmed put: 52 put"},
		},
		"a chance failure beside a step": {
			changes{52: {"fx/put": "30"}}, night{"put": 1300, "TestA": 1},
			[]string{"confirmed put: 52 put"},
		},
		"a chance failure beside a broken test": {
			changes{52: {"fx/TestB": "x"}}, night{"TestA": 1, "TestB": 1},
			[]string{"confirmed TestB: 52"},
		},
		"a broken test and a step": {
			changes{52: {"fx/TestA": "x"}, 57: {"fx/put": "30"}}, night{"put": 1300, "TestA": 1},
			[]string{"confirmed TestA: 52", "confirmed put: 57 put"},
		},
		"three tests and two culprits": {
			changes{52: {"fx/TestA": "x", "fx/TestC": "x"}, 57: {"fx/TestB": "x"}}, night{"TestA": 1, "TestB": 1, "TestC": 1},
			[]string{"confirmed TestA TestC: 52", "confirmed TestB: 57"},
		},
		"steps that their series do not show yet": {
			changes{52: {"fx/put": "30"}, 57: {"fx/get": "10", "fx/scan": "10"}}, night{"put": 1300, "get": 1010, "scan": 1010},
			[]string{"confirmed put: 52 put, 57 get scan"},
		},
		"a metric that only CI reports": {
			changes{52: {"fx/put": "30"}}, night{"put": 1300, "only_in_ci": 1550},
			[]string{"confirmed put: 52 put", "suspect only_in_ci: "},
		},
		"nothing but chance": {nil, night{"put": 1300, "scan": 1550, "TestA": 1, "TestB": 1}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := suite(t, keys{"auto_bisect": true}, c.changes)
			p.report(60, c.night)
			p.wantInTheEnd(c.want...)
		})
	}
}

func TestSeriesThatShowAfterTheBisection(t *testing.T) {
	p := suite(t, keys{"auto_bisect": true}, map[int]gittest.Files{52: {"fx/put": "30"}, 55: {"fx/get": "6"}, 57: {"fx/TestA": "x"}})
	p.push(p.commits[60], "run=first", "put: 1300 ms\nget: 1040 ms")
	p.wantInTheEnd("confirmed put: 52 put, 55 get")
	for commit := 60; commit < 67; commit++ {
		p.report(commit, night{"put": 1300, "get": 1060, "TestA": 1})
	}
	p.wantInTheEnd("confirmed get put: 52 put, 55 get", "confirmed TestA: 57")
}

func TestAPersonsBisectionJudgesBystandersToo(t *testing.T) {
	p := suite(t, keys{}, map[int]gittest.Files{52: {"fx/put": "30"}, 57: {"fx/get": "10"}})
	p.report(60, night{"put": 1300, "get": 1010})
	p.tend()
	servertest.Call[api.Regression](p.Server, http.MethodPost, fmt.Sprintf("/regressions/%d/bisect", p.regressions()[0].ID), nil)
	p.wantInTheEnd("confirmed put: 52 put, 57 get")
}
