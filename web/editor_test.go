package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
)

// write replaces the editor's text, as pasting does.
func (b *tab) write(text string) {
	b.t.Helper()
	b.box("[name=yaml]")
	b.do(evaluated(`{ const e = document.querySelector("[name=yaml]"); e.value = %q; e.dispatchEvent(new Event("input", {bubbles: true})) }`, text))
}

func TestBrowserEditorNamesTheLineAndKeepsTheText(t *testing.T) {
	s := start(t, servertest.Options{Idle: true})
	repo, _ := s.Plant("unit", nil)
	b := chromium(t, s.URL)
	b.allow("status of 4(01|22)")
	b.signIn(s.Token(api.Administer), "/new-job")
	b.fill("[name=name]", "nightly")
	b.write("schedule: @daily\ncommand: [./bench.sh]\nrepo: " + t.TempDir() + "\n")
	b.click("#job .primary")
	b.see("[role=alert]", "line 3: ")
	b.see(".line-numbers .wrong", "3")
	if said := b.text("[role=alert]"); strings.Contains(said, "--repo") {
		t.Errorf("the editor speaks of a flag: %s", said)
	}
	b.legible()

	text := "schedule: @daily\ncommand: [\"true\"]\nrepo: " + repo.Dir + "\n"
	b.write(text)
	b.click(".brand")
	b.waitFor(`location.pathname === "/"`)
	b.do(evaluated(`history.back()`))
	b.see("#draft", "is back")
	b.holds("[name=yaml]", text)

	check(t, s.Tokens.Revoke(t.Context(), string(api.Administer)))
	b.click("#job .primary")
	b.see("h1", "Not signed in")
	b.click("main .primary")
	b.fill("[name=token]", admin+kb.Enter)
	b.see("#draft", "is back")
	b.holds("[name=name]", "nightly")
	b.click("#job .primary")
	b.waitFor(`location.pathname === "/jobs/nightly" && document.readyState === "complete"`)
	if saved := servertest.Call[api.Job](s, http.MethodGet, "/jobs/nightly", nil); saved.Schedule != "@daily" {
		t.Errorf("the schedule is %q", saved.Schedule)
	}
	b.open("/new-job")
	b.holds("[name=yaml]", starterJob)

	// A draft does not slip past what another has saved since.
	b.open("/jobs/unit/edit")
	b.write(text)
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/unit", servertest.Keys{"repo": repo.Dir, "command": []string{"true"}, "slots": 4})
	b.allow("status of 409")
	b.open("/jobs/unit/edit")
	b.click("#job .primary")
	b.see("#newer", "slots: 4")
}

func TestBrowserTendsAPool(t *testing.T) {
	s := start(t, servertest.Options{})
	b := chromium(t, s.URL)
	b.allow("status of 4(09|22)")
	b.signIn(admin, "/pools")
	b.click("#new-pool")
	b.fill("[name=name]", "clusters")
	const members = "members:\n- {name: broken, env: [BROKEN=1]}\n- {name: hung, env: [HANG=600]}\n- {name: east, env: [API_TOKEN=hunter2]}\n"
	b.write(members + "quarantine_after: -1\n")
	b.click("#pool .primary")
	b.see("[role=alert]", "line 5: quarantine_after")
	b.write(members + "quarantine_after: 1\n")
	b.click("#pool .primary")
	b.see("#pool-clusters", "Healthy")

	_, commits := s.Plant("unit", servertest.Keys{
		"pool": "clusters", "setup": `echo setting up $BISECTD_MEMBER; test -z "$BROKEN"`, "teardown": "sleep ${HANG:-0}", "teardown_timeout": "2s",
	})
	id, _ := submitted(s, "unit", commits[0], "main")
	s.Ended(id)
	b.see("#member-clusters-broken", "Quarantined")
	b.see("#member-clusters-hung", "Dirty")
	b.legible()
	b.open("/")
	b.see("#needs", "broken of the pool clusters")
	b.see("#needs", "hung of the pool clusters")
	b.open("/pools")
	b.click("#member-clusters-broken .why a")
	b.see("run-log", "setting up broken")

	b.do(chromedp.EmulateViewport(360, 740))
	b.open("/pools")
	b.press("#member-clusters-hung form button")
	b.see("#member-clusters-hung", "Free")
	b.focused("#member-clusters-hung button")
	b.click("#member-clusters-hung [data-open=reserve]")
	b.fill("#reserve [name=reason]", "meant for another")
	b.click("#reserve [data-close]")
	b.click("#member-clusters-east [data-open=reserve]")
	b.see("#reserve .subject-of", "east of the pool clusters")
	b.holds("#reserve [name=reason]", "")
	b.click("#reserve .primary")
	b.see("#member-clusters-east", "Reserved")

	b.click("#pool-clusters .card-head a")
	b.see(".editor", "API_TOKEN=***")
	edited := strings.Replace(b.value("[name=yaml]"), "members:\n", "members:\n- west\n", 1)
	theirs := servertest.Call[api.Pool](s, http.MethodGet, "/pools/clusters", nil).Spec
	theirs.QuarantineAfter = 7
	servertest.Call[api.Pool](s, http.MethodPut, "/pools/clusters", theirs)
	b.write(edited)
	b.click("#pool .primary")
	b.see("#newer", "quarantine_after: 7")
	b.click("#pool .primary")
	b.see("#member-clusters-west", "Free")
	b.see("#member-clusters-east", "Reserved")
	saved, err := s.Instance.Store.Pool(t.Context(), "clusters")
	check(t, err)
	if env := saved.Members[3].Spec.Env; len(env) != 1 || env[0] != "API_TOKEN=hunter2" {
		t.Errorf("the secret is now %q", env)
	}

	// A member whose clean-up failed waits to be cleaned again, unless a person says so.
	theirs.CleanUp = "true"
	servertest.Call[api.Pool](s, http.MethodPut, "/pools/clusters", theirs)
	execSQL(t, s, `UPDATE members SET dirty = 'its clean-up exited 1', failed_clean_ups = 1, clean_after = now() + interval '1 hour' WHERE name = 'hung'`)
	b.open("/pools")
	b.see("#member-clusters-hung", "Dirty")
	b.click(`[aria-label="Clean now: hung"]`)
	b.see("#member-clusters-hung", "Free")

	servertest.Call[any](s, http.MethodDelete, "/jobs/unit", nil)
	b.open("/pools/clusters/edit")
	b.click("#open-delete")
	b.fill("#delete input", "clusters"+kb.Enter)
	b.see("main", "There is no pool yet")
}
