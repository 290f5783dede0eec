package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bisectd/internal/api/client"
)

const testToken = "test-administrator-token"

// TestServerScripts plays the transcripts in testdata/server, in which commands are a server's clients.
func TestServerScripts(t *testing.T) {
	params := scriptParams(t, "testdata/server")
	var servers sync.Map
	// serve [FLAG]... starts a server on the script's database, and terminate stops it, which must go well.
	params.Cmds["serve"] = func(ts *testscript.TestScript, _ bool, args []string) {
		var environ []string
		for _, name := range []string{"BISECTD_DATABASE_URL", "BISECTD_DATA_DIR", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "SERVER_SECRET"} {
			environ = append(environ, name+"="+ts.Getenv(name))
		}
		s := startServe(t, environ, args...)
		ts.Defer(s.kill)
		ts.Setenv("BISECTD_SERVER", s.url)
		ts.Setenv("BISECTD_TOKEN", testToken)
		ts.Setenv("SERVER_ADDRESS", strings.TrimPrefix(s.url, "http://"))
		servers.Store(ts, s)
	}
	params.Cmds["terminate"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		s, _ := servers.Load(ts)
		ts.Check(s.(*served).Process.Signal(syscall.SIGTERM))
		ts.Check(s.(*served).wait())
	}
	testscript.Run(t, params)
}

// served is `bisectd serve` as a process of its own.
type served struct {
	*exec.Cmd
	url    string
	client *client.Client
	// wait returns how the process ended; it may be called again.
	wait func() error
}

// startServe starts a server on a free port, unless args name one, and waits until it serves.
func startServe(t testing.TB, environ []string, args ...string) *served {
	t.Helper()
	if !slices.Contains(args, "--listen") {
		args = append(args, "--listen", "127.0.0.1:0")
	}
	s := &served{Cmd: exec.Command("bisectd", append([]string{"serve", "--log-json"}, args...)...)}
	s.Env = append(append(os.Environ(), "BISECTD_TOKEN="+testToken, "BISECTD_PUBLIC_URL=", "TMPDIR="+t.TempDir()), environ...)
	log, written, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	s.Stderr = written
	err = s.Start()
	written.Close()
	if err != nil {
		t.Fatal(err)
	}
	s.wait = sync.OnceValue(s.Wait)
	t.Cleanup(func() {
		s.kill()
		log.Close()
	})
	var said string
	for lines := bufio.NewScanner(log); s.url == "" && lines.Scan(); said += lines.Text() + "\n" {
		var entry struct{ Msg, URL string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "serving" {
			s.url = entry.URL
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	if s.client, err = client.New(s.url, testToken); err != nil {
		t.Fatalf("the server did not start:\n%s", said)
	}
	return s
}

func (s *served) kill() {
	_ = s.Process.Kill()
	_ = s.wait()
}
