package web

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/bisect"
	"bisectd/internal/plain"
	"bisectd/internal/record"
)

func TestBrowserSteersByKeyboardAndKeepsTheHistory(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 12, 7)
	id, page := p.bisect("nightly")
	b := chromium(t, p.URL)
	b.allow("status of 4(09|22)")
	b.signIn(admin, page+"?tab=runs")
	for run := range 3 {
		p.let(t, "ticket")
		b.see(fmt.Sprint("#run-", run+1), " ms")
	}

	// A run stays picked while the bisection goes on.
	b.click("#run-2 .beside")
	b.see("#picked", "beside run 2")
	p.let(t, "ticket")
	b.see("#run-4", " ms")
	b.legible()
	b.click("#run-4 .beside")
	b.see("h1", "runs 2 and 4")
	b.click("#swap")
	b.see("h1", "runs 4 and 2")

	b.open(page + "?tab=runs")
	b.press("#pause-button")
	b.see("#pause .subject-of", "Bisection 1 of nightly")
	b.press("#pause .primary")
	b.focused("#resume button")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.focused("#pause-button")

	budget := func() {
		b.click("#steer summary")
		b.click("#open-budget")
	}
	budget()
	b.see("#budget .subject-of", "has spent 4 runs")
	b.holds("#budget [name=max_runs]", "1000")
	b.fill("#budget [name=max_runs]", "3"+kb.Enter)
	b.see("#budget [role=alert]", "less than the 4 runs")
	b.legible()
	b.fill("#budget [name=max_runs]", "300")
	b.fill("#budget [name=max_time]", "2h"+kb.Enter)
	b.see("#activity", "300 runs, 1 at once, within 2h")
	budget()
	b.holds("#budget [name=max_time]", "2h")
	b.fill("#budget [name=max_time]", kb.Backspace+kb.Enter)
	b.see("#activity", "with no time limit")

	b.click("#steer summary")
	b.click("#open-unskip")
	b.fill("#unskip [name=commit]", plain.Short(p.commits[3])+kb.Enter)
	b.see("#unskip [role=alert]", "nobody has skipped")
	b.click("#unskip [data-close]")

	p.let(t, "open")
	culprit := p.Ended(id).Culprits[0]
	b.see("#activity .conclusion", plain.Short(p.culprit))
	b.click("#run-1 [data-open=void]")
	b.fill("#void [name=reason]", "meant for the first")
	b.click("#void [data-close]")
	b.press("#run-2 [data-open=void]")
	b.see("#void .subject-of", "Run 2 of")
	b.holds("#void [name=reason]", "")
	b.do(chromedp.KeyEvent("a backup ran"))
	b.press("#void .primary")
	b.see("#run-2", "voided it: a backup ran")
	b.focused("#run-2 [data-open=unvoid]")
	b.see("#activity .marked", "Run 2 of")
	b.waitFor(`document.querySelectorAll("#activity .conclusion").length === 2`)
	b.legible()
	b.open("/runs/2")
	b.see("#voiding", "BISECTD_TOKEN voided it: a backup ran")

	b.open(fmt.Sprint("/runs/", *culprit.BadRun))
	b.see(".crumbs .state.bad", "Bad side")
	b.fill("#other [name=other]", "#1"+kb.Enter)
	b.see("h1", fmt.Sprintf("runs %d and 1", *culprit.BadRun))
	b.open(fmt.Sprint("/runs/", *culprit.GoodRun))
	b.see(".crumbs .state.good", "Good side")
	b.see("#beside", "Bad side")
	b.legible()
	b.click("#beside li a")
	b.see(".card.side", "Good side")
	b.legible()
}

func TestBrowserFormKeepsWhatWasTyped(t *testing.T) {
	s := start(t, servertest.Options{})
	repo, _ := s.Plant("a-first", nil)
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/pushed", servertest.Keys{"repo": repo.Dir, "receive_only": true})
	_, commits := s.Plant("unit", servertest.Keys{"build": `printf '10%%\r50%%\r100%%\n'; test ! -e broken`})
	b := chromium(t, s.URL)
	b.allow("status of 4(04|09)")
	b.signIn(admin, "/new?job=unti")
	b.see("[role=alert]", `there is no job "unti"`)
	b.holds("[name=job]", "unti")
	b.open("/new?job=pushed")
	b.see("[role=alert]", "only receives results")

	b.open("/new?job=unit")
	b.fill("[name=good]", commits[0])
	b.fill("[name=max_runs]", "30")
	b.click(".more summary")
	b.fill("[name=widen]", "5")
	b.click("#kind-comparison")
	b.see("h1 span", "Is B worse than A?")
	b.fill("[name=bad]", "main")
	b.click("#kind-bisection")
	b.holds("[name=widen]", "5")
	b.click("#kind-comparison")
	b.click(".brand")
	b.waitFor(`location.pathname === "/"`)
	b.do(evaluated(`history.back()`))
	b.see("h1 span", "Is B worse than A?")
	b.holds("[name=job]", "unit")
	b.holds("[name=max_runs]", "30")
	b.legible()
	b.click("aside .primary")

	b.see(".crumbs", "Inconclusive")
	b.see("#activity .conclusion", "cannot be tested: the build exited 1")
	b.see("#notes", "10%\n50%\n100%")
	b.legible()
	b.press("#resume button")
	b.waitFor(`document.querySelectorAll("#activity .conclusion").length === 2`)
	b.open("/runs/2")
	b.see(".crumbs", "Side B")
	b.see("run-log", "10%\n50%\n100%")
	b.open("/new?job=unit")
	b.holds("[name=max_runs]", "")

	id, page := plant(t, s, "held", 4, 2).bisect("held")
	servertest.Call[api.Bisection](s, http.MethodPost, page+"/cancel", nil)
	b.open("/bisections")
	b.click("#tab-canceled")
	b.waitFor(`[...document.querySelectorAll(".entries > li")].map((e) => e.id).join() === "result-%d"`, id)
	b.legible()
}

func TestEveryStateIsUnderATab(t *testing.T) {
	field, _ := reflect.TypeFor[api.Inquiry]().FieldByName("State")
	for state := range strings.SplitSeq(field.Tag.Get("enum"), ",") {
		ofComparisons := slices.Contains([]string{"worse", "better", "same"}, state)
		if !ofComparisons && !slices.ContainsFunc(inquiryTabs, func(tab string) bool { return slices.Contains(filters[tab].States, record.State(state)) }) {
			t.Errorf("no tab lists what is %s", state)
		}
	}
}

func TestAFlakyCommitLiesOnASide(t *testing.T) {
	for pBad, want := range map[float64]side{0.01: goodSide, 0.5: unknownSide, 0.99: badSide} {
		if got := sideOfCommit(api.TestedCommit{Verdict: bisect.Flaky, PBad: pBad}); got != want {
			t.Errorf("bad with probability %g, it is on the side %q", pBad, got)
		}
	}
}
