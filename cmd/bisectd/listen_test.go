package main

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/job"
	"bisectd/internal/store/postgres/pgtest"
)

func TestInterruptedRunAdoptsItsCIJob(t *testing.T) {
	t.Setenv(job.WebhookSecretVariable, ciSecret)
	repo, dir := gittest.New(t), t.TempDir()
	good := repo.Commit("Begin", gittest.Files{"a": "a"})
	culprit := repo.Commit("Break it", gittest.Files{"broken": "yes"})
	var (
		calls atomic.Int64
		jobs  sync.WaitGroup
	)
	defer jobs.Wait()
	ci := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var asked struct{ URL, Ticket string }
		_ = json.NewDecoder(r.Body).Decode(&asked)
		calls.Add(1)
		jobs.Go(func() {
			if output, err := exec.CommandContext(t.Context(), "bisectd", "exec", "--url", asked.URL, "--ticket", asked.Ticket, "--retry-for", "2m").CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}))
	defer ci.Close()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	args := []string{
		"run", "--json", "--data-dir", t.TempDir(), "--database-url", pgtest.Database(t), "--repo", repo.Dir, "--good", good, "--deterministic", "--no-verify",
		"--runner", "webhook", "--webhook-url", ci.URL, "--public-url", "http://" + free.Addr().String(), "--",
		"sh", "-c", fmt.Sprintf("echo >>%s/began; until [ -e %[1]s/gate ]; do sleep 0.1; done; test ! -e broken", dir),
	}

	first := exec.CommandContext(t.Context(), "bisectd", args...)
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	began := func() int {
		lines, _ := os.ReadFile(filepath.Join(dir, "began"))
		return len(lines)
	}
	servertest.Eventually(t, "the first run to begin", func() bool { return began() == 1 })
	_ = first.Process.Signal(os.Interrupt)
	_ = first.Wait()
	if err := os.WriteFile(filepath.Join(dir, "gate"), nil, 0o600); err != nil {
		t.Fatal(err)
	}

	output, err := exec.CommandContext(t.Context(), "bisectd", args...).Output()
	var found api.Bisection
	if err != nil || json.Unmarshal(output, &found) != nil || found.Culprits[0].Suspects[0] != culprit {
		t.Fatalf("%v: %s", err, output)
	}
	if began() != found.Runs || int(calls.Load()) != found.Runs {
		t.Errorf("%d runs took %d calls, and began %d times", found.Runs, calls.Load(), began())
	}
}

func TestListenAndPublicURLCompleteEachOther(t *testing.T) {
	for given, want := range map[listenFlags]string{
		{"10.0.0.5:8421", ""}:                        "10.0.0.5:8421 http://10.0.0.5:8421",
		{"", "http://10.0.0.5:8421/"}:                ":8421 http://10.0.0.5:8421",
		{"", "http://localhost:8421"}:                "localhost:8421 http://localhost:8421",
		{"127.0.0.1:8421", "https://b.example.com"}:  "127.0.0.1:8421 https://b.example.com",
		{"", "https://b.example.com"}:                "--listen is missing",
		{"0.0.0.0:8421", ""}:                         "add --public-url",
		{"8421", ""}:                                 "a host and a fixed port",
		{"", "10.0.0.5:8421"}:                        "give a scheme",
		{":8421", "https://example.com/with/a/path"}: "no path",
	} {
		flags := given
		err := flags.complete()
		got := flags.listen + " " + flags.publicURL
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%+v gives %q, want %q", given, got, want)
		}
	}
}
