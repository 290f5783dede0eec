package series_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/service/inquiries"
)

// found waits for the job's one regression to have its culprit.
func (p *project) found() (api.Regression, api.Bisection) {
	p.t.Helper()
	var all []api.Regression
	servertest.Eventually(p.t, "a bisection", func() bool {
		all = p.regressions()
		return len(all) > 0 && all[0].Bisection != nil
	})
	bisection := p.Ended(*all[0].Bisection)
	all = p.regressions()
	if len(all) != 1 || len(all[0].Culprits) != 1 || all[0].Culprits[0].Commit != p.commits[culprit] {
		p.t.Fatalf("got %+v, and %s", all, bisection.Answer)
	}
	if bisections := get[api.Page[api.Bisection]](p, "/bisections?job=nightly").Items; len(bisections) != 1 {
		p.t.Errorf("got %d bisections", len(bisections))
	}
	return all[0], bisection
}

func TestTwoServersFindAndAnnounceOneCulprit(t *testing.T) {
	messages := make(chan api.Message, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message api.Message
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			t.Error(err)
		}
		messages <- message
	}))
	defer hook.Close()
	p := start(t, servertest.Options{}, keys{"metric": "lat", "auto_bisect": true, "reuse_pushed": true, "notify": []keys{{"url": hook.URL}}})
	servertest.Start(t, servertest.Options{DatabaseURL: p.DatabaseURL})
	p.nights(1, 69, func(commit int) string { return latency(commit) + fmt.Sprintln("heap:", 5+commit/30*50, "MB") })

	regression, bisection := p.found()
	if regression.Good != p.commits[43] || regression.Bad != p.commits[46] || regression.Metric != "latency" || bisection.ReusedRuns == 0 {
		t.Errorf("got %+v, with %d runs reused", regression, bisection.ReusedRuns)
	}
	runs := get[api.Page[api.Run]](p, fmt.Sprintf("/bisections/%d/runs", bisection.ID)).Items
	if listed := fmt.Sprint(runs); strings.Count(listed, "pushed") != 2 {
		t.Errorf("want CI's run of each end among %s", listed)
	}
	if changes := p.series("latency").Changes; len(changes) != 1 || *changes[0].Bisection != bisection.ID {
		t.Errorf("got %+v", changes)
	}
	events := map[string]api.Message{}
	for range 2 {
		message := <-messages
		events[string(message.Event)] = message
	}
	if news := events["regression"]; len(events) != 2 || !strings.Contains(news.Text, "latency 2.0") || !strings.HasSuffix(news.URL, fmt.Sprint("/regressions/", regression.ID)) {
		t.Errorf("got %+v", events)
	}
}

func TestABrokenTestIsBisectedByItsName(t *testing.T) {
	p := start(t, servertest.Options{}, keys{"auto_bisect": true})
	for i := 1; i < 69; i += 3 {
		action, outcome := "pass", "pass"
		if i >= culprit {
			action, outcome = "fail", "failure"
		}
		p.push(p.commits[i], "run=1&outcome="+outcome, fmt.Sprintf(`{"Action":%q,"Package":"app","Test":"TestLogin"}`, action))
	}
	regression, bisection := p.found()
	if !strings.HasSuffix(bisection.Spec.Test, "TestLogin") || regression.SeriesCount != 2 {
		t.Errorf("got test %q and %+v", bisection.Spec.Test, regression)
	}
}

func TestASpikeIsRunAgainAndRefuted(t *testing.T) {
	p := start(t, servertest.Options{}, keys{"auto_bisect": true})
	p.nights(0, 36, latency)
	p.push(p.commits[39], "run=39", "latency: 216 s")
	servertest.Eventually(t, "the recheck", func() bool {
		all := p.regressions()
		return len(all) == 1 && all[0].Status == "refuted" && p.watch().Budget.Spent < 12
	})
	if r := p.regressions()[0]; r.Recheck == nil || r.Bisection != nil || p.watch().Budget.Spent == 0 {
		t.Errorf("got %+v", r)
	}
}

func TestAJobThatOnlyReceives(t *testing.T) {
	p := idle(t, keys{"command": nil, "receive_only": true})
	status := func() string {
		p.tend()
		var statuses []string
		for _, r := range p.regressions() {
			statuses = append(statuses, r.Status)
		}
		return strings.Join(statuses, " ")
	}
	p.nights(0, 45, latency)
	first := status()
	p.nights(48, 60, latency)
	second := status()
	p.wantRefusal(fmt.Sprintf("/regressions/%d/bisect", p.regressions()[0].ID), "", "only receives")
	p.wantRefusal("/jobs/nightly/trigger", "", "only receives")
	p.nights(63, 69, func(int) string { return "latency: 2.04 s" })
	if got := fmt.Sprint(first, ",", second, ",", status()); got != "suspect,confirmed,recovered" {
		t.Errorf("got %s", got)
	}
}

func TestDismissingEndsWhatRuns(t *testing.T) {
	p := idle(t, keys{"auto_bisect": true})
	p.nights(0, 45, latency)
	p.tend()
	path := fmt.Sprint("/regressions/", p.regressions()[0].ID)
	servertest.Call[api.Regression](p.Server, http.MethodPost, path+"/dismiss", api.Triage{Reason: "a noisy neighbour"})
	p.nights(48, 69, latency)
	p.tend()
	if all := p.regressions(); len(all) != 1 || all[0].Status != "dismissed" || all[0].Reason != "a noisy neighbour" || all[0].Tasks[0].State != "canceled" {
		t.Errorf("got %+v", all)
	}
	if budget := p.watch().Budget; budget.Spent != 0 {
		t.Errorf("got %+v", budget)
	}
	p.wantIdle()

	servertest.Call[api.Regression](p.Server, http.MethodPost, path+"/reopen", nil)
	servertest.Start(t, servertest.Options{DatabaseURL: p.DatabaseURL})
	p.found()
}

func TestAPersonsWordStandsUntilItIsTakenBack(t *testing.T) {
	p := idle(t, nil)
	p.nights(0, 69, latency)
	p.tend()
	id, monitor := p.regressions()[0].ID, p.Instance.Series
	path := fmt.Sprint("/regressions/", id)
	p.wantRefusal(path+"/reopen", "{}", "is confirmed")
	for _, by := range []string{"first", "first", "second"} {
		if err := monitor.Accept(t.Context(), id, "says the "+by, inquiries.Caller{Name: by}); err != nil {
			t.Fatal(err)
		}
	}
	p.wantRefusal(path+"/dismiss", "{}", "first has accepted")
	if r := p.regressions()[0]; r.Status != "accepted" || r.DecidedBy != "first" || r.Reason != "says the first" {
		t.Errorf("got %+v", r)
	}
	for range 2 {
		if r := servertest.Call[api.Regression](p.Server, http.MethodPost, path+"/reopen", api.Triage{Reason: "too dear"}); r.Status != "confirmed" || r.DecidedBy != "" {
			t.Errorf("got %+v", r)
		}
	}
	var said []string
	for _, act := range servertest.Call[api.Regression](p.Server, http.MethodPost, path+"/dismiss", api.Triage{Reason: "noise"}).Acts {
		said = append(said, act.Verb+": "+act.Reason)
	}
	if got := strings.Join(said, ", "); got != "accept: says the first, accept: says the second, reopen: too dear, dismiss: noise" {
		t.Errorf("got %s", got)
	}
}

// wantIdle checks that a server would now sleep.
func (p *project) wantIdle() {
	p.t.Helper()
	p.tend()
	if due, wait, err := p.Instance.Store.DueWatches(p.t.Context(), time.Minute); len(due) > 0 || wait != time.Minute || err != nil {
		p.t.Errorf("due: %v, and the next in %v (%v)", due, wait, err)
	}
}

func TestWorkThatCannotStartSaysWhyAndEnds(t *testing.T) {
	p := idle(t, nil)
	p.repo.Git("tag", "old-api", p.commits[10])
	p.save(keys{"auto_bisect": true, "revert": []string{"old-api"}})
	p.repo.Git("tag", "-d", "old-api")
	p.nights(0, 69, latency)
	for range 4 {
		p.tend()
	}
	r := p.regressions()[0]
	if r.Status != "confirmed" || len(r.Tasks) != 2 || r.Tasks[1].State != "failed" || !strings.Contains(r.Tasks[1].Problem, "old-api") {
		t.Errorf("got %+v", r)
	}
	p.wantIdle()

	p.save(keys{"auto_bisect": true})
	for range 2 {
		servertest.Call[api.Regression](p.Server, http.MethodPost, fmt.Sprintf("/regressions/%d/bisect", r.ID), nil)
	}
	servertest.Start(t, servertest.Options{DatabaseURL: p.DatabaseURL})
	p.found()
}

func TestAMetricThatDoesNotComeIsAProblem(t *testing.T) {
	p := idle(t, keys{"metric": "lattency"})
	p.nights(0, 69, latency)
	p.tend()
	if problem := p.watch().Problem; !strings.Contains(problem, "those reported are latency") || len(p.regressions()) > 0 {
		t.Errorf("got %q and %+v", problem, p.regressions())
	}
	p.save(keys{"metric": "heap"})
	p.push(p.commits[60], "run=60", "heap: 5 MB")
	p.tend()
	if problem := p.watch().Problem; !strings.Contains(problem, "gave no value for heap") {
		t.Errorf("got %q", problem)
	}
}

func TestATickFiresOnceAndNeverOverlaps(t *testing.T) {
	p := idle(t, keys{"schedule": "@every 6h"})
	p.wantIdle()
	tendOnManyServers := func() {
		var servers sync.WaitGroup
		for range 4 {
			servers.Go(func() { _ = p.Instance.Series.Tend(t.Context(), "nightly") }) // All but one may be stale.
		}
		servers.Wait()
		p.tend()
	}
	p.sql(`UPDATE watches SET next_tick = now() - interval '10 days 1 hour'`)
	tendOnManyServers()
	w := p.watch()
	if next := time.Until(w.NextTicks[0]).Round(time.Hour); len(w.Ticks) != 1 || next != 5*time.Hour || w.Ticks[0].Commit != p.commits[69] {
		t.Fatalf("after missed ticks: %+v", w)
	}

	p.sql(`UPDATE watches SET next_tick = now()`)
	triggered := servertest.Call[api.Task](p.Server, http.MethodPost, "/jobs/nightly/trigger", nil)
	tendOnManyServers()
	if w = p.watch(); len(w.Ticks) != 1 || *triggered.Inquiry != *w.Ticks[0].Inquiry {
		t.Fatalf("while one is under way: %+v", w)
	}
	p.wantIdle()

	servertest.Start(t, servertest.Options{DatabaseURL: p.DatabaseURL})
	servertest.Eventually(t, "both ticks", func() bool { return p.watch().Results == 2 && p.watch().LeftOut == 0 })
	p.wantValues("outcome", 0, 0)
	if points := p.series("latency").Points; len(p.watch().Ticks) != 2 || points[0].Value < 3 || points[0].ScheduledRun == nil {
		t.Errorf("got %+v", points)
	}
}

func TestAMetricThatStopsComingIsToldOnce(t *testing.T) {
	t.Setenv("HOOK", "http://127.0.0.1:1/never-sent") // An idle server sends nothing.
	p := idle(t, keys{"metric": "latency", "notify": []keys{{"url": "$HOOK"}}})
	p.nights(0, 30, latency)
	for commit, want := range []int{0, 0, 1, 1} {
		p.push(p.commits[40+commit], "outcome=failure", "")
		p.tend()
		told, err := p.Instance.Store.Notifications(t.Context(), "nightly", 0, 10)
		if err != nil || len(told) != want || want > 0 && !strings.Contains(told[0].News.Text, "gave no value for latency") {
			t.Fatalf("after %d commits without it: %+v, %v", commit+1, told, err)
		}
	}
}

func TestAForcePushIsSeenWithoutANewCommit(t *testing.T) {
	for name, later := range map[string]func(*project){
		"a result for a known commit": func(p *project) {
			p.sql(`UPDATE watches SET fetched_at = now() - interval '5 minutes'`)
			p.push(p.commits[2], "run=late", latency(2))
		},
		"an open regression": func(p *project) { p.sql(`UPDATE watches SET fetch_at = fetch_at - interval '1 hour'`) },
	} {
		p := idle(t, nil)
		p.nights(0, 69, latency)
		p.tend()
		p.repo.Git("reset", "-q", "--hard", p.commits[30])
		later(p)
		p.tend()
		if r := p.regressions()[0]; r.Status != "dismissed" {
			t.Errorf("with %s, the regression is %s", name, r.Status)
		}
	}
}
