package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/plain"
)

// pushSeries gives a job a result at each commit, with metrics that are 100 ms before one and 150 ms from it on.
func pushSeries(t testing.TB, s *servertest.Server, job string, commits []string, stepAt int, metrics ...string) {
	t.Helper()
	for i, commit := range commits {
		level := map[bool]float64{false: 100, true: 150}[i >= stepAt] + float64(i*7%5)/2
		file := each(metrics, func(name string) servertest.Keys { return servertest.Keys{"name": name, "unit": "ms", "value": level} })
		servertest.Call[api.Receipt](s, http.MethodPost, fmt.Sprintf("/jobs/%s/results?commit=%s&run=%d", job, commit, i), file)
	}
	servertest.Eventually(t, "a regression", func() bool {
		found := servertest.Call[api.Page[api.Regression]](s, http.MethodGet, "/regressions?job="+job, nil).Items
		return len(found) > 0 && found[0].Status == "confirmed"
	})
}

func TestBrowserBisectsFromAChart(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 23, 16)
	p.let(t, "open")
	pushSeries(t, p.Server, "nightly", p.commits, 16, "latency", "startup")
	b := chromium(t, p.URL)
	b.signIn(p.Token(api.Operate), "/jobs/nightly")
	b.see(".plot .flag", "confirmed")

	b.fill("#search", "start")
	b.waitFor(`document.querySelectorAll("#tables tbody tr").length === 1`)
	b.click("#tables tbody a")
	b.see("#picture h2", "startup")
	b.do(evaluated(`document.querySelector(".plot").focus()`), chromedp.KeyEvent(kb.Home), chromedp.KeyEvent(kb.PageDown, chromedp.KeyModifiers(kb.ModifierShift)))
	b.see(".chart-foot", "10 commits")

	b.open("/jobs/nightly")
	b.drag(".plot", 0.4, 0.9)
	b.click("#bisect-range")
	b.see("#preview", "Likely cost")
	if metric := b.value("[name=metric]"); metric != "latency" {
		t.Errorf("the form judges %q", metric)
	}
	b.click("aside .primary")
	b.see(".culprit", plain.Short(p.culprit))

	b.open("/regressions")
	b.click("[data-open=accept]")
	b.see("#accept .subject-of", "Regression 1")
	b.fill("#accept textarea", "worth it")
	b.press("#accept .primary")
	b.see(".nothing", "Nothing is waiting")
	b.focused("main *")
	b.click("#tab-closed")
	b.see(".entry", "worth it")

	b.open("/regressions/1")
	b.click("[data-open=reopen]")
	b.fill("#reopen textarea", "too dear after all")
	b.click("#reopen .primary")
	b.see("#acts", "reopened it: too dear after all")
	b.see("#acts", "accepted it: worth it")

	// The row may be gone before its dialog closes.
	b.open("/regressions")
	b.press("[data-open=dismiss]")
	servertest.Call[api.Regression](p.Server, http.MethodPost, "/regressions/1/dismiss", nil)
	b.see(".nothing", "Nothing is waiting")
	b.press("#dismiss [data-close]")
	b.focused("main *")
}

func TestVariantsAreNamedAndDeletingSaysHowMuch(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 23, 16)
	servertest.Call[api.Receipt](p.Server, http.MethodPost, "/jobs/nightly/results?variant=gcc&commit="+p.commits[0], "latency: 1 s")
	servertest.Call[api.Receipt](p.Server, http.MethodPost, "/jobs/nightly/results?variant=clang&commit="+p.commits[0], "latency: 2 s")
	v := signedIn(t, p.Server, servertest.AdminToken)
	v.expect(v.get("/jobs/nightly"), http.StatusOK, "on gcc", "on clang")
	v.expect(v.get("/jobs/nightly/edit"), http.StatusOK, "Its 2 series, 2 results since")
}

func TestRegressionIsBisectedAndItsChangeLinked(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 23, 16)
	p.let(t, "open")
	pushSeries(t, p.Server, "nightly", p.commits, 16, "latency")
	v := signedIn(t, p.Server, p.Token(api.Operate))
	v.expect(v.get("/"), http.StatusOK, "1 thing needs a person", "latency rose from")
	v.expect(v.post("/regressions/1/bisect", nil, byScript...), http.StatusNoContent)
	servertest.Eventually(t, "the culprit", func() bool { return strings.Contains(v.get("/regressions").Body, "Culprit: ") })
	v.expect(v.get("/jobs/nightly"), http.StatusOK, `href="/bisections/1"`, "&#34;link&#34;:&#34;/bisections/1&#34;")
	v.expect(v.post("/jobs/nightly/trigger", nil, byScript...), http.StatusNoContent)
	servertest.Eventually(t, "the tick", func() bool { return strings.Contains(v.get("/jobs/nightly?tab=results").Body, `href="/runs/`) })
}

func TestBrowserKeepsHostileTextAsText(t *testing.T) {
	const (
		markup = `</script></title></textarea>"'><img src=x onerror=alert(1)><b id=injected>`
		metric = `=cmd()<img src=x id=injected>`
	)
	s := start(t, servertest.Options{})
	repo := gittest.New(t)
	commits := make([]string, 24)
	for i := range commits {
		commits[i] = repo.Commit(markup, gittest.Files{fmt.Sprint("file", i): "text", "level": map[bool]string{false: "100", true: "150"}[i >= 16]})
	}
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/hostile", servertest.Keys{
		"repo": repo.Dir, "env": []string{"MARKUP=" + markup}, "metric": metric, "deterministic": true,
		"results": []string{"out.json"}, "artifacts": []string{"*.html"},
		"command": []string{"sh", "-c", `echo "$MARKUP" | tee '<img src=x>.html'; echo '[{"name": "` + metric + `", "unit": "ms", "value": '$(cat level)'}]' >out.json`},
	})
	pushSeries(t, s, "hostile", commits, 16, metric)
	id, page := submitted(s, "hostile", commits[0], commits[23])
	s.Ended(id)
	v := signedIn(t, s, admin)
	v.expect(v.post(fmt.Sprintf("/inquiries/%d/note", id), url.Values{"reason": {markup}}), http.StatusSeeOther)

	b := chromium(t, s.URL)
	b.signIn(admin, "/")
	for _, shown := range []struct{ path, selector, text string }{
		{"/", ".entry", markup}, {"/regressions", ".entry", metric}, {"/regressions/1", "#answer", metric}, {"/jobs", "td", metric},
		{page, "#answer", markup}, {page, "#answer", metric}, {page, "#activity", markup}, {page + "?tab=settings", "pre", "onerror"},
		{"/runs/1", "run-log", markup}, {"/runs/1", "#artifacts", "<img src=x>.html"}, {"/runs/1/versus/2", "#tables", metric},
		{"/jobs/hostile?q=" + url.QueryEscape(markup), "#picture h2", metric}, {"/jobs/hostile?tab=results", "#tables", markup},
		{"/jobs/hostile/edit", "textarea", "onerror"}, {"/new?good=" + url.QueryEscape(markup), "#preview", "onerror"},
	} {
		b.open(shown.path)
		b.see(shown.selector, shown.text)
		if evaluate[bool](b, `Boolean(document.querySelector(".plot"))`) {
			b.do(evaluated(`document.querySelector(".plot").focus()`), chromedp.KeyEvent(kb.ArrowRight))
			b.see(".tip", markup)
		}
		if evaluate[bool](b, `Boolean(document.querySelector("#injected, main img"))`) {
			t.Errorf("%s took text for markup", shown.path)
		}
	}

	b.open(page)
	v.expect(v.post(fmt.Sprintf("/inquiries/%d/note", id), url.Values{"reason": {"live " + markup}}), http.StatusSeeOther)
	b.see("#activity", "live "+markup)

	file := v.expect(v.get("/runs/1/artifact?attempt=1&path="+url.QueryEscape("<img src=x>.html")), http.StatusOK, markup)
	if !strings.HasPrefix(file.Header.Get("Content-Disposition"), "attachment") || file.Header.Get("Content-Type") != "application/octet-stream" {
		t.Errorf("an artifact comes with %v", file.Header)
	}
	v.expect(v.get("/jobs/hostile/series/1/csv"), http.StatusOK, ",'"+metric)
}

func TestARegressionsChartBeginsNearItsChange(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 106, 100)
	history := "commit,latency (ms)"
	for i, commit := range p.commits[:100] {
		history += fmt.Sprintf("\n%s,%d", commit, 100+i%3)
	}
	servertest.Call[api.Imported](p.Server, http.MethodPost, "/jobs/nightly/history", history)
	pushSeries(t, p.Server, "nightly", p.commits[100:], 0, "latency")
	v := signedIn(t, p.Server, admin)
	v.expect(v.get("/regressions/1"), http.StatusOK, "the newest 58 results", "&#34;index&#34;:51,")
}
