// Package servertest starts a real server on a real Postgres, for tests.
package servertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/api/client"
	"bisectd/internal/api/server"
	"bisectd/internal/git/gittest"
	"bisectd/internal/service"
	"bisectd/internal/service/auth"
	"bisectd/internal/store/postgres/pgtest"
)

// AdminToken is the fixed token of every test server.
const AdminToken = "test-administrator-token"

// patience is long, since it matters only when a test fails.
const patience = 2 * time.Minute

// Options change a test server; the zero value gives one on a new database.
type Options struct {
	DatabaseURL string
	PublicURL   string
	// Listen is by default a free port of 127.0.0.1.
	Listen string
	// Daemon is what the server runs with. Its slots default to 2, and its environment to the test's.
	Daemon service.Daemon
	// Idle leaves out the workers and the background loops, so nothing is decided or run.
	Idle bool
	// Prepare is called before the server starts, for example to mount pages.
	Prepare func(*server.Server)
}

// Server is a running server. It stops when its test ends.
type Server struct {
	*server.Server
	URL         string
	DatabaseURL string
	Tokens      auth.Tokens
	// Client is an administrator's.
	Client *client.Client
	// Stop drains and stops the server; it may be called again.
	Stop func()

	t testing.TB
}

// Start starts a server on a free port of this machine.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	if options.DatabaseURL == "" {
		options.DatabaseURL = pgtest.Database(t)
	}
	if options.Daemon.Work.Slots == 0 {
		options.Daemon.Work.Slots = 2
	}
	if options.Daemon.Work.Environ == nil {
		options.Daemon.Work.Environ = os.Environ()
	}
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	n, err := service.Open(t.Context(), service.Options{DataDir: t.TempDir(), DatabaseURL: options.DatabaseURL, Served: true, Token: AdminToken, Log: log})
	check(t, err)
	listener, err := net.Listen("tcp", cmp.Or(options.Listen, "127.0.0.1:0"))
	check(t, err)
	s := &Server{URL: "http://" + listener.Addr().String(), DatabaseURL: options.DatabaseURL, Tokens: n.Tokens, t: t}
	s.Server, err = server.New(n, listener, server.Options{PublicURL: options.PublicURL})
	check(t, err)
	s.Client, err = client.New(s.URL, AdminToken)
	check(t, err)
	if options.Prepare != nil {
		options.Prepare(s.Server)
	}

	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() {
		if options.Idle {
			stopped <- s.Serve(ctx)
		} else {
			stopped <- n.Run(ctx, options.Daemon, s.Serve)
		}
	}()
	s.Stop = sync.OnceFunc(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		if err := <-stopped; err != nil {
			t.Errorf("the server ended with %v", err)
		}
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.Stop)
	return s
}

// Token makes a token with a role, named after it, and returns its secret.
func (s *Server) Token(role api.Role) string {
	s.t.Helper()
	token, err := s.Tokens.Create(s.t.Context(), api.NewToken{Name: string(role), Role: string(role)}, "the test")
	check(s.t, err)
	return token.Secret
}

// Reply is a server's whole answer.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Send makes a request with a token, or with none, to a path from the root.
// A body that is no string or []byte is sent as JSON. Headers come as name, value.
func (s *Server) Send(token, method, path string, body any, headers ...string) Reply {
	s.t.Helper()
	var data []byte
	switch body := body.(type) {
	case nil:
	case string:
		data = []byte(body)
	case []byte:
		data = body
	default:
		var err error
		data, err = json.Marshal(body)
		check(s.t, err)
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, bytes.NewReader(data))
	check(s.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(s.t, err)
	return Reply{response.StatusCode, response.Header, string(text)}
}

// Call makes an administrator's request to a path below /api/v1, which must succeed, and decodes its answer.
func Call[T any](s *Server, method, path string, body any) (document T) {
	s.t.Helper()
	reply := s.Send(AdminToken, method, "/api/v1"+path, body)
	if reply.Status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %d %s", method, path, reply.Status, reply.Body)
	}
	if reply.Body != "" {
		check(s.t, json.Unmarshal([]byte(reply.Body), &document))
	}
	return document
}

// Keys is a JSON object.
type Keys map[string]any

// Plant saves a job on a new repository of ten commits, whose command fails from the
// seventh on. It returns the repository, and the commits with the culprit at index 6.
func (s *Server) Plant(job string, keys Keys) (*gittest.Repo, []string) {
	s.t.Helper()
	repo := gittest.New(s.t)
	commits := make([]string, 10)
	for i := range commits {
		files := gittest.Files{fmt.Sprint("file", i): "text\n"}
		if i == 6 {
			files["broken"] = "yes\n"
		}
		commits[i] = repo.Commit(fmt.Sprint("Change ", i), files)
	}
	spec := Keys{"repo": repo.Dir, "command": []string{"sh", "-c", "echo testing $BISECTD_COMMIT; test ! -e broken"}, "deterministic": true}
	for name, value := range keys {
		spec[name] = value
	}
	Call[api.Job](s, http.MethodPut, "/jobs/"+job, spec)
	return repo, commits
}

// Ended waits for a bisection to end.
func (s *Server) Ended(id int64) (bisection api.Bisection) {
	s.t.Helper()
	Eventually(s.t, fmt.Sprintf("bisection %d to end", id), func() bool {
		bisection = Call[api.Bisection](s, http.MethodGet, fmt.Sprint("/bisections/", id), nil)
		return bisection.Ended()
	})
	return bisection
}

// Eventually waits for something to hold.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", patience, what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
