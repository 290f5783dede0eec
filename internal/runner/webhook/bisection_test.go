package webhook_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/runner/remote"
)

type keys = servertest.Keys

// The CI jobs that misbehave, by their number.
const (
	neverStarts = iota + 1
	startsLate
	reportsLate
	startsTwice
	reportsTwice
)

const forgedFailure = `{"result": {"phases": [{"phase": "command", "exit_code": 1}]}}`

func attemptsOf(s *servertest.Server, run int64) []api.Attempt {
	detail, _ := s.Instance.Reader.Run(context.Background(), run) // There may be none yet.
	return detail.Attempts
}

// doubling leads to a server, and sends each result a second time, as a failure, before it loses the answer.
func doubling(t *testing.T, s *servertest.Server) string {
	target, _ := url.Parse(s.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var once sync.Once
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lose := false
		if strings.HasSuffix(r.URL.Path, "finish") {
			once.Do(func() { lose = true })
		}
		if !lose {
			proxy.ServeHTTP(w, r)
			return
		}
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		if again := s.Send(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), "POST", r.URL.Path, forgedFailure); again.Status != http.StatusUnauthorized {
			t.Errorf("a second result gave %d", again.Status)
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestBisectionWithResultsThatComeTwiceLateAndNever(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	doubled := doubling(t, s)
	givenUp := func(number int) {
		servertest.Eventually(t, "the attempt to be given up", func() bool { return len(attemptsOf(s, 1)) > number })
	}
	c := startCI(t, func(ctx context.Context, number int, options remote.Options) {
		switch number {
		case neverStarts:
		case startsLate:
			givenUp(number)
			if err := remote.Exec(ctx, options); !errors.Is(err, remote.ErrRefused) {
				t.Errorf("a job that started late gave %v", err)
			}
		case reportsLate:
			token := strings.Repeat("late", 8)
			s.Send("", "POST", remote.Prefix+"redeem", remote.Redemption{Ticket: options.Ticket, Secret: secret, Token: token})
			givenUp(number)
			if late := s.Send(token, "POST", remote.Prefix+"finish", forgedFailure); late.Status != http.StatusUnauthorized {
				t.Errorf("a late result gave %d", late.Status)
			}
		case startsTwice:
			other := make(chan error)
			go func() { other <- remote.Exec(ctx, options) }()
			if a, b := remote.Exec(ctx, options), <-other; (a == nil) == (b == nil) || !errors.Is(errors.Join(a, b), remote.ErrRefused) {
				t.Errorf("two jobs with one ticket gave %v and %v", a, b)
			}
		case reportsTwice:
			options.URL = doubled
			fallthrough
		default:
			if err := remote.Exec(ctx, options); err != nil && ctx.Err() == nil {
				t.Errorf("job %d: %v", number, err)
			}
		}
	})
	_, commits := s.Plant("job", keys{"runner": "webhook", "webhook_url": c.url, "wait_timeout": "8s", "silence_timeout": "8s", "retries": 10})
	found := s.Ended(servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": "job", "good": commits[0]}).ID)
	if len(found.Culprits) != 1 || found.Culprits[0].Suspects[0] != commits[6] || found.Culprits[0].Verified == nil {
		t.Fatalf("want %s, got %+v", commits[6], found)
	}
	var summary []string
	for _, a := range attemptsOf(s, 1) {
		summary = append(summary, a.Ending+": "+a.Detail)
	}
	want := []string{
		"infrastructure: the attempt did not start within 8s", "infrastructure: the attempt did not start within 8s",
		"infrastructure: nothing was heard of the attempt for 8s", "result: ",
	}
	if fmt.Sprint(summary) != fmt.Sprint(want) {
		t.Errorf("the first run went %q", summary)
	}
}

// pending starts a bisection, and returns what its first CI job is given.
func pending(t *testing.T, s *servertest.Server, further keys) remote.Options {
	jobs := make(chan remote.Options, 100)
	further["runner"], further["webhook_url"] = "webhook", startCI(t, func(_ context.Context, _ int, options remote.Options) { jobs <- options }).url
	_, commits := s.Plant("job", further)
	servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": "job", "good": commits[0]})
	return <-jobs
}

func TestTicketAndTokenOpenOneAttemptAndNothingElse(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	ticket, token := pending(t, s, keys{}).Ticket, strings.Repeat("mine", 8)
	for _, step := range []struct {
		what, bearer, request string
		body                  any
		want                  int
	}{
		{"a ticket without the secret", "", "POST attempt/redeem", remote.Redemption{Ticket: ticket, Token: token}, 401},
		{"the secret without a ticket", "", "POST attempt/redeem", remote.Redemption{Secret: secret, Token: token}, 401},
		{"a token that could be guessed", "", "POST attempt/redeem", remote.Redemption{Ticket: ticket, Secret: secret}, 400},
		{"a ticket as a token", ticket, "POST attempt/finish", forgedFailure, 401},
		{"no token", "", "GET attempt/tree", nil, 401},
		{"the binary without a ticket", "", "GET attempt/program", nil, 401},
		{"an administrator's token", servertest.AdminToken, "POST attempt/finish", forgedFailure, 401},
		{"a secret with a line end", "", "POST attempt/redeem", remote.Redemption{Ticket: ticket, Secret: secret + "\n", Token: token}, 200},
		{"the same token again", "", "POST attempt/redeem", remote.Redemption{Ticket: ticket, Secret: secret, Token: token}, 200},
		{"another token", "", "POST attempt/redeem", remote.Redemption{Ticket: ticket, Secret: secret, Token: token + "2"}, 401},
		{"its own tree", token, "GET attempt/tree", nil, 200},
		{"the API", token, "GET jobs", nil, 401},
		{"an artifact outside the checkout", token, "POST attempt/artifact?path=../up", "text", 400},
		{"an unknown phase", token, "POST attempt/phase", `{"phase": "done"}`, 400},
		{"an unknown stream", token, "POST attempt/log", `{"chunks": [{"phase": "command", "stream": "bold"}]}`, 400},
		{"a result that is no JSON", token, "POST attempt/finish", "passed", 400},
	} {
		method, path, _ := strings.Cut(step.request, " ")
		if reply := s.Send(step.bearer, method, "/api/v1/"+path, step.body); reply.Status != step.want {
			t.Errorf("%s gave %d, want %d: %.200s", step.what, reply.Status, step.want, reply.Body)
		}
	}
	if attempts := attemptsOf(s, 1); len(attempts) != 1 || attempts[0].Ending != "" {
		t.Errorf("the attempts are %+v", attempts)
	}
}

func TestEndingACIJobRunsItsTeardownAndKeepsItsLog(t *testing.T) {
	t.Parallel()
	for want, end := range map[string]func(*servertest.Server, context.CancelFunc){
		"interrupted: the run is no longer wanted": func(s *servertest.Server, _ context.CancelFunc) {
			servertest.Call[api.Bisection](s, "POST", "/bisections/1/cancel", nil)
		},
		"infrastructure: the attempt was given up where it ran: `bisectd exec` was told to stop": func(_ *servertest.Server, stopJob context.CancelFunc) { stopJob() },
	} {
		s := servertest.Start(t, servertest.Options{})
		options := pending(t, s, keys{"command": []string{"sh", "-c", "echo ready $BISECTD_WEBHOOK_SECRET; sleep 600"}, "teardown": "echo torn down", "silence_timeout": "12s"})
		ctx, stopJob := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- remote.Exec(ctx, options) }()
		log := func() string {
			return fmt.Sprint(servertest.Call[api.Log](s, "GET", "/runs/1/log?attempt=1", nil).Chunks)
		}
		servertest.Eventually(t, "the live log", func() bool { return strings.Contains(log(), "ready\n") })
		end(s, stopJob)
		if err := <-ended; err == nil {
			t.Error("a job without a result ended well")
		}
		servertest.Eventually(t, "the attempt to end", func() bool { return attemptsOf(s, 1)[0].Ending != "" })
		if a := attemptsOf(s, 1)[0]; a.Ending+": "+a.Detail != want || !strings.Contains(log(), "torn down") {
			t.Errorf("it ended as %s: %s, with the log %s", a.Ending, a.Detail, log())
		}
		stopJob()
	}
}

func TestTreeThatWasChangedOnItsWayIsNotRun(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	options := pending(t, s, keys{})
	target, _ := url.Parse(s.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(r *http.Response) error {
		if strings.HasSuffix(r.Request.URL.Path, "tree") {
			r.Body = io.NopCloser(bytes.NewReader(make([]byte, r.ContentLength)))
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	defer server.Close()
	options.URL = server.URL
	if err := remote.Exec(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	if a := attemptsOf(s, 1)[0]; a.Ending != "infrastructure" || !strings.Contains(a.Detail, "SHA-256") || len(a.Phases) > 0 {
		t.Errorf("the attempt is %+v", a)
	}
}
