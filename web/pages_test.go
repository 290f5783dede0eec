package web

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/service/inquiries"
)

func TestSessionLastsAsLongAsItsToken(t *testing.T) {
	s := start(t, servertest.Options{Idle: true})
	other := start(t, servertest.Options{Idle: true, DatabaseURL: s.DatabaseURL})
	v := newVisitor(t, s.URL)
	if to := v.expect(v.get("/jobs?cursor=a"), http.StatusSeeOther).Header.Get("Location"); to != SignInPath("/jobs?cursor=a") {
		t.Errorf("a stranger is sent to %q", to)
	}
	v.expect(v.get("/jobs", byScript...), http.StatusUnauthorized)
	v.expect(v.post("/sign-in", url.Values{"token": {"wrong"}}), http.StatusUnauthorized, "unknown or revoked")

	token := s.Token(api.Read)
	cookie := v.expect(v.post("/sign-in", url.Values{"token": {" " + token + "\n"}}), http.StatusSeeOther).Header.Get("Set-Cookie")
	if strings.Contains(cookie, token) || !strings.Contains(cookie, "HttpOnly") || !strings.Contains(cookie, "SameSite=Lax") {
		t.Errorf("the cookie is %q", cookie)
	}
	v.expect(v.get("/jobs"), http.StatusOK)

	// Behind a balancer, another server gets the same host and cookie.
	session, _, _ := strings.Cut(cookie, ";")
	elsewhere, same := newVisitor(t, other.URL), []string{"Host", strings.TrimPrefix(s.URL, "http://"), "Cookie", session}
	v.expect(elsewhere.get("/jobs", same...), http.StatusOK)
	check(t, s.Tokens.Revoke(t.Context(), string(api.Read)))
	v.expect(elsewhere.get("/jobs", same...), http.StatusSeeOther)
	v.expect(v.get("/jobs"), http.StatusSeeOther)
	v.expect(v.get("/jobs", byScript...), http.StatusUnauthorized)
}

func TestSignOutEndsTheSessionItself(t *testing.T) {
	s := start(t, servertest.Options{Idle: true, PublicURL: "https://bisectd.example.com"})
	v, host := newVisitor(t, s.URL), "bisectd.example.com"
	cookie := v.post("/sign-in", url.Values{"token": {admin}}, "Host", host).Header.Get("Set-Cookie")
	if !strings.Contains(cookie, "Secure") {
		t.Errorf("behind HTTPS the cookie is %q", cookie)
	}
	session, _, _ := strings.Cut(cookie, ";")
	kept := []string{"Host", host, "Cookie", session}
	v.expect(v.get("/", kept...), http.StatusOK)
	v.expect(v.post("/sign-out", nil, kept...), http.StatusSeeOther)
	v.expect(v.get("/", kept...), http.StatusSeeOther)
}

func TestSignInLeadsToNoOtherSite(t *testing.T) {
	v := newVisitor(t, start(t, servertest.Options{Idle: true}).URL)
	for next, want := range map[string]string{
		"/runs/3?attempt=2": "/runs/3?attempt=2", "": "/", "https://example.com/a": "/a", "//example.com": "/",
		"///example.com": "/example.com", `/\example.com`: "/%5Cexample.com", "javascript:alert(1)": "/", "/\t/example.com": "/",
	} {
		if to := v.post("/sign-in", url.Values{"token": {admin}, "next": {next}}).Header.Get("Location"); to != want {
			t.Errorf("next %q leads to %q, want %q", next, to, want)
		}
	}
}

func TestRolesAndGuards(t *testing.T) {
	p := plant(t, start(t, servertest.Options{Idle: true}), "nightly", 4, 2)
	id, page := p.bisect("nightly")
	note, reason := fmt.Sprintf("/inquiries/%d/note", id), url.Values{"reason": {"hello"}}

	reader := signedIn(t, p.Server, p.Token(api.Read))
	shown := reader.expect(reader.get(page), http.StatusOK, "Waiting to start")
	if strings.Contains(shown.Body, "data-open") || !strings.Contains(shown.Header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("a reader is offered acts, or has no content policy: %v", shown)
	}
	reader.expect(reader.post(note, reason), http.StatusForbidden, "role operate")
	reader.expect(reader.get("/new"), http.StatusForbidden)

	operator := signedIn(t, p.Server, p.Token(api.Operate))
	operator.expect(operator.get(page, byScript...), http.StatusOK, "data-open")
	if strings.Contains(reader.get(page, byScript...).Body, "data-open") {
		t.Error("a reader shares an operator's rendering")
	}
	operator.expect(operator.get("/jobs/nightly/edit"), http.StatusForbidden)
	operator.expect(operator.post("/new-job", url.Values{"name": {"mine"}, "yaml": {"command: [id]"}}), http.StatusForbidden)
	operator.expect(operator.post("/jobs/nightly/delete", url.Values{"name": {"nightly"}}), http.StatusForbidden)
	operator.expect(operator.post("/pools/a/b/drain", nil), http.StatusForbidden)
	operator.expect(operator.post("/new", url.Values{"repo": {"."}, "command": {"id"}, "good": {"HEAD~"}}), http.StatusForbidden, "must name a job")
	operator.expect(operator.post(note, reason, "Sec-Fetch-Site", "cross-site"), http.StatusForbidden)
	operator.expect(operator.post(note, reason, "Origin", "https://example.com"), http.StatusForbidden)
	operator.expect(operator.get(page, "Host", "example.com"), http.StatusForbidden)
	if acts, err := p.Instance.Reader.Acts(t.Context(), id); err != nil || len(acts) > 0 {
		t.Errorf("refused acts left %v, %v", acts, err)
	}
}

func TestBadAddressesAreExplained(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 4, 2)
	p.let(t, "open")
	id, page := p.bisect("nightly")
	p.Ended(id)
	v := signedIn(t, p.Server, admin)
	for _, path := range []string{"/nothing", "/bisections/99", "/bisections/x", "/runs/999", "/runs/1/versus/999", "/runs/1/log?attempt=7", "/jobs/none/edit", page + "/decisions/999", "/runs/1/artifact?attempt=1&path=%00"} {
		v.expect(v.get(path), http.StatusNotFound, "Not found")
	}
	for _, query := range []string{"stage=-3", "stage=99", "tab=x", "from=-1", "tab=runs&from=99999", "tab=runs&commit=%ff", "from=99999999999999999999"} {
		v.expect(v.get(page+"?"+query), http.StatusOK, plain.Short(p.culprit))
	}
	if to := v.get(fmt.Sprint("/comparisons/", id)).Header.Get("Location"); to != page {
		t.Errorf("a bisection's number among comparisons leads to %q", to)
	}
}

func TestEveryActIsOffered(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 12, 7)
	p.let(t, "open")
	id, page := submitted(p.Server, "nightly", p.commits[2], p.commits[12])
	v := signedIn(t, p.Server, p.Token(api.Operate))
	for _, act := range []struct {
		verb, form, said string
		// ended says that it needs a conclusion.
		ended bool
	}{
		{"reopen", "reason=docs+only", "rejected the conclusion", true},
		{"void", "run=1&reason=noise", "voided run 1", true},
		{"unvoid", "run=%231", "run 1", false},
		{"note", "reason=one%0D%0Atwo", "one\ntwo", false},
		{"hint", "path=level%0D%0A%0D%0A", "commits that touch level", false},
		{"skip", "commit=" + p.commits[9] + "&through=" + p.commits[10], "skipped the 2 commits", false},
		{"unskip", "commit=+" + p.commits[9], "no longer skips", false},
		{"add-run", "commit=" + p.commits[3] + "&value=0.1+s&outcome=pass", "100 ms", false},
		{"widen", "commits=2", "2 commits further back", false},
		{"budget", "max_runs=500&max_time=2h&slots=", "500 runs, 1 at once, within 2h", false},
	} {
		if act.ended {
			p.Ended(id)
		}
		form, err := url.ParseQuery(act.form)
		check(t, err)
		action := fmt.Sprintf("/inquiries/%d/%s", id, act.verb)
		v.expect(v.post(action, form, byScript...), http.StatusNoContent)
		v.expect(v.get(page), http.StatusOK, `action="`+action+`"`, act.said)
	}
	p.Ended(id)
	v.expect(v.get(fmt.Sprintf("/inquiries/%d/report", id)), http.StatusOK, plain.Short(p.culprit), p.URL+page)

	held := plant(t, p.Server, "held", 4, 2)
	id, page = held.bisect("held")
	for _, act := range [][2]string{{"pause", "Paused"}, {"resume", "Running"}, {"cancel", "Canceled"}} {
		action := fmt.Sprintf("/inquiries/%d/%s", id, act[0])
		v.expect(v.get(page), http.StatusOK, `action="`+action+`"`)
		v.expect(v.post(action, nil), http.StatusSeeOther)
		v.expect(v.get(page), http.StatusOK, "<title>"+act[1])
	}
}

func TestFormStartsOneBisectionWithItsSettings(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 6, 3)
	p.let(t, "open")
	v := signedIn(t, p.Server, admin)
	form := url.Values{
		"once": {"a"}, "kind": {"comparison"}, "job": {"nightly"}, "good": {p.commits[0]}, "bad": {p.commits[6]},
		"max_runs": {"many"}, "fresh": {"true"}, "timeout": {"1s"},
	}
	v.expect(v.post("/new", form), http.StatusUnprocessableEntity, "give a whole number", `name="max_runs" value="many" aria-invalid="true"`)
	form.Set("max_runs", "60")
	form.Set("min_effect", "10")
	v.expect(v.post("/new", form), http.StatusUnprocessableEntity, "for a percentage write 10%", `name="min_effect" value="10" aria-invalid="true"`)
	form.Set("min_effect", "10 %")
	for range 2 {
		if to := v.expect(v.post("/new", form), http.StatusSeeOther).Header.Get("Location"); to != "/comparisons/1" {
			t.Fatalf("the form led to %q", to)
		}
	}
	servertest.Eventually(t, "the answer", func() bool { return strings.Contains(v.get("/comparisons/1").Body, "B is worse than A") })
	v.expect(v.get("/comparisons/1"), http.StatusOK, `class="effect-axis worse"`, "within 10%", "side by side")
	v.expect(v.get("/comparisons/1?tab=settings"), http.StatusOK, "min_effect: 0.1\n", "max_runs: 60\n", "fresh: true\n")

	form.Set("min_effect", "5 ms")
	v.expect(v.post("/new", form), http.StatusSeeOther)
	servertest.Eventually(t, "the answer", func() bool { return strings.Contains(v.get("/comparisons/2").Body, "B is worse than A") })
	v.expect(v.get("/comparisons/2"), http.StatusOK, `class="margin"`, "within 5 ms")
}

func TestTimeoutsBeforeAChangeAreShownAsNoLevel(t *testing.T) {
	s := start(t, servertest.Options{})
	repo := gittest.New(t)
	hangs, fixed := repo.Commit("Start", gittest.Files{"bench.sh": "sleep 600"}), repo.Commit("Fix", gittest.Files{"bench.sh": "echo n: 5"})
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/hang", servertest.Keys{
		"repo": repo.Dir, "command": []string{"sh", "bench.sh"}, "metric": "n", "timeout": "1s", "deterministic": true, "no_verify": true,
	})
	servertest.Call[api.Bisection](s, http.MethodPost, "/bisections", servertest.Keys{"job": "hang", "bad": hangs, "good": fixed, "find": "fix"})
	servertest.Call[api.Comparison](s, http.MethodPost, "/comparisons", servertest.Keys{"job": "hang", "a": hangs, "b": fixed})
	v := signedIn(t, s, admin)
	for _, page := range []string{"/bisections/1", "/comparisons/2"} {
		servertest.Eventually(t, "the answer of "+page, func() bool { return strings.Contains(v.get(page).Body, ">from timeouts<") })
	}
}

func TestJobIsEditedAsYAML(t *testing.T) {
	s := start(t, servertest.Options{Idle: true})
	repo := gittest.New(t)
	repo.Commit("Start", gittest.Files{"a": "b"})
	v := signedIn(t, s, admin)
	yaml := "repo: " + repo.Dir + "\r\ncommand: [env]\r\nenv: [API_TOKEN=hunter2]\r\n"
	v.expect(v.post("/new-job", url.Values{"name": {"nightly"}, "yaml": {yaml + "metrik: x"}}), http.StatusUnprocessableEntity, "did you mean", "metrik: x")
	v.expect(v.post("/new-job", url.Values{"name": {"nightly"}, "yaml": {yaml}}), http.StatusSeeOther)
	v.expect(v.post("/new-job", url.Values{"name": {"nightly"}, "yaml": {yaml}}), http.StatusConflict, "already")

	edited := func(reply servertest.Reply, more string) url.Values {
		field := func(pattern string) []string {
			return []string{html.UnescapeString(regexp.MustCompile(pattern).FindStringSubmatch(reply.Body)[1])}
		}
		return url.Values{"revision": field(`name="revision" value="(.*?)"`), "yaml": {field(`(?s)<textarea.*?>(.*?)</textarea>`)[0] + more}}
	}
	const editor = "/jobs/nightly/edit"
	opened := v.expect(v.get(editor), http.StatusOK, "API_TOKEN=***")
	v.expect(v.post(editor, edited(opened, "slots: 2\n")), http.StatusSeeOther)
	late := v.expect(v.post(editor, edited(opened, "slots: 3\n")), http.StatusConflict, "while you were editing", "slots: 3")
	v.expect(v.post(editor, edited(late, "")), http.StatusSeeOther)
	saved, err := s.Instance.Store.Job(t.Context(), "nightly")
	check(t, err)
	if saved.Spec.Slots != 3 || !slices.Equal(saved.Spec.Env, []string{"API_TOKEN=hunter2"}) {
		t.Errorf("the job is %+v", saved.Spec)
	}
}

func TestPoolMemberIsDrainedAndReleased(t *testing.T) {
	s := start(t, servertest.Options{Idle: true})
	err := s.Instance.Inquiries.SavePool(t.Context(), "clusters", job.Pool{Members: []job.Member{{Name: "east"}, {Name: "west"}}}, inquiries.Caller{Name: "the test"}, nil)
	check(t, err)
	v := signedIn(t, s, admin)
	v.expect(v.get("/pools"), http.StatusOK, "Healthy", `data-action="/pools/clusters/east/drain"`)
	v.expect(v.post("/pools/clusters/east/reserve", url.Values{"for": {"soon"}}, byScript...), http.StatusUnprocessableEntity, "with its unit")
	v.expect(v.post("/pools/clusters/east/drain", url.Values{"reason": {"new disks"}}, byScript...), http.StatusNoContent)
	v.expect(v.get("/pools"), http.StatusOK, "Degraded", "new disks")
	v.expect(v.get("/"), http.StatusOK, "clusters", "Degraded")
	v.expect(v.post("/pools/clusters/east/release", nil, byScript...), http.StatusNoContent)
	v.expect(v.get("/pools"), http.StatusOK, "Healthy")
}
