package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/api"
	"bisectd/internal/git/gittest"
	"bisectd/internal/store/postgres/pgtest"
)

// fault is what befalls one write to the database.
type fault string

const (
	killedBefore fault = "killed before"
	killedAfter  fault = "killed after"
	landsUnseen  fault = "lands unseen"
)

// TestCrashAtEverySideEffect spoils each write of a whole bisection in turn.
// Between those writes lie the other side effects: a checkout, a process, its removal.
func TestCrashAtEverySideEffect(t *testing.T) {
	repo := gittest.New(t)
	commits := repo.Line(3, func(i int) gittest.Files {
		if i == 2 {
			return gittest.Files{"bug": ""}
		}
		return nil
	})
	for _, f := range []fault{killedBefore, killedAfter, landsUnseen} {
		t.Run(string(f), func(t *testing.T) {
			t.Parallel()
			write := 1
			for crashOnce(t, repo.Dir, commits, f, write) {
				write++
			}
			// Three runs each take a decision, a claim, a result and a release.
			if write < 12 {
				t.Fatalf("only %d writes were seen", write)
			}
		})
	}
}

// crashOnce runs a bisection to its end, and says whether it came to that write.
func crashOnce(t *testing.T, repo string, commits []string, f fault, write int) bool {
	t.Helper()
	database, folder := pgtest.Database(t), t.TempDir()
	ledger := filepath.Join(folder, "ledger")
	bisect := func(url string) *exec.Cmd {
		// Each run leaves a child behind, which bisectd must end.
		script := `sleep 600 >/dev/null 2>&1 & echo $BISECTD_RUN $! >>"$LEDGER"; test ! -e bug`
		cmd := exec.Command("bisectd", "run", "--repo", repo, "--good", commits[0], "--deterministic", "--no-verify", "--json",
			"--data-dir", folder, "--database-url", url, "--", "sh", "-c", script)
		cmd.Env = append(os.Environ(), "LEDGER="+ledger)
		return cmd
	}
	if out, err := exec.Command("bisectd", "list", "--data-dir", folder, "--database-url", database).CombinedOutput(); err != nil {
		t.Fatalf("migrating: %v: %s", err, out)
	}
	s := &saboteur{fault: f, target: int64(write)}
	first := bisect(s.listen(t, database))
	var said bytes.Buffer
	first.Stderr = &said
	s.starting.Lock()
	err := first.Start()
	s.victim = first.Process
	s.starting.Unlock()
	if err != nil {
		t.Fatal(err)
	}
	// The first two writes submit the bisection; an error there is the caller's to see.
	if err := first.Wait(); err != nil && f == landsUnseen && write > 2 {
		t.Errorf("write %d: %v: %s", write, err, &said)
	}
	s.close()

	conn, err := pgx.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	count := func(sql string) (n int) {
		if err := conn.QueryRow(t.Context(), "SELECT count(*) FROM "+sql).Scan(&n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	if count("inquiries WHERE state = 'found'") == 0 {
		if out, err := bisect(database).CombinedOutput(); err != nil {
			t.Fatalf("write %d: the second command: %v: %s", write, err, out)
		}
	}
	out, err := exec.Command("bisectd", "list", "--json", "--data-dir", folder, "--database-url", database).Output()
	var listed api.Page[api.Bisection]
	if err := cmp.Or(err, json.Unmarshal(out, &listed)); err != nil || len(listed.Items) != 1 {
		t.Fatalf("write %d: %v: listed %s", write, err, out)
	}
	result := listed.Items[0]
	if len(result.Culprits) != 1 || *result.Culprits[0].Commit != commits[2] || result.Runs != 3 {
		t.Errorf("write %d: %d runs, and: %s", write, result.Runs, result.Answer)
	}
	if runs, results := count("runs"), count("attempts WHERE ending = 'result'"); runs != 3 || results != 3 {
		runs, _ := exec.Command("bisectd", "show", fmt.Sprint(result.ID), "--runs", "--data-dir", folder, "--database-url", database).Output()
		t.Errorf("write %d: %d results of these runs:\n%s", write, results, runs)
	}
	checkLedger(t, ledger, f, write)
	return s.seen.Load() >= s.target
}

// checkLedger allows a kill to cost the one attempt that had not been stored, and no process to be left.
func checkLedger(t *testing.T, ledger string, f fault, write int) {
	t.Helper()
	text, err := os.ReadFile(ledger)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	if len(lines) < 3 || len(lines) > 4 || f == landsUnseen && len(lines) != 3 {
		t.Errorf("write %d: the command ran %d times", write, len(lines))
	}
	for _, line := range lines {
		state, _ := exec.Command("ps", "-o", "stat=,command=", "-p", strings.Fields(line)[1]).Output()
		if bytes.Contains(state, []byte("sleep 600")) && !bytes.HasPrefix(bytes.TrimSpace(state), []byte("Z")) {
			t.Errorf("write %d: process %s is left", write, line)
		}
	}
}

// saboteur stands between bisectd and Postgres, and spoils one write.
type saboteur struct {
	fault  fault
	target int64
	seen   atomic.Int64

	starting sync.Mutex
	victim   *os.Process
	close    func()
}

// listen returns a URL for the database that leads through the saboteur.
func (s *saboteur) listen(t *testing.T, database string) string {
	config, err := pgx.ParseConfig(database)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var relays sync.WaitGroup
	s.close = func() { _ = listener.Close(); relays.Wait() }
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("unix", fmt.Sprintf("%s/.s.PGSQL.%d", config.Host, config.Port))
			if err != nil {
				t.Error(err)
				return
			}
			relays.Go(func() { s.relay(client, server) })
		}
	})
	// In this mode every statement travels with its text.
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable&default_query_exec_mode=cache_describe", config.User, config.Password, listener.Addr(), config.Database)
}

func (s *saboteur) relay(client, server net.Conn) {
	var doomed atomic.Bool
	var replies sync.WaitGroup
	defer replies.Wait()
	replies.Go(func() {
		pump(server, client, func(reply []byte) bool {
			// Only a claim's reply shows that it wrote: it names the attempt.
			claimed := bytes.Contains(reply, []byte("\x00\x00\x00\x2cbisectd-"))
			if claimed && s.seen.Add(1) == s.target || doomed.Load() {
				s.strike()
				return false
			}
			return true
		})
	})
	pump(client, server, func(request []byte) bool {
		release := bytes.Contains(request, []byte("SET worker_id = NULL")) && bytes.Contains(request, []byte("E\x00\x00\x00\x09"))
		if (release || bytes.Contains(request, []byte("commit\x00"))) && s.seen.Add(1) == s.target {
			if s.fault == killedBefore {
				s.strike()
				return false
			}
			doomed.Store(true)
		}
		return true
	})
}

func (s *saboteur) strike() {
	s.starting.Lock()
	defer s.starting.Unlock()
	if s.fault != landsUnseen {
		_ = s.victim.Kill()
	}
}

// pump copies while each piece is let through, and then closes both ends.
func pump(from, to net.Conn, pass func([]byte) bool) {
	defer from.Close()
	defer to.Close()
	buffer := make([]byte, 1<<20)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
