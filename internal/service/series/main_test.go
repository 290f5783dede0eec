package series_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/render"
	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type keys = servertest.Keys

// culprit is the index of the commit from which the bench is slow and TestLogin fails.
const culprit = 45

// bench prints a latency of about 2 s or 3 s, and two tests.
const bench = `if test -e slow; then s=3 v=fail; else s=2 v=pass; fi
echo "latency: $s.0$((BISECTD_SEED % 10)) s"
printf '{"Action":"%s","Package":"app","Test":"%s"}\n' $v TestLogin pass TestLogout`

// project is the job "nightly" on a server, with a repository of 70 commits.
type project struct {
	*servertest.Server
	t       testing.TB
	repo    *gittest.Repo
	commits []string
}

// idle starts a project whose server does nothing by itself; tend stands in for its loop.
func idle(t testing.TB, job keys) *project { return start(t, servertest.Options{Idle: true}, job) }

func start(t testing.TB, options servertest.Options, job keys) *project {
	p := &project{Server: servertest.Start(t, options), t: t, repo: gittest.New(t)}
	p.commits = p.repo.Line(70, func(i int) gittest.Files {
		return map[int]gittest.Files{culprit: {"slow": "yes\n"}}[i]
	})
	p.save(job)
	return p
}

func (p *project) save(job keys) {
	spec := keys{"repo": p.repo.Dir, "command": []string{"sh", "-c", bench}}
	for name, value := range job {
		spec[name] = value
	}
	servertest.Call[api.Job](p.Server, http.MethodPut, "/jobs/nightly", spec)
}

func (p *project) tend() {
	p.t.Helper()
	// The second round starts what the first has ordered.
	for range 2 {
		if err := p.Instance.Series.Tend(p.t.Context(), "nightly"); err != nil {
			p.t.Fatal(err)
		}
	}
}

func get[T any](p *project, path string) T {
	p.t.Helper()
	return servertest.Call[T](p.Server, http.MethodGet, path, nil)
}

func (p *project) push(commit, query, file string) api.Receipt {
	p.t.Helper()
	return servertest.Call[api.Receipt](p.Server, http.MethodPost, "/jobs/nightly/results?commit="+commit+"&"+query, file)
}

// nights pushes what file gives for every third commit, from first to last.
func (p *project) nights(first, last int, file func(commit int) string) {
	for i := first; i <= last; i += 3 {
		p.push(p.commits[i], fmt.Sprint("run=", i), file(i))
	}
}

func latency(commit int) string {
	level := 2
	if commit >= culprit {
		level = 3
	}
	return fmt.Sprintf("latency: %d.0%d s\n", level, commit*7%10)
}

func (p *project) regressions() []api.Regression {
	return get[api.Page[api.Regression]](p, "/regressions?job=nightly").Items
}

func (p *project) watch() api.Watch { return get[api.Watch](p, "/jobs/nightly/watch") }

func (p *project) series(name string) api.SeriesDetail {
	p.t.Helper()
	all := get[api.Page[api.Series]](p, "/jobs/nightly/series").Items
	at := slices.IndexFunc(all, func(s api.Series) bool { return s.Name+render.OnVariant(s.Variant) == name })
	if at < 0 {
		p.t.Fatalf("no series %s among %v", name, all)
	}
	return get[api.SeriesDetail](p, fmt.Sprint("/jobs/nightly/series/", all[at].ID))
}

func (p *project) wantValues(name string, want ...float64) {
	p.t.Helper()
	var got []float64
	for _, point := range p.series(name).Points {
		got = append(got, point.Value)
	}
	if !slices.Equal(got, want) {
		p.t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func (p *project) wantRefusal(path, body string, says string) {
	p.t.Helper()
	reply := p.Send(servertest.AdminToken, http.MethodPost, "/api/v1"+path, body)
	if reply.Status/100 != 4 || !strings.Contains(reply.Body, says) {
		p.t.Errorf("%s: got %d %s, want a refusal that says %q", path, reply.Status, reply.Body, says)
	}
}

func (p *project) sql(statement string) {
	p.t.Helper()
	conn, err := pgx.Connect(p.t.Context(), p.DatabaseURL)
	if err == nil {
		defer conn.Close(p.t.Context())
		_, err = conn.Exec(p.t.Context(), statement)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}
