package web

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/jackc/pgx/v5"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/plain"
)

// importYear gives a job 365 nights that end ten days ago, at every second commit, with dates but no times. Beside 60
// steady metrics, zlib_inflate rises by 20% on night 300, heap creeps, render improves and gc_pause stops.
func importYear(s *servertest.Server, job string, commits []string) (dayOf func(night int) time.Time) {
	dayOf = func(night int) time.Time { return time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, night-374) }
	r := rand.New(rand.NewPCG(1, 2))
	var table strings.Builder
	table.WriteString("commit,date,zlib_inflate (ms),heap (MB),render (ms),gc_pause (ms)")
	for i := range 60 {
		fmt.Fprintf(&table, ",bench_%02d (ms)", i)
	}
	for night := range 365 {
		from := func(first int, factor float64) float64 {
			return map[bool]float64{false: 1, true: factor}[night >= first]
		}
		fmt.Fprintf(&table, "\n%s,%s", commits[2*night], dayOf(night).Format(time.DateOnly))
		for _, level := range append([]float64{from(300, 1.2), 1 + 0.15*float64(night)/365, from(200, 0.7), from(340, math.NaN())}, slices.Repeat([]float64{1}, 60)...) {
			fmt.Fprintf(&table, ",%.2f", level*(100+2*r.NormFloat64()))
		}
	}
	servertest.Call[api.Imported](s, http.MethodPost, "/jobs/"+job+"/history", table.String())
	return dayOf
}

// pushTests gives a job a JUnit file and an outcome at each commit. TestUpload flips most, and TestSchema is broken for long.
func pushTests(s *servertest.Server, job string, commits []string) {
	for i, commit := range commits {
		file, outcome := "<testsuite>", "pass"
		for name, fails := range map[string]bool{"TestUpload": i%5 == 2, "TestRetry": i%12 == 4, "TestSchema": i >= 12, "TestLogin": false} {
			file += fmt.Sprintf(`<testcase name=%q time="0.25">`, name)
			if fails {
				file, outcome = file+"<failure/>", "failure"
			}
			file += "</testcase>"
		}
		servertest.Call[api.Receipt](s, http.MethodPost, fmt.Sprintf("/jobs/%s/results?commit=%s&run=%d&outcome=%s", job, commit, i, outcome), file+"</testsuite>")
	}
}

// rowsAre waits until the table of series holds these names, in this order.
func (b *tab) rowsAre(names ...string) {
	b.t.Helper()
	b.waitFor(`[...document.querySelectorAll("#tables .name > a")].map((a) => a.textContent).join() === %q`, strings.Join(names, ","))
}

func TestBrowserLeadsWithWhatChanged(t *testing.T) {
	s, repo := start(t, servertest.Options{}), gittest.New(t)
	commits := repo.Line(730, nil)
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/nightly", servertest.Keys{"repo": repo.Dir, "command": []string{"true"}})
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/tests", servertest.Keys{"repo": repo.Dir, "command": []string{"true"}})
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/pushed", servertest.Keys{"repo": repo.Dir, "receive_only": true, "metric": "latency"})
	dayOf := importYear(s, "nightly", commits)
	b := chromium(t, s.URL)
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "America/Los_Angeles"})
		return err
	}))
	b.signIn(s.Token(api.Operate), "/")

	const first = "#changed li:first-child"
	b.see("#answer", "2 series got worse.")
	for _, text := range []string{"zlib_inflate rose from", "+20%", dayOf(300).Format("Jan 2, 2006"), "2 commits, " + plain.Short(commits[598]) + " to " + plain.Short(commits[600])} {
		b.see(first, text)
	}
	for _, text := range []string{"heap slowly rose", "gc_pause is no longer reported", "render fell"} {
		b.see("#changed", text)
	}
	b.see("#needs", "The results of nightly have stopped coming")
	b.legible()

	b.click(first + " .says a")
	b.see("#answer", "nightly has 2 series that got worse.")
	b.see("#overdue", dayOf(364).Format("Jan 2, 2006"))
	b.see(".plot", dayOf(0).Format("Jan 2, 2006"))
	b.click("#change-any")
	b.rowsAre("zlib_inflate", "heap", "gc_pause", "render")
	b.legible()
	b.click("#sort-size")
	b.rowsAre("render", "zlib_inflate", "heap", "gc_pause")
	b.click("#change-creep")
	b.rowsAre("heap")
	b.click("#tables .name > a")
	b.see(".plot .flag", "creep")
	b.waitFor(`[...document.querySelectorAll(".plot .level")].some((level) => level.getBBox().height > 80)`)
	b.do(evaluated("history.back()"))
	b.see("#picture h2", "zlib_inflate")
	b.click("#change-default")
	b.fill("#search", "bench 07")
	b.rowsAre("bench_07")
	b.do(evaluated("history.back()"))
	b.waitFor(`document.querySelectorAll("#tables tbody tr").length === 50 && document.querySelector("#search").value === ""`)

	pushTests(s, "tests", commits[:30])
	b.open("/jobs/tests?q=TestLogin")
	b.rowsAre("TestLogin", "TestLogin")
	b.see("#tables tr:first-child", "failures")
	b.see("#tables tr:last-child", "duration")
	b.see("#changed .says", "TestSchema")
	b.open("/jobs/tests?tab=flaky")
	b.rowsAre("TestUpload", "TestRetry", "outcome")
	b.click("#tables .name > a")
	b.waitFor(`document.querySelector("#new-bisection").search.includes("test=TestUpload")`)
	b.click("#tables .acts a")
	b.see("#preview", "Likely cost")
	if test, good, bad := b.value("[name=test]"), b.value("[name=good]"), b.value("[name=bad]"); test != "TestUpload" || good != commits[0] || bad != commits[27] {
		t.Errorf("the form bisects %q from %s to %s", test, good, bad)
	}

	pushSeries(t, s, "pushed", commits[:24], 16, "latency")
	b.open("/regressions?job=pushed")
	b.see(".entry .actions", "Accept")
	if acts := b.text(".entry .actions"); strings.Contains(acts, "Bisect") {
		t.Errorf("a job that cannot run offers %q", acts)
	}
	for _, commit := range commits[24:27] {
		servertest.Call[api.Receipt](s, http.MethodPost, "/jobs/pushed/results?commit="+commit, "other: 1 s")
	}
	b.open("/")
	b.see("#job-pushed", "gave no value for latency")
	b.open("/jobs")
	b.see("#job-nightly", "every metric and test")
	b.see("#job-nightly", "2 series got worse")
	b.see("#job-tests", "2 flaky tests")
	b.see("#job-pushed", "Stuck")

	b.do(chromedp.EmulateViewport(360, 740))
	b.fits("/jobs", "/jobs/tests?tab=flaky")
}

func TestBrowserLeavesOutTheRecheckOfARefutedRegression(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 23, 16)
	pushSeries(t, p.Server, "nightly", p.commits, 16, "latency")
	p.let(t, "open")
	id := servertest.Call[api.Comparison](p.Server, http.MethodPost, "/comparisons", servertest.Keys{"job": "nightly", "a": p.commits[0], "b": p.commits[1], "max_runs": 2}).ID
	entry := fmt.Sprint("#needs #result-", id)
	b := chromium(t, p.URL)
	b.signIn(admin, "/")
	b.see(entry, "Inconclusive")

	execSQL(t, p.Server, `
		UPDATE inquiries SET idempotency_key = 'recheck' WHERE id = %d;
		UPDATE regressions SET status = 'refuted';
		INSERT INTO tasks (job_id, regression_id, purpose, key, lasting, settled, created_by) SELECT job_id, id, 'recheck', 'recheck', true, true, 'bisectd' FROM regressions`, id)
	b.open("/")
	b.see("#changed", "latency")
	if evaluate[bool](b, `Boolean(document.querySelector(%q))`, entry) {
		t.Errorf("the recheck still needs a person: %s", b.text(entry))
	}
}

func execSQL(t testing.TB, s *servertest.Server, statements string, args ...any) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.DatabaseURL)
	check(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), fmt.Sprintf(statements, args...))
	check(t, err)
}

// BenchmarkJobPage serves the pages of a job with 10,000 series and 365 nights. A tenth of them have a step.
func BenchmarkJobPage(b *testing.B) {
	p := plant(b, start(b, servertest.Options{Idle: true}), "large", 364, 1)
	servertest.Call[api.Imported](p.Server, http.MethodPost, "/jobs/large/history", "commit,latency (s)\n"+strings.Join(p.commits, ",1\n")+",1\n")
	execSQL(b, p.Server, `
		INSERT INTO series (job_id, kind, name, unit, worse) SELECT id, 'metric', 'suite/case_' || n, 's', 'higher' FROM jobs, generate_series(2, 10000) n;
		INSERT INTO points (result_id, series_id, value)
		SELECT r.id, s.id, (2 + 0.1 * random()) * CASE WHEN mod(s.id, 10) = 0 AND r.position > mod(s.id / 10, 365) THEN 1.2 ELSE 1 END
		FROM (SELECT id, position FROM results ORDER BY id) r, (SELECT id FROM series WHERE name <> 'latency' ORDER BY id) s ORDER BY r.id, s.id;
		UPDATE results SET points = 10000, measured_at = now() - (365 - position) * interval '1 day'`)
	began := time.Now()
	check(b, p.Instance.Series.CatchUp(b.Context(), "large", true))
	b.Logf("the survey took %v", time.Since(began))
	v := signedIn(b, p.Server, admin)
	for name, path := range map[string]string{"job": "/jobs/large", "search": "/jobs/large?q=case+99&sort=size", "last": "/jobs/large?sort=name&cursor=9950", "home": "/"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				v.expect(v.get(path), http.StatusOK, "What changed", "suite/case_")
			}
		})
	}
}
