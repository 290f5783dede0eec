package postgres

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// userVariable makes the test binary a second user of the data folder it names.
const userVariable = "POSTGRES_TEST_USER"

func TestMain(m *testing.M) {
	if dir := os.Getenv(userVariable); dir != "" {
		if err := actAsUser(dir); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	syscall.Umask(0o022) // For root, another account runs the programs that the tests write.
	m.Run()
}

// actAsUser opens the server and starts a command that, like itself, lasts
// until its input ends. It answers an interrupt with a line.
func actAsUser(dir string) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	server, err := Open(context.Background(), Options{DataDir: dir})
	if err != nil {
		return err
	}
	command := exec.Command("cat")
	command.Stdin = os.Stdin
	if err := command.Start(); err != nil {
		return err
	}
	fmt.Println("ready")
	go func() { fmt.Println(<-interrupts) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
	return server.Close()
}

// otherUser is another process that uses a data folder.
type otherUser struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Scanner
}

func startUser(t *testing.T, dir string) *otherUser {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	u := &otherUser{Cmd: exec.Command(self)}
	u.Env = append(os.Environ(), userVariable+"="+dir, "GORACE=atexit_sleep_ms=0")
	u.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// Unlike StdinPipe, this stays open for the user's command after Wait.
	stdin, input, err := os.Pipe()
	must(t, err)
	defer stdin.Close()
	stdout, err := u.StdoutPipe()
	must(t, err)
	u.Stdin, u.input, u.output = stdin, input, bufio.NewScanner(stdout)
	must(t, u.Start())
	t.Cleanup(func() { _ = u.leave() })
	return u
}

func (u *otherUser) expect(t *testing.T, line string) {
	t.Helper()
	if u.output.Scan(); u.output.Text() != line {
		t.Fatalf("the other user said %q, want %q", u.output.Text(), line)
	}
}

func (u *otherUser) leave() error {
	_ = u.input.Close()
	return u.Wait()
}

func (u *otherUser) kill(t *testing.T) {
	t.Helper()
	must(t, u.Process.Kill())
	_ = u.Wait()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func open(t testing.TB, dir string) *Server {
	t.Helper()
	server, err := Open(t.Context(), Options{DataDir: dir})
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return server
}

// query runs SQL and returns the last statement's first value.
func query(t testing.TB, url, sql string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	must(t, err)
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

func wantQuery(t *testing.T, url, sql, want string) {
	t.Helper()
	if got := query(t, url, sql); got != want {
		t.Errorf("%s gave %q, want %q", sql, got, want)
	}
}

// alive reports whether any process of the server, or initdb, exists.
func alive(t *testing.T, f folder) bool {
	t.Helper()
	lock, err := openLock(f.serverLock())
	must(t, err)
	defer lock.Close()
	defer unlock(lock)
	free, err := tryLock(lock)
	must(t, err)
	return !free
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), mode))
}

// publicDir returns a folder that the server's account can enter.
func publicDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "bisectd-test-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	dir, err = filepath.EvalSymlinks(dir)
	must(t, err)
	return dir
}

// hidePostgres leaves no Postgres to be found, and a local server to download from.
func hidePostgres(t *testing.T, mirror http.HandlerFunc) {
	t.Helper()
	server := httptest.NewServer(mirror)
	t.Cleanup(server.Close)
	t.Setenv(mirrorVariable, server.URL)
	for _, name := range []string{"PATH", "CONDA_PREFIX", binVariable, "XDG_CACHE_HOME"} {
		t.Setenv(name, "")
	}
	home, places, cache := publicDir(t), usualPlaces, rootCache
	t.Setenv("HOME", home)
	usualPlaces, rootCache = nil, home
	t.Cleanup(func() { usualPlaces, rootCache = places, cache })
}
