package server_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"bisectd/internal/api"
	"bisectd/internal/api/client"
	"bisectd/internal/api/server/servertest"
)

// wantDocumented reads a path and checks the answer against the schema of its route.
func wantDocumented(t *testing.T, s *servertest.Server, route string, id any) string {
	t.Helper()
	reply := s.Send(admin, "GET", "/api/v1"+strings.NewReplacer("{id}", fmt.Sprint(id), "{name}", fmt.Sprint(id)).Replace(route), nil)
	var answer any
	if err := json.Unmarshal([]byte(reply.Body), &answer); err != nil || reply.Status != 200 {
		t.Fatalf("%s: %d %s", route, reply.Status, reply.Body)
	}
	document, result := s.Document(), &huma.ValidateResult{}
	schema := document.Paths["/api/v1"+route].Get.Responses["200"].Content["application/json"].Schema
	huma.Validate(document.Components.Schemas, schema, huma.NewPathBuffer(nil, 0), huma.ModeReadFromServer, answer, result)
	for _, err := range result.Errors {
		t.Errorf("%s is not as documented: %.300v", route, err)
	}
	return reply.Body
}

func TestEverythingOfABisectionCanBeReadAsDocumented(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	_, commits := s.Plant("unit", keys{"artifacts": []string{"kept"}, "env": []string{"API_TOKEN=hunter2-hunter2"}, "setup": "echo $API_TOKEN; echo text >kept"})
	found := s.Ended(bisect(s, "unit", commits[0], nil).ID)
	if found.State != "found" || *found.Culprits[0].Commit != commits[6] {
		t.Fatalf("got %s: %s", found.State, found.Answer)
	}
	servertest.Call[api.Bisection](s, "POST", "/bisections/1/note", keys{"reason": "seen"})
	compared := servertest.Call[api.Comparison](s, "POST", "/comparisons", keys{"job": "unit", "a": commits[5], "b": commits[6]})
	wantDocumented(t, s, "/comparisons/{id}", compared.ID)
	servertest.Eventually(t, "the comparison", func() bool {
		return servertest.Call[api.Result](s, "GET", fmt.Sprint("/inquiries/", compared.ID), nil).Comparison.State == "worse"
	})

	badRun := *found.Culprits[0].BadRun
	for route, id := range map[string]any{
		"/jobs": "", "/jobs/{name}": "unit", "/bisections": "", "/comparisons": "", "/inquiries": "", "/session": "", "/tokens": "", "/notifications": "",
		"/bisections/{id}": found.ID, "/bisections/{id}/runs": found.ID, "/bisections/{id}/decisions": found.ID, "/bisections/{id}/acts": found.ID,
		"/comparisons/{id}": compared.ID, "/comparisons/{id}/runs": compared.ID, "/runs/{id}": badRun, "/runs/{id}/log": badRun,
	} {
		if body := wantDocumented(t, s, route, id); strings.Contains(body, "hunter2") {
			t.Errorf("%s shows a secret: %s", route, body)
		}
	}

	report := s.Send(admin, "GET", "/api/v1/bisections/1/report", nil)
	for _, want := range []string{commits[6], "testing " + commits[6], "testing " + commits[5], s.URL + "/bisections/1", "--env API_TOKEN \\"} {
		if !strings.Contains(report.Body, want) || strings.Contains(report.Body, "hunter2") || !strings.HasPrefix(report.Header.Get("Content-Type"), "text/markdown") {
			t.Errorf("the report lacks %q, or shows a secret:\n%s", want, report.Body)
		}
	}
	if text, err := s.Client.Report(t.Context(), compared.ID); err != nil || !strings.Contains(text, "B is worse") || !strings.Contains(text, "<summary>B: run") {
		t.Errorf("the comparison's report is %q, %v", text, err)
	}
	artifact := s.Send(admin, "GET", fmt.Sprintf("/api/v1/runs/%d/attempts/1/artifact?path=kept", badRun), nil)
	if artifact.Body != "text\n" || artifact.Header.Get("Content-Disposition") != "attachment; filename=kept" {
		t.Errorf("the artifact is %+v", artifact)
	}
	wantProblem(t, s.Send(admin, "GET", fmt.Sprint("/api/v1/bisections/", compared.ID), nil), 404, "", "is a comparison")
	wantProblem(t, s.Send(admin, "POST", fmt.Sprintf("/api/v1/bisections/%d/cancel", compared.ID), nil), 404, "", "is a comparison")
}

func TestSubmissionsThatRepeat(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true})
	_, commits := s.Plant("unit", nil)
	body := keys{"job": "unit", "good": commits[0], "max_runs": 50}
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			if reply := s.Send(admin, "POST", "/api/v1/bisections", body, "Idempotency-Key", "k"); reply.Status != 201 || reply.Header.Get("Location") != "/api/v1/bisections/1" {
				t.Errorf("got %+v", reply)
			}
		})
	}
	senders.Wait()
	respelled := fmt.Sprintf("\ufeff{ \"max_runs\": 50,\r\n \"good\": %q, \"job\": \"unit\" }", commits[0])
	if reply := s.Send(admin, "POST", "/api/v1/bisections", respelled, "Idempotency-Key", "k", "Content-Type", "application/x-www-form-urlencoded"); reply.Header.Get("Idempotent-Replayed") != "true" {
		t.Errorf("the same body in another spelling gave %+v", reply)
	}
	body["max_runs"] = 60
	wantProblem(t, s.Send(admin, "POST", "/api/v1/bisections", body, "Idempotency-Key", "k"), 422, "Idempotency-Key", "another body")

	if joined := servertest.Call[api.Bisection](s, "POST", "/bisections?join=true", body); joined.ID != 1 {
		t.Errorf("join started bisection %d", joined.ID)
	}
	body["fresh"] = true
	servertest.Call[api.Bisection](s, "POST", "/bisections?join=true", body)
	bisect(s, "unit", commits[0], nil)
	wantProblem(t, s.Send(admin, "GET", "/api/v1/bisections?state=queued,done", nil), 422, "state", "give one of queued, running")
	first := servertest.Call[api.Page[api.Bisection]](s, "GET", "/bisections?job=unit&limit=2&state=queued,running", nil)
	if len(first.Items) != 2 || first.Next == nil {
		t.Fatalf("the first page has %d", len(first.Items))
	}
	if rest := servertest.Call[api.Page[api.Bisection]](s, "GET", "/bisections?cursor="+*first.Next, nil); len(rest.Items) != 1 || rest.Items[0].ID != 1 || rest.Next != nil {
		t.Errorf("the last page is %+v", rest)
	}
}

func TestRefusalsNameTheFieldAndLeaveNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true})
	repo, commits := s.Plant("unit", nil)
	start := func(name string, value any) keys { return keys{"job": "unit", "good": commits[0], name: value} }
	for _, c := range []struct {
		line         string
		body         any
		status       int
		field, words string
	}{
		{"POST /bisections", start("max_run", 9), 422, "max_run", `did you mean "max_runs"`},
		{"POST /bisections", start("confidence", "lots"), 422, "confidence", "0.05 or 5%"},
		{"POST /bisections", start("timeout", 30), 422, "timeout", "with its unit"},
		{"POST /bisections", start("bad", 1234567), 422, "bad", "in quotes"},
		{"POST /bisections", start("bad", "--upload-pack=x"), 422, "bad", "not a revision"},
		{"POST /bisections", start("bad", commits[0]), 422, "good", "both commit"},
		{"POST /bisections", keys{"job": "unit"}, 422, "good", "missing"},
		{"POST /bisections", keys{"job": "nope", "good": "main"}, 404, "", `no job "nope"`},
		{"POST /bisections", `{"job": "unit",`, 422, "", "JSON"},
		{"POST /bisections", `["unit"]`, 422, "", "JSON object"},
		{"POST /bisections", nil, 400, "", "body is required"},
		{"POST /comparisons", keys{"job": "unit", "a": "main"}, 422, "b", "missing"},
		{"PUT /jobs/a%20b", keys{"repo": repo.Dir, "command": []string{"true"}}, 422, "name", "not a valid name"},
		{"PUT /jobs/x", keys{"repo": repo.Dir, "command": "true"}, 422, "command", "a list"},
		{"PUT /jobs/x", keys{"repo": repo.Dir, "command": []string{"true"}, "name": "y"}, 422, "name", "agree"},
		{"PUT /jobs/x", keys{"repo": repo.Dir, "command": []string{"true"}, "notify": []string{"$NOT_SET_HERE"}}, 422, "notify", "NOT_SET_HERE"},
		{"GET /bisections?limit=1001", nil, 422, "limit", "1000"},
		{"GET /bisections?cursor=x", nil, 422, "cursor", "not valid"},
		{"GET /bisections?jobs=unit", nil, 422, "jobs", "unknown parameter"},
		{"GET /bisections/abc", nil, 422, "id", "abc"},
		{"GET /bisections/7/acts", nil, 404, "", "no bisection or comparison 7"},
		{"GET /runs/7/log", nil, 404, "", "no run 7"},
		{"GET /events?id=7", nil, 404, "", "7"},
		{"POST /bisections/1/pause", keys{"max_runs": 5}, 422, "max_runs", "unknown key"},
		{"POST /bisections/1/note", keys{"reason": strings.Repeat("x", 1<<20)}, 413, "", "too large"},
		{"POST /tokens", keys{"name": "ci", "role": "root"}, 422, "role", "operate"},
		{"POST /bisections/1/explode", nil, 404, "", "no route"},
		{"DELETE /bisections/1", nil, 405, "", "it takes GET"},
	} {
		method, path, _ := strings.Cut(c.line, " ")
		t.Run(c.line, func(t *testing.T) {
			wantProblem(t, s.Send(admin, method, "/api/v1"+path, c.body), c.status, c.field, c.words)
		})
	}
	preview := servertest.Call[api.Preview](s, "POST", "/bisections/preview", start("bad", "main"))
	if preview.Commits != 9 || preview.Forecast.Runs == 0 {
		t.Errorf("the preview is %+v", preview)
	}
	inquiries, jobs := servertest.Call[api.Page[api.Result]](s, "GET", "/inquiries", nil), servertest.Call[api.Page[api.Job]](s, "GET", "/jobs", nil)
	if len(inquiries.Items) != 0 || len(jobs.Items) != 1 {
		t.Errorf("%d inquiries and %d jobs are left", len(inquiries.Items), len(jobs.Items))
	}
}

func TestSteeringIsRecordedAndStreamed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	_, commits := s.Plant("unit", nil)
	found := s.Ended(bisect(s, "unit", commits[0], nil).ID)
	stream, err := s.Client.Open(t.Context(), client.Request{Method: "GET", Path: "/events", Query: url.Values{"id": {"1"}}})
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	events := bufio.NewScanner(stream)
	awaitEvent := func() {
		for events.Scan() && events.Text() != `data: {"id":1}` {
		}
		if events.Text() == "" {
			t.Fatalf("the stream ended: %v", events.Err())
		}
	}
	awaitEvent()

	run := *found.Culprits[0].BadRun
	acts := []struct {
		verb string
		body any
	}{
		{"note", keys{"reason": "first"}}, {"reopen", keys{"reason": "doubtful"}},
		{"unvoid", keys{"run": run}}, {"void", keys{"run": run, "reason": "noisy"}},
		{"skip", keys{"commit": commits[1], "through": commits[2]}}, {"unskip", keys{"commit": commits[1]}},
		{"add-run", keys{"commit": commits[3], "outcome": "pass"}}, {"hint", keys{"path": []string{"broken"}}},
		{"budget", keys{"max_runs": "99", "max_time": "48h"}},
	}
	for _, act := range acts {
		servertest.Call[api.Bisection](s, "POST", "/bisections/1/"+act.verb, act.body)
	}
	awaitEvent()
	if again := s.Ended(1); again.State != "found" || again.Spec.MaxRuns != 99 || *again.Culprits[0].Commit != commits[6] {
		t.Errorf("it ended as %s: %s", again.State, again.Answer)
	}
	for i, act := range servertest.Call[api.Page[api.Act]](s, "GET", "/bisections/1/acts", nil).Items {
		if act.Verb != acts[i].verb || act.By != "BISECTD_TOKEN" {
			t.Errorf("act %d is %+v", i, act)
		}
	}
	wantProblem(t, s.Send(admin, "POST", "/api/v1/bisections/1/pause", nil), 409, "", "whose state is found")
	wantProblem(t, s.Send(admin, "POST", "/api/v1/bisections/1/void", keys{"run": run}), 422, "reason", "needs a reason")

	s.Stop()
	for events.Scan() {
	}
	if events.Err() != nil {
		t.Errorf("a stopping server broke the stream off: %v", events.Err())
	}
}

func TestJobCanBeReadEditedAndSavedWithItsSecrets(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true})
	hooks := []any{"https://hooks.example.com/first-secret", keys{"url": "https://hooks.example.com/second-secret", "events": []string{"ended"}}}
	_, commits := s.Plant("unit", keys{"env": []string{"API_TOKEN=third-secret"}, "notify": hooks, "deploy_key": "PRIVATE KEY fourth-secret"})
	shown := servertest.Call[keys](s, "GET", "/jobs/unit", nil)
	if text := fmt.Sprint(shown); strings.Contains(text, "-secret") {
		t.Errorf("the job shows a secret: %s", text)
	}
	shown["notify"], shown["retries"] = shown["notify"].([]any)[1:], 7
	servertest.Call[api.Job](s, "PUT", "/jobs/unit", shown)
	saved, err := s.Instance.Store.Job(t.Context(), "unit")
	if spec := saved.Spec; err != nil || spec.Retries != 7 || spec.Env[0] != "API_TOKEN=third-secret" || spec.DeployKey != "PRIVATE KEY fourth-secret" ||
		len(spec.Notify) != 1 || spec.Notify[0].URL != "https://hooks.example.com/second-secret" {
		t.Errorf("saved %+v, %v", spec, err)
	}
	delete(shown, "name")
	wantProblem(t, s.Send(admin, "PUT", "/api/v1/jobs/copy", shown), 422, "env", "no saved secret")

	bisect(s, "unit", commits[0], nil)
	wantProblem(t, s.Send(admin, "DELETE", "/api/v1/jobs/unit", nil), 409, "", "bisectd cancel 1")
	servertest.Call[api.Bisection](s, "POST", "/bisections/1/cancel", nil)
	servertest.Call[any](s, "DELETE", "/jobs/unit", nil)
	wantProblem(t, s.Send(admin, "GET", "/api/v1/jobs/unit", nil), 404, "", "no job")
	if kept := s.Ended(1); kept.Job != nil {
		t.Errorf("the bisection still names job %s", *kept.Job)
	}
}
