package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/job"
	"bisectd/internal/service/forge/forgetest"
	"bisectd/internal/store/postgres"
)

// A table that a release's dump leaves empty is checked by no later release.
func TestTheNextDumpFillsEveryTable(t *testing.T) {
	s := servertest.Start(t, servertest.Options{})
	makeEveryKindOfRow(t, s)
	for column, values := range readColumns(t, s.DatabaseURL) {
		if len(values) == 0 {
			t.Errorf("%s has no value; add such a row to makeEveryKindOfRow", column)
		}
	}
}

// writeDump saves a live server's database, and what the API says of it once it is restored.
func writeDump(t *testing.T, name string) {
	s := servertest.Start(t, servertest.Options{})
	repo := makeEveryKindOfRow(t, s)
	raw := filepath.Join(t.TempDir(), "raw.sql")
	if err := postgres.Backup(t.Context(), s.DatabaseURL, raw, postgres.BackupOptions{}); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(raw)
	host, _ := os.Hostname()
	sql := strings.ReplaceAll(string(text), repo, "/srv/example")
	sql = regexp.MustCompile(`\b`+regexp.QuoteMeta(host)+`\b`).ReplaceAllString(sql, "build-1")
	sql = regexp.MustCompile(`("kernel": ?")[^"]*`).ReplaceAllString(sql, "${1}linux 6.1.0")
	// An older psql does not know these lines.
	sql = regexp.MustCompile(`(?m)^\\(un)?restrict .*\n`).ReplaceAllString(sql, "")
	writeFile(t, name+".sql", sql)

	reader := servertest.Start(t, servertest.Options{DatabaseURL: restored(t, name+".sql"), Idle: true})
	replies := map[string]any{}
	for _, path := range strings.Fields(`/jobs /tokens /pools /notifications /regressions /inquiries
		/bisections/1 /bisections/1/runs /bisections/1/decisions /bisections/1/acts /comparisons/2 /runs/1 /runs/1/log
		/jobs/nightly/series /jobs/nightly/series/1 /jobs/nightly/results /jobs/nightly/watch /jobs/posted/versions /regressions/1`) {
		replies[path] = servertest.Call[any](reader, "GET", path, nil)
	}
	document, _ := json.MarshalIndent(replies, "", " ")
	writeFile(t, name+".json", string(document)+"\n")
}

func makeEveryKindOfRow(t *testing.T, s *servertest.Server) (repoDir string) {
	type keys = servertest.Keys
	post := func(path string, body any) api.Inquiry { return servertest.Call[api.Inquiry](s, "POST", path, body) }
	hooks := acceptingHooks(t)
	script := `test -e broken && echo "latency: 3 s" >out.txt || echo "latency: 2 s" >out.txt; cat out.txt`
	repo, commits := s.Plant("nightly", keys{
		"command": []string{"sh", "bench.sh"}, "metric": "latency", "artifacts": []string{"out.txt"}, "branch": "main",
		"files":    []keys{{"role": "script", "path": "bench.sh", "mode": "100644", "content": []byte(script)}},
		"schedule": "0 3 1 1 *", "auto_bisect": true, "notify": []keys{{"url": hooks}},
	})
	if _, err := s.Tokens.SignIn(t.Context(), s.Token(api.Operate)); err != nil {
		t.Fatal(err)
	}

	s.Ended(post("/bisections", keys{"job": "nightly", "good": commits[0]}).ID)
	post("/bisections/1/add-run", keys{"commit": commits[1], "value": "2 s", "reason": "made by hand"})
	post("/bisections/1/void", keys{"run": 1, "reason": "a backup was running"})
	post("/bisections/1/hint", keys{"commit": commits[6]})
	s.Ended(1)
	post("/comparisons", keys{"job": "nightly", "a": commits[0], "b": commits[9]})

	for night := range 30 {
		at := night / 3
		body := fmt.Sprintf("latency: %d.0%d s\n", 2+at/6, night%3)
		servertest.Call[api.Receipt](s, "POST", fmt.Sprintf("/jobs/nightly/results?commit=%s&run=%d", commits[at], night), body)
	}
	servertest.Call[api.Task](s, "POST", "/jobs/nightly/trigger", nil)
	servertest.Eventually(t, "a bisected regression, and no open inquiry", func() bool {
		regressions := servertest.Call[api.Page[api.Regression]](s, "GET", "/regressions", nil).Items
		open := servertest.Call[api.Page[api.Result]](s, "GET", "/inquiries?state=queued,running", nil).Items
		return len(regressions) > 0 && regressions[0].Bisection != nil && len(open) == 0
	})

	servertest.Call[api.Regression](s, "POST", "/regressions/1/accept", keys{"reason": "the price of a feature"})

	// A job that is saved again keeps its first version, and this one posts its answer.
	t.Setenv("FORGE_TOKEN", forgetest.Token)
	forge := forgetest.Start(t, job.GitHub)
	forge.Change(func(state *forgetest.State) {
		state.Authors[commits[6]] = ""
		state.PullRequests = []forgetest.PullRequest{{Number: 7, Commits: commits[6:7], Merged: true}}
	})
	posted := keys{"repo": repo.Dir, "command": []string{"sh", "-c", "test ! -e broken"}, "deterministic": true}
	servertest.Call[api.Job](s, "PUT", "/jobs/posted", posted)
	maps.Copy(posted, keys{"post_token": "FORGE_TOKEN", "forge": "github", "forge_url": forge.Page})
	servertest.Call[api.Job](s, "PUT", "/jobs/posted", posted)
	answered := post("/bisections", keys{"job": "posted", "good": commits[0]})
	servertest.Eventually(t, "a posted answer", func() bool {
		sent := s.Ended(answered.ID).Post
		return sent != nil && sent.State == "delivered"
	})

	// A run that waits for a CI job holds a ticket and a pool's member.
	t.Setenv("CI_SECRET", "only-for-this-test")
	servertest.Call[api.Pool](s, "PUT", "/pools/clusters", keys{"members": []keys{{"name": "east"}, {"name": "west"}}})
	remote := post("/bisections", keys{"job": "nightly", "good": commits[0], "runner": "webhook", "webhook_url": hooks, "webhook_secret": "CI_SECRET", "pool": "clusters"})
	servertest.Eventually(t, "a ticket", func() bool { return len(readColumns(t, s.DatabaseURL)["tickets.attempt_id"]) > 0 })
	post(fmt.Sprintf("/bisections/%d/pause", remote.ID), nil)
	return repo.Dir
}

// acceptingHooks returns the address of a server that accepts any request.
func acceptingHooks(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	return server.URL
}
