package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/plain"
)

const admin = servertest.AdminToken

// stay marks the page, and returns a check that it was not loaded again since.
func (b *tab) stay() (stayed func()) {
	b.do(evaluated(`window.stayed = true`))
	return func() {
		b.t.Helper()
		if !evaluate[bool](b, `window.stayed === true`) {
			b.t.Error("the page was loaded again")
		}
	}
}

func TestBrowserBisectsFromTheFormToTheCulprit(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 40, 27)
	b := chromium(t, p.URL)

	b.open("/new")
	b.allow("status of 401")
	b.fill("[name=token]", "wrong"+kb.Enter)
	b.see("[role=alert]", "unknown or revoked")
	b.fill("[name=token]", p.Token(api.Operate)+kb.Enter)

	b.allow("status of 422")
	b.fill("[name=good]", "no-such-tag")
	b.see("#preview", "no-such-tag")
	b.fill("[name=min_effect]", "10%"+kb.Enter)
	b.see("[role=alert]", "no-such-tag")
	if good, effect := b.value("[name=good][aria-invalid=true]"), b.value("[name=min_effect]"); good != "no-such-tag" || effect != "10%" {
		t.Errorf("after an error the form holds %q and %q", good, effect)
	}
	b.fill("[name=good]", plain.Short(p.commits[0]))
	b.see("#preview", "40 commits")
	b.see("#preview", "Likely cost")
	b.click("aside .primary")

	b.see("#answer", "any of 40 commits")
	b.see("#flight", "Run 1")
	b.waitFor(`document.querySelector(".plot .mark.flying")`)
	stayed := b.stay()
	p.let(t, "open")
	b.see("#answer", "latency rose from")
	b.see("#answer", plain.Short(p.culprit))
	b.see(".plot .flag", plain.Short(p.culprit))
	b.see(".culprit", "Verified: with it reverted")
	b.waitFor(`document.title.startsWith("Found")`)

	b.click("#tab-runs")
	b.click("#run-1 [data-open=void]")
	b.fill("#void [name=reason]", "a backup was running")
	b.click("#void .primary")
	b.see("#activity", "operate voided run 1")
	b.see("#activity", "a backup was running")
	b.see("#run-1", "voided")
	b.waitFor(`document.querySelector('.plot a[href="/runs/1"] .mark.uncounted')`)
	p.Ended(1)
	b.see(".crumbs", "Found")
	b.see("#answer", plain.Short(p.culprit))
	stayed()

	b.open("/bisections/1")
	b.click(".culprit a.button")
	b.see("tr.judged", "worse")
	b.see("run-log", "latency: 100.")
	b.see("run-log", "latency: 150.")
}

func TestBrowserReplaysAndZooms(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 400, 270)
	p.let(t, "open")
	id, page := p.bisect("nightly")
	p.Ended(id)
	b := chromium(t, p.URL)
	b.signIn(admin, page+"?tab=runs")
	b.see(".plot", "Close-up")

	b.click("#run-3 [data-replay]")
	b.see(".chart-foot", "Step 3 of")
	b.waitFor(`document.querySelectorAll(".plot a").length === 2 && !document.querySelector(".plot .flag")`)
	b.click(".chart-foot button")
	b.waitFor(`!document.querySelector(".chart-foot").textContent.includes("Step 3 of")`)
	b.do(evaluated(`document.querySelector(".chart-foot input").focus()`), chromedp.KeyEvent(kb.End))
	b.see(".chart-foot", "In the end")
	b.see(".plot .flag", plain.Short(p.culprit))

	// These commits were never tested, so the chart has to ask for their names.
	b.do(evaluated(`document.querySelector(".plot").focus()`), chromedp.KeyEvent(kb.ArrowRight))
	b.see(".tip", plain.Short(p.commits[0]))
	b.do(chromedp.KeyEvent("++++++"))
	b.see(".plot", plain.Short(p.commits[2]))
	b.do(chromedp.KeyEvent("0"))
	b.see(".plot", plain.Short(p.commits[400]))

	b.click("#stage-1")
	b.see(".plot", "With the revert")
}

func TestBrowserUpdateLeavesWhatTheReaderDid(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 200, 120)
	_, page := p.bisect("nightly")
	b := chromium(t, p.URL)
	b.signIn(admin, page)
	runs := 0
	update := func() {
		t.Helper()
		runs++
		p.let(t, "ticket")
		b.waitFor(`document.querySelectorAll("#tables tbody tr").length > 0 && document.querySelector(".facts").textContent.includes("Spent%d run")`, runs)
	}
	update()

	b.click("#suspects summary")
	b.drag(".plot", 0.2, 0.7)
	b.see(".tools", "Show all")
	const axis = `[...document.querySelectorAll(".plot text")].filter((e) => /^\+\d+$/.test(e.textContent)).map((e) => e.textContent).join()`
	zoom := evaluate[string](b, axis)
	b.click("#steer summary")
	update()
	b.waitFor(`document.activeElement === document.querySelector("#steer[open] summary")`)

	b.click("#open-note")
	b.fill("#note textarea", "half a ")
	update()
	b.do(chromedp.KeyEvent("thought"))
	if note := b.value("#note[open] textarea"); note != "half a thought" {
		t.Errorf("the dialog holds %q", note)
	}
	b.click("#note .primary")
	b.see("#activity", "half a thought")

	b.allow("status of 422")
	b.click("#steer summary")
	b.click("#open-budget")
	b.fill("#budget [name=max_runs]", "many"+kb.Enter)
	b.see("#budget [role=alert]", "give a whole number")
	if typed := b.value("#budget[open] [name=max_runs]"); typed != "many" {
		t.Errorf("after an error the dialog holds %q", typed)
	}
	if now := evaluate[string](b, axis); zoom == "" || now != zoom {
		t.Errorf("the axis went from %q to %q", zoom, now)
	}
	if !evaluate[bool](b, `document.querySelector("#suspects").open`) {
		t.Error("the chart's table was folded again")
	}
}

func TestBrowserFollowsALog(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 8, 5)
	_, page := p.bisect("nightly")
	b := chromium(t, p.URL)
	b.signIn(admin, page)
	b.click("#flight a")
	b.see("run-log", "waiting at the gate")
	b.see("#answer", "is running")
	stayed := b.stay()
	p.let(t, "ticket")
	b.see("run-log", "latency: 1")
	b.see("#answer", "measured latency at 1")
	if log := b.text("run-log"); strings.Count(log, "waiting at the gate") != 1 {
		t.Errorf("the log reads %q", log)
	}
	b.fill("#search", "rss")
	b.waitFor(`document.querySelector("#tables tbody").innerText.trim().startsWith("max_rss") && document.activeElement.value === "rss"`)
	stayed()
}

// A browser opens at most six connections to a server.
func TestBrowserKeepsManyWindowsCurrent(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 8, 5)
	id, page := p.bisect("nightly")
	windows := []*tab{chromium(t, p.URL)}
	windows[0].signIn(admin, page)
	for range 6 {
		window := openTab(t, p.URL, true)
		window.open(page)
		windows = append(windows, window)
	}
	windows[0].waitFor(`(navigator.locks.query().then(({held}) => window.waiting = held.length), window.waiting === 3)`)
	servertest.Call[api.Bisection](p.Server, http.MethodPost, fmt.Sprintf("/bisections/%d/note", id), api.Steering{Reason: "seen everywhere"})
	for _, window := range windows {
		window.see("#activity", "seen everywhere")
	}
}

func TestBrowserMendsALostConnection(t *testing.T) {
	first := start(t, servertest.Options{Idle: true})
	id, page := plant(t, first, "nightly", 8, 5).bisect("nightly")
	var behind atomic.Pointer[url.URL]
	turnTo := func(s *servertest.Server) {
		address, err := url.Parse(s.URL)
		check(t, err)
		behind.Store(address)
	}
	turnTo(first)
	balancer := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(behind.Load()); r.Out.Host = r.In.Host },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(balancer.Close)
	b := chromium(t, balancer.URL)
	b.signIn(admin, page)
	stayed := b.stay()

	b.allow("status of 50[23]")
	first.Stop()
	b.see("#offline", "Not up to date")
	second := start(t, servertest.Options{DatabaseURL: first.DatabaseURL, Idle: true})
	servertest.Call[api.Bisection](second, http.MethodPost, fmt.Sprintf("/bisections/%d/note", id), api.Steering{Reason: "while you were away"})
	turnTo(second)
	b.see("#activity", "while you were away")
	b.waitFor(`document.querySelector("#offline").hidden`)
	stayed()
}
