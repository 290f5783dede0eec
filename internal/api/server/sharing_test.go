package server_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
)

func TestOnlyAdministratorsSeeVariables(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	servertest.Call[api.Pool](s, "PUT", "/pools/lab", keys{"members": []keys{{"name": "a", "env": []string{"PLACE=private"}}}})
	_, commits := s.Plant("unit", keys{
		"env": []string{"SIZE=private", "DB_PASS=hunter2", "API_TOKEN=masked"}, "yaml": "# private\nrepo: /r\n",
		"command": []string{"sh", "-c", "echo $DB_PASS; test ! -e broken"},
	})
	s.Ended(bisect(s, "unit", commits[0], nil).ID)
	operator := s.Token(api.Operate)
	for _, path := range []string{"/jobs", "/jobs/unit", "/bisections", "/bisections/1", "/inquiries/1", "/bisections/1/report", "/pools", "/pools/lab"} {
		if reply := s.Send(operator, "GET", "/api/v1"+path, nil); reply.Status != 200 || strings.Contains(reply.Body, "private") || strings.Contains(reply.Body, "hunter2") {
			t.Errorf("%s shows an operator %s", path, reply.Body)
		}
		if body := s.Send(admin, "GET", "/api/v1"+path, nil).Body; !strings.Contains(body, "=private") || strings.Contains(body, "=masked") {
			t.Errorf("%s shows an administrator %s", path, body)
		}
	}
	if log := s.Send(admin, "GET", "/api/v1/runs/1/log", nil).Body; !strings.Contains(log, "***") {
		t.Errorf("the log is %s", log)
	}
}

func TestOfOverlappingSavesOneIsRefused(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true})
	repo, _ := s.Plant("unit", nil)
	save := func(tag string) servertest.Reply {
		return s.Send(admin, "PUT", "/api/v1/jobs/unit", keys{"repo": repo.Dir, "command": []string{"true"}}, "If-Match", tag)
	}
	tag := func() string { return s.Send(admin, "GET", "/api/v1/jobs/unit", nil).Header.Get("ETag") }
	var saves sync.WaitGroup
	statuses, read := make([]int, 3), tag()
	for i := range statuses {
		saves.Go(func() { statuses[i] = save(read).Status })
	}
	saves.Wait()
	if slices.Sort(statuses); !slices.Equal(statuses, []int{200, 409, 409}) {
		t.Errorf("the saves gave %v", statuses)
	}
	read = tag()
	servertest.Call[any](s, "DELETE", "/jobs/unit", nil)
	wantProblem(t, save(read), 409, "", "was deleted")
}

func TestActsAtOnceAllCount(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true})
	_, commits := s.Plant("unit", nil)
	bisect(s, "unit", commits[4], nil)
	var acts sync.WaitGroup
	for _, act := range []keys{{"commits": 2}, {"max_runs": 77}, {"slots": 3}} {
		verb := map[bool]string{true: "budget", false: "widen"}[act["commits"] == nil]
		acts.Go(func() { s.Send(admin, "POST", "/api/v1/bisections/1/"+verb, act) })
	}
	acts.Wait()
	if spec := servertest.Call[api.Bisection](s, "GET", "/bisections/1", nil).Spec; spec.Widen != 2 || spec.MaxRuns != 77 || spec.Slots != 3 {
		t.Errorf("the settings are %+v", spec.Search)
	}
}

func TestABisectionWhoseRunsAreVoidedElsewhereDecidesAgainWithoutRuns(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	_, commits := s.Plant("unit", nil)
	first := s.Ended(bisect(s, "unit", commits[0], nil).ID)
	s.Ended(bisect(s, "unit", commits[0], nil).ID)

	servertest.Call[api.Bisection](s, "POST", "/bisections/2/reopen", api.Steering{Reason: "a backup ran"})
	s.Ended(2)
	now := s.Ended(1)
	if now.State != "inconclusive" || !now.AwaitsResume || len(now.Culprits) > 0 || now.Runs != first.Runs || !strings.Contains(fmt.Sprint(now.Notes), "in bisection 2: a backup ran") {
		t.Errorf("after %d runs it was found, and now it is %s after %d: %s %q", first.Runs, now.State, now.Runs, now.Reason, now.Notes)
	}
	servertest.Call[api.Bisection](s, "POST", "/bisections/1/resume", nil)
	if now = s.Ended(1); now.State != "found" || now.AwaitsResume || *now.Culprits[0].Commit != commits[6] {
		t.Errorf("once resumed it is %s: %s", now.State, now.Reason)
	}
}

func TestABareNumberIsRefusedWhereItsUnitIsInDoubt(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	_, commits := s.Plant("unit", keys{"command": []string{"echo", "latency: 100 ms"}, "metric": "latency", "max_runs": 2})
	s.Ended(bisect(s, "unit", commits[0], nil).ID)
	add := func(value any) servertest.Reply {
		return s.Send(admin, "POST", "/api/v1/bisections/1/add-run", keys{"commit": commits[3], "value": value})
	}
	wantProblem(t, add("101"), 422, "value", "may mean 101 ms")
	add(0.101)
	add("101 ms")
	if acts := s.Send(admin, "GET", "/api/v1/bisections/1/acts", nil).Body; strings.Count(acts, ": 101 ms") != 2 {
		t.Errorf("the acts are %s", acts)
	}
}

func TestMetricsNeedATokenBeyondLoopback(t *testing.T) {
	t.Parallel()
	local := servertest.Start(t, servertest.Options{Idle: true})
	public := servertest.Start(t, servertest.Options{Idle: true, PublicURL: "https://bisectd.example.com"})
	got := []int{
		local.Send("", "GET", "/metrics", nil).Status,
		local.Send("", "GET", "/metrics", nil, "X-Forwarded-For", "192.0.2.1").Status,
		public.Send("", "GET", "/metrics", nil).Status,
		public.Send("bisectd_wrong", "GET", "/metrics", nil).Status,
		public.Send(public.Token(api.Read), "GET", "/metrics", nil, "Host", "other.example.com").Status,
	}
	if want := []int{200, 401, 401, 401, 200}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
