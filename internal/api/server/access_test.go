package server_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"bisectd/internal/api"
	"bisectd/internal/api/server"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/service/auth"
)

func TestEveryRouteAsksForItsRole(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true})
	below := map[string]string{"operate": s.Token(api.Read), "administer": s.Token(api.Operate)}
	for path, item := range s.Document().Paths {
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op == nil {
				continue
			}
			t.Run(op.OperationID, func(t *testing.T) {
				path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "1")
				if len(op.Security) == 0 || op.Security[0]["token"] == nil {
					// It has its own way to know a caller.
					if reply := s.Send("", op.Method, path, nil); reply.Status < 400 {
						t.Errorf("%s answers a stranger with %d", path, reply.Status)
					}
					return
				}
				role := op.Security[0]["token"][0]
				if role == "read" && op.Method != "GET" {
					t.Errorf("a reader may %s", op.Method)
				}
				wantProblem(t, s.Send("", op.Method, path, nil), 401, "Authorization", "Bearer TOKEN")
				wantProblem(t, s.Send("bisectd_wrong", op.Method, path, nil), 401, "Authorization", "unknown or revoked")
				if token, ok := below[role]; ok {
					wantProblem(t, s.Send(token, op.Method, path, nil), 403, "", "needs the role "+role)
				}
			})
		}
	}
}

func TestOperatorCannotChangeWhatRuns(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true})
	repo, commits := s.Plant("unit", nil)
	repo.Branch("proposal", "main")
	proposed := repo.Commit("Proposed by a stranger", gittest.Files{"new": "x"})
	repo.Switch("main")
	repo.Git("update-ref", "refs/pull/1/head", proposed)
	repo.Git("branch", "-D", "proposal")
	operator := s.Token(api.Operate)
	post := func(path string, body keys) servertest.Reply { return s.Send(operator, "POST", "/api/v1"+path, body) }

	for name, value := range (keys{"command": []string{"true"}, "env": []string{"A=b"}, "repo": repo.Dir, "files": []any{}, "notify": []string{}, "refs": []string{"*"}}) {
		wantProblem(t, post("/bisections", keys{"job": "unit", "good": commits[0], name: value}), 403, name, "only the search's settings")
	}
	wantProblem(t, post("/bisections", keys{"repo": repo.Dir, "command": []string{"true"}, "good": commits[0]}), 403, "job", "must name a job")
	wantProblem(t, post("/bisections", keys{"job": "unit", "good": commits[0], "bad": proposed}), 403, "bad", "none of the job's refs")
	wantProblem(t, post("/comparisons", keys{"job": "unit", "a": "main", "b": "pull/1/head"}), 403, "b", "none of the job's refs")
	wantProblem(t, post("/comparisons", keys{"job": "unit", "a": "main", "b_patch": []byte("diff")}), 403, "patch", "cannot run a patch")
	wantProblem(t, post("/bisections", keys{"job": "unit", "test": strings.Repeat("x", 1<<20)}), 413, "", "too large")
	if reply := post("/bisections", keys{"job": "unit", "good": commits[0], "confidence": "99%"}); reply.Status != 201 || !strings.Contains(reply.Body, `"created_by":"operate"`) {
		t.Errorf("the search's settings gave %d %s", reply.Status, reply.Body)
	}
}

func TestTokensAreMadeOnceAndRevoked(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true})
	made := servertest.Call[api.Token](s, "POST", "/tokens", api.NewToken{Name: "ci", Role: "operate"})
	if reply := s.Send(made.Secret, "GET", "/api/v1/session", nil); !strings.Contains(reply.Body, `"name":"ci","role":"operate"`) {
		t.Errorf("the session is %s", reply.Body)
	}
	wantProblem(t, s.Send(admin, "POST", "/api/v1/tokens", made.NewToken), 409, "", "already a token")
	servertest.Call[any](s, "DELETE", "/tokens/ci", nil)
	wantProblem(t, s.Send(made.Secret, "GET", "/api/v1/session", nil), 401, "Authorization", "revoked")
	if listed := servertest.Call[api.Page[api.Token]](s, "GET", "/tokens", nil).Items; len(listed) != 1 || listed[0].Secret != "" || listed[0].RevokedAt == nil || listed[0].LastUsedAt == nil {
		t.Errorf("listed %+v", listed)
	}
	servertest.Call[api.Token](s, "POST", "/tokens", made.NewToken)

	if secret, err := s.Tokens.First(t.Context()); secret != "" || err != nil {
		t.Errorf("beside a fixed token, the first start made %q, %v", secret, err)
	}
	stored := auth.Tokens{Store: s.Instance.Store}
	first, _ := stored.First(t.Context())
	if who, err := stored.Identify(t.Context(), first); err != nil || who.Role != api.Administer {
		t.Errorf("the first token is %+v, %v", who, err)
	}
	servertest.Call[any](s, "DELETE", "/tokens/admin", nil)
	if secret, err := stored.First(t.Context()); secret != "" || err != nil {
		t.Errorf("a later start made %q, %v", secret, err)
	}
	if _, err := stored.Identify(t.Context(), ""); err == nil {
		t.Error("an empty token passes where none is fixed")
	}
}

func TestHostOriginAndStreamGuards(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true, PublicURL: "https://bisectd.example.com/"})
	for _, host := range []string{"bisectd.example.com", "BISECTD.example.com:443", "localhost:8420", "127.0.0.1", "[::1]:8420"} {
		if reply := s.Send(admin, "GET", "/api/v1/jobs", nil, "Host", host); reply.Status != 200 {
			t.Errorf("as %s it answers %d", host, reply.Status)
		}
	}
	for _, path := range []string{"/api/v1/jobs", "/api/v1/openapi.json", "/"} {
		wantProblem(t, s.Send(admin, "GET", path, nil, "Host", "other.example.com"), 403, "Host", "--allow-host")
	}
	for _, path := range []string{"/healthz", "/readyz"} {
		if reply := s.Send("", "GET", path, nil, "Host", "other.example.com"); reply.Status != 200 {
			t.Errorf("%s answers a probe with %d", path, reply.Status)
		}
	}
	wantProblem(t, s.Send(admin, "DELETE", "/api/v1/jobs/x", nil, "Origin", "https://other.example.com"), 403, "Origin", "another site")
	wantProblem(t, s.Send(admin, "DELETE", "/api/v1/jobs/x", nil, "Origin", "https://bisectd.example.com"), 404, "", "no job")

	s.AddStreams(server.MaxStreams)
	wantProblem(t, s.Send(admin, "GET", "/api/v1/events", nil), 429, "", "1000 streams")
	servertest.Eventually(t, "the refused stream to be uncounted", func() bool { return s.AddStreams(0) == server.MaxStreams })
}
