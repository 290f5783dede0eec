package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
)

func TestBrowserDeletesAJob(t *testing.T) {
	p := plant(t, start(t, servertest.Options{Idle: true}), "nightly", 4, 2)
	id, _ := p.bisect("nightly")
	b := chromium(t, p.URL)
	b.allow("(409|422)")
	b.signIn(admin, "/jobs/nightly/edit")
	b.click("#open-delete")
	for _, try := range [][2]string{{"nighty", "type the job's name"}, {"nightly", "has not ended"}} {
		b.fill("#delete input", try[0])
		b.click("#delete .primary")
		b.see("#delete [role=alert]", try[1])
	}
	servertest.Call[api.Bisection](p.Server, http.MethodPost, InquiryPath("bisection", id)+"/cancel", nil)
	b.click("#delete .primary")
	b.see("main", "There is no job yet")
}

func TestBrowserFitsLongNames(t *testing.T) {
	s := start(t, servertest.Options{Idle: true})
	long := strings.Repeat("scalability", 5)
	servertest.Call[api.Pool](s, http.MethodPut, "/pools/"+long, servertest.Keys{"members": []servertest.Keys{{"name": long}}})
	s.Plant(long, servertest.Keys{"metric": long, "pool": long, "schedule": "CRON_TZ=America/Argentina/Buenos_Aires 30 2 * * 1-5"})
	b := chromium(t, s.URL)
	b.signIn(servertest.Call[api.Token](s, http.MethodPost, "/tokens", api.NewToken{Name: long, Role: string(api.Administer)}).Secret, "/jobs")
	for _, path := range []string{"/", "/jobs", api.JobPath(long), api.JobPath(long) + "/edit", "/new", "/pools"} {
		b.open(path)
		for _, width := range []int64{360, 700, 1100} {
			b.do(chromedp.EmulateViewport(width, 740))
			b.waitFor(`innerWidth === %d && document.fonts.status === "loaded"`, width)
			b.fitsNow()
		}
	}
}

func TestBrowserEditsAJobAndLosesNothing(t *testing.T) {
	s := start(t, servertest.Options{Idle: true})
	repo, _ := s.Plant("nightly", nil)
	b := chromium(t, s.URL)
	b.allow("(409|422)")
	const editor = "/jobs/nightly/edit"
	save := func(text string) {
		b.do(evaluated(`document.querySelector("[name=yaml]").value = %q`, text))
		b.click("#job .primary")
	}
	b.signIn(admin, editor)
	save("# Ask Ops first\nrepo: " + repo.Dir + "\ncommand: [\"true\"]\n---\nenv: [\"DB=pg://app:hunter2@db1/app\", SIZE=large]\n")
	b.waitFor(`location.pathname === "/jobs/nightly"`)
	b.open(editor)
	text := b.value("[name=yaml]")
	if !strings.Contains(text, "# Ask Ops first") || !strings.Contains(text, "app:***@db1") {
		t.Fatalf("the editor holds %s", text)
	}
	save(strings.Replace(text, "db1", "db2", 1))
	b.see("#job [role=alert]", "another host")

	theirs := servertest.Call[api.Job](s, http.MethodGet, "/jobs/nightly", nil)
	theirs.Slots = 4
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/nightly", theirs)
	save(text + "retries: 9\n")
	b.see("#newer", "slots: 4")

	owner := signedIn(t, s, admin)
	if shown := owner.expect(owner.get(editor), http.StatusOK, "Restore version 2"); strings.Contains(shown.Body, "hunter2") {
		t.Error("an earlier version shows its password")
	}
	owner.post("/jobs/nightly/restore/2", nil)
	if restored := servertest.Call[api.Job](s, http.MethodGet, "/jobs/nightly", nil); restored.Slots == 4 || len(restored.Env) != 2 {
		t.Errorf("restored %+v", restored)
	}

	reader := signedIn(t, s, s.Token(api.Read))
	reader.expect(reader.get("/jobs/nightly?tab=definition"), http.StatusOK, "SIZE=***")

	servertest.Call[any](s, http.MethodDelete, "/jobs/nightly", nil)
	b.click("#job .primary")
	b.see("#job [role=alert]", "was deleted")
	if !strings.Contains(b.value("[name=yaml]"), "retries: 9") {
		t.Error("what was typed is gone")
	}
}

func TestBrowserVoidsAReusedRunInTheBisectionInView(t *testing.T) {
	s := start(t, servertest.Options{})
	_, commits := s.Plant("unit", nil)
	for range 2 {
		id, _ := submitted(s, "unit", commits[0], "main")
		s.Ended(id)
	}
	b := chromium(t, s.URL)
	b.signIn(admin, "/bisections/2?tab=runs")
	b.waitFor(`document.querySelector('.plot a[href="/runs/1?in=2"]')`)
	b.click("#run-1 a")
	b.see(".crumbs", "Run 1")
	b.see(".crumbs", "Bisection 2")
	b.click("#mark")
	b.fill("#void [name=reason]", "a backup ran")
	b.click("#void .primary")
	b.see("#mark", "Unvoid")
	b.open("/bisections/1")
	b.see("#activity", "voided run 1 in bisection 2")
	b.see("main", "It decided again, with no new run")
}
