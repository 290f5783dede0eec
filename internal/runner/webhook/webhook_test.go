package webhook_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner"
	"bisectd/internal/runner/remote"
	"bisectd/internal/runner/remote/remotetest"
	"bisectd/internal/runner/runnertest"
	"bisectd/internal/runner/webhook"
	"bisectd/internal/store/postgres/pgtest"
)

const secret = "known-to-bisectd-and-the-CI-job"

func TestMain(m *testing.M) {
	// The CI jobs of these tests are this process too.
	for name, value := range map[string]string{job.WebhookSecretVariable: secret, runnertest.SecretName: runnertest.SecretValue, "CI_TOKEN": `to"ken &1`} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	pgtest.Main(m)
}

// ci is a CI system that takes the default request.
type ci struct {
	url  string
	mu   sync.Mutex
	busy map[string]int
}

// startCI runs a job for each request; they are numbered from 1.
func startCI(t *testing.T, run func(ctx context.Context, number int, options remote.Options)) *ci {
	c, number := &ci{busy: map[string]int{}}, 0
	var jobs sync.WaitGroup
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		options := remote.Options{Secret: secret, Environ: os.Environ(), Patience: time.Minute, Log: io.Discard, Notes: io.Discard}
		var asked struct{ URL, Ticket string }
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
			t.Error(err)
		}
		options.URL, options.Ticket = asked.URL, asked.Ticket
		c.mu.Lock()
		defer c.mu.Unlock()
		number++
		c.busy[asked.Ticket]++
		own := number
		jobs.Go(func() {
			run(t.Context(), own, options)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.busy[asked.Ticket]--
		})
	}))
	t.Cleanup(jobs.Wait)
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func TestConformance(t *testing.T) {
	t.Parallel()
	gateway := remotetest.Start(t, "127.0.0.1", &remote.Program{})
	gateway.Secret = secret
	c := startCI(t, func(ctx context.Context, _ int, options remote.Options) { _ = remote.Exec(ctx, options) })
	runnertest.Run(t, runnertest.Harness{
		Adopts: true, Blind: true,
		New: func(*testing.T) runner.Runner { return webhook.Runner{} },
		Connect: func(ctx context.Context, _ *testing.T, launch *runner.Launch) {
			launch.Place.WebhookURL = c.url
			gateway.Connect(ctx, launch)
		},
		Leftovers: func(_ *testing.T, launch runner.Launch) []string {
			c.mu.Lock()
			defer c.mu.Unlock()
			return make([]string, c.busy[launch.Ticket])
		},
	})
}

func TestValuesStayTextInEachPartOfTheRequest(t *testing.T) {
	var got string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = fmt.Sprintln(r.URL.RequestURI(), r.Header.Get("X-Token"), r.Header.Get("Content-Type"), string(body))
	}))
	defer server.Close()
	for body, want := range map[string]string{
		`{"a": {"t": "{{ ticket }}{{env.CI_TOKEN}}"}}`: `application/json {"a": {"t": "Tto\"ken \u00261"}}`,
		"t={{ticket}}&k={{env.CI_TOKEN}}":              "application/x-www-form-urlencoded t=T&k=to%22ken%20%261",
	} {
		launch := runner.Launch{Ticket: "T", Member: job.Member{Name: "east", Env: []string{"ZONE=a/b"}}}
		launch.Order.Commit = "0123456789"
		launch.Place.Webhook = job.Webhook{WebhookURL: server.URL + "/{{member.ZONE}}?c={{commit:4}}", WebhookHeader: []string{"X-Token: {{env.CI_TOKEN}}"}, WebhookBody: body}
		if err := (webhook.Runner{}).Start(t.Context(), launch); err != nil || got != `/a%2Fb?c=0123 to"ken &1 `+want+"\n" {
			t.Errorf("%s was sent as %s: %v", body, got, err)
		}
	}
}

func TestAnswersThatStartNothingAreReasonsWithoutSecrets(t *testing.T) {
	for want, answer := range map[string]http.HandlerFunc{
		"401 Unauthorized: bad token=***&key=***": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "bad "+r.URL.RawQuery, http.StatusUnauthorized)
		},
		"302 Found: /login":        func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"cannot reach the webhook": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"<nil>": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/queue/item/7/", http.StatusSeeOther)
		},
	} {
		server := httptest.NewServer(answer)
		var launch runner.Launch
		launch.Place.WebhookURL = server.URL + "?token={{env.CI_TOKEN}}&key=written-out"
		if got := fmt.Sprint(webhook.Runner{}.Start(t.Context(), launch)); !strings.Contains(got, want) || strings.Contains(got, "written-out") {
			t.Errorf("got %q, want %q", got, want)
		}
		server.Close()
	}
}

func TestCheckRefusesARequestThatCannotBeMade(t *testing.T) {
	for want, hook := range map[string]job.Webhook{
		"ABSENT is not set":         {WebhookBody: "t={{ticket}}&k={{env.ABSENT}}"},
		"ABSENT must hold a secret": {WebhookSecret: "ABSENT"},
		"each member ZONE":          {WebhookBody: "t={{ticket}}&z={{member.ZONE}}"},
		"not valid JSON":            {WebhookBody: `{"ticket": {{ticket}}}`},
	} {
		hook.WebhookURL = "https://ci.example.com"
		if err := (webhook.Runner{}).Check(t.Context(), job.Spec{Place: job.Place{Webhook: hook}}, []job.Member{{}}, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRetryAfterHoldsBackEveryAttempt(t *testing.T) {
	requests := make(chan struct{}, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests <- struct{}{}
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	// It stays open, so that no other test is given its port.
	launch := runner.Launch{Place: job.Place{Webhook: job.Webhook{WebhookURL: server.URL}}, Ticket: "first"}
	first := webhook.Runner{}.Start(t.Context(), launch)
	launch.Ticket = "second"
	second := webhook.Runner{}.Start(t.Context(), launch)
	if len(requests) != 1 || !strings.Contains(fmt.Sprint(first), "429") || !strings.Contains(fmt.Sprint(second), "asked for no request before") {
		t.Errorf("%d requests, which gave %v and %v", len(requests), first, second)
	}
}
