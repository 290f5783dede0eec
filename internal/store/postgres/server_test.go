package postgres

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// The steps share one data folder, and none may lose the row written first.
func TestLifeOfADataFolder(t *testing.T) {
	parent := t.TempDir()
	must(t, os.Chmod(parent, 0o700))
	dir := filepath.Join(parent, `it's "mine", $HOME 100% + 數據`, strings.Repeat("long", 30))
	f := folder(filepath.Join(dir, "postgres"))

	// A killed user would leave its link to the socket, so they go by a short path.
	short := filepath.Join(publicDir(t), "d")
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.Symlink(dir, short))

	for _, step := range []struct {
		name string
		run  func(t *testing.T, dir string, f folder)
		dir  string
	}{
		{"killed during initdb", killedDuringInitdb, short},
		{"several users start at once", severalUsersStartAtOnce, dir},
		{"private and durable", privateAndDurable, dir},
		{"last user killed", lastUserKilled, short},
		{"opened just after a kill", openedJustAfterAKill, short},
		{"interrupt at the terminal", interruptAtTheTerminal, dir},
		{"server dies under its user", serverDiesUnderItsUser, dir},
		{"watcher lost", watcherLost, dir},
		{"stale pid file", stalePidFile, dir},
		{"broken configuration", brokenConfiguration, dir},
		{"copied folder", copiedFolder, dir},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(t, step.dir, f) }) {
			return
		}
	}
	if alive(t, f) {
		t.Error("a server outlived its users")
	}
	if info, err := os.Stat(parent); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the parent's mode was changed: %v, %v", info.Mode(), err)
	}
}

func wantRow(t *testing.T, server *Server) {
	t.Helper()
	wantQuery(t, server.URL(), "SELECT note FROM kept", "é數")
}

func killedDuringInitdb(t *testing.T, dir string, f folder) {
	user := startUser(t, dir)
	eventually(t, "initdb runs", func() bool { return exists(filepath.Join(f.draft(), "PG_VERSION")) || exists(f.data()) })
	user.kill(t)
}

func severalUsersStartAtOnce(t *testing.T, dir string, f folder) {
	users := []*otherUser{startUser(t, dir), startUser(t, dir), startUser(t, dir)}
	for _, user := range users {
		user.expect(t, "ready")
	}
	server := open(t, dir)
	query(t, server.URL(), "CREATE TABLE kept AS SELECT 'é數' AS note")
	for _, user := range users {
		must(t, user.leave())
		wantRow(t, server)
	}
	must(t, server.Close())
	if alive(t, f) || exists(f.pidFile()) || exists(f.draft()) || exists(server.socket.host) {
		t.Error("the last user left something behind")
	}
	wantError(t, server.Ensure(t.Context()), "closed")
}

func privateAndDurable(t *testing.T, dir string, f folder) {
	t.Setenv("PGPORT", "1")
	t.Setenv("PGDATA", t.TempDir())
	t.Setenv("PGUSER", "other")
	must(t, os.Chmod(string(f), 0o755))
	url := open(t, dir).URL()
	for setting, want := range map[string]string{"listen_addresses": "", "fsync": "on", "synchronous_commit": "on", "server_encoding": "UTF8"} {
		wantQuery(t, url, "SHOW "+setting, want)
	}
	wantQuery(t, url, "SELECT datcollate FROM pg_database WHERE datname = current_database()", "C")
	if info, err := os.Stat(string(f)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("others can enter the folder: %v, %v", info.Mode(), err)
	}
	if in := Inspect(t.Context(), dir); !in.Running || in.Major == 0 || in.Binaries.Major != in.Major || in.FolderProblem != nil || in.BinariesProblem != nil {
		t.Errorf("Inspect gave %+v", in)
	}
}

// The user's command lives on, and must not keep the server.
func lastUserKilled(t *testing.T, dir string, f folder) {
	user := startUser(t, dir)
	user.expect(t, "ready")
	user.kill(t)
	eventually(t, "the server stops", func() bool { return !alive(t, f) })
	if exists(f.pidFile()) {
		t.Error("the server did not stop cleanly")
	}
}

func openedJustAfterAKill(t *testing.T, dir string, _ folder) {
	for range 3 {
		user := startUser(t, dir)
		user.expect(t, "ready")
		user.kill(t)
		server := open(t, dir)
		query(t, server.URL(), "SELECT pg_sleep(0.05)")
		wantRow(t, server)
		must(t, server.Close())
	}
}

func interruptAtTheTerminal(t *testing.T, dir string, _ folder) {
	user := startUser(t, dir)
	user.expect(t, "ready")
	server := open(t, dir)
	must(t, syscall.Kill(-user.Process.Pid, syscall.SIGINT))
	user.expect(t, "interrupt")
	must(t, user.leave())
	wantRow(t, server)
}

func serverDiesUnderItsUser(t *testing.T, dir string, f folder) {
	server := open(t, dir)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		idle, err := pgx.Connect(t.Context(), server.URL())
		must(t, err)
		must(t, syscall.Kill(f.postmaster().pid, signal))
		eventually(t, "the server is away", func() bool { return !server.socket.answers(t.Context()) })
		must(t, os.Remove(server.socket.host))
		must(t, server.Ensure(t.Context()))
		wantRow(t, server)
		_ = idle.Close(t.Context())
	}
	pid := f.postmaster().pid
	must(t, server.Ensure(t.Context()))
	if f.postmaster().pid != pid {
		t.Error("Ensure restarted a healthy server")
	}
}

// A second writer keeps the watcher from acting, as if it had been killed.
func watcherLost(t *testing.T, dir string, f folder) {
	server := open(t, dir)
	lifeline, err := f.holdLifeline()
	must(t, err)
	defer lifeline.Close()
	must(t, server.Close())
	if alive(t, f) {
		t.Error("the server still runs")
	}
}

func stalePidFile(t *testing.T, dir string, f folder) {
	server := open(t, dir)
	text, err := os.ReadFile(f.pidFile())
	must(t, err)
	must(t, server.Close())

	// After a reboot the pid may belong to any process of the same account.
	as, err := accountFor(f.data())
	must(t, err)
	bystander := as.command(t.Context(), "sleep", "600")
	must(t, bystander.Start())
	_, rest, _ := strings.Cut(string(text), "\n")
	for _, stale := range []string{strconv.Itoa(bystander.Process.Pid) + "\n" + rest, ""} {
		write(t, f.pidFile(), stale, 0o644)
		server = open(t, dir)
		wantRow(t, server)
		must(t, server.Close())
	}
	must(t, bystander.Process.Kill())
	wantError(t, bystander.Wait(), "killed")
}

func brokenConfiguration(t *testing.T, dir string, f folder) {
	_, err := Open(t.Context(), Options{DataDir: dir, Settings: []string{"no_such_setting=1"}})
	wantError(t, err, "no_such_setting", f.log())
}

// The copy belongs to whoever made it, root included, and has looser modes.
func copiedFolder(t *testing.T, dir string, _ folder) {
	duplicate := filepath.Join(t.TempDir(), "copy")
	must(t, exec.Command("cp", "-R", dir, duplicate).Run())
	f := folder(filepath.Join(duplicate, "postgres"))
	must(t, os.Chmod(f.data(), 0o755))
	must(t, os.Remove(f.lifeline()))
	write(t, f.lifeline(), "", 0o600)
	wantRow(t, open(t, duplicate))
}

func TestOpenLeavesStrangeFilesAlone(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "postgres", "data", "notes.txt")
	write(t, notes, "mine", 0o644)
	_, err := Open(t.Context(), Options{DataDir: dir})
	wantError(t, err, "no valid PG_VERSION", "--data-dir")
	wantError(t, Inspect(t.Context(), dir).FolderProblem, "no valid PG_VERSION")

	_, err = Open(t.Context(), Options{DataDir: notes})
	wantError(t, err, "cannot use the data folder", "not a directory")
	wantError(t, Inspect(t.Context(), notes).FolderProblem, "not a directory")

	if text, _ := os.ReadFile(notes); string(text) != "mine" {
		t.Errorf("the file now holds %q", text)
	}
}

func TestOpenCancelledDuringInitdbLeavesNoData(t *testing.T) {
	bin := fakeBinaries(t, filepath.Join(publicDir(t), "bin"), 16)
	write(t, filepath.Join(bin, "initdb"), "#!/bin/sh\n: >\"$PGDATA/begun\"\nsleep 600\n", 0o755)
	t.Setenv(binVariable, bin)
	dir := t.TempDir()
	f := folder(filepath.Join(dir, "postgres"))
	ctx, cancel := context.WithCancel(t.Context())
	opened := make(chan error)
	go func() {
		_, err := Open(ctx, Options{DataDir: dir})
		opened <- err
	}()
	eventually(t, "initdb runs", func() bool { return exists(filepath.Join(f.draft(), "begun")) })
	cancel()
	if err := <-opened; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	if alive(t, f) || exists(f.draft()) || exists(f.data()) {
		t.Error("initdb left something behind")
	}
}

func TestFullDiskIsExplained(t *testing.T) {
	f := folder(filepath.Join(t.TempDir(), "postgres"))
	wantError(t, f.explain(&os.PathError{Op: "mkdir", Path: f.draft(), Err: syscall.ENOSPC}), "is full", "nothing is lost")
}

func BenchmarkOpenCold(b *testing.B) {
	for b.Loop() {
		server := open(b, b.TempDir())
		b.StopTimer()
		must(b, server.Close())
		b.StartTimer()
	}
}

func BenchmarkOpenWarm(b *testing.B) {
	dir := b.TempDir()
	must(b, open(b, dir).Close())
	for b.Loop() {
		server := open(b, dir)
		b.StopTimer()
		must(b, server.Close())
		b.StartTimer()
	}
}

func BenchmarkJoinAndLeave(b *testing.B) {
	dir := b.TempDir()
	open(b, dir)
	for b.Loop() {
		must(b, open(b, dir).Close())
	}
}

func BenchmarkCloseLast(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		b.StopTimer()
		server := open(b, dir)
		query(b, server.URL(), "CREATE TABLE IF NOT EXISTS runs (n int); INSERT INTO runs VALUES (1)")
		b.StartTimer()
		must(b, server.Close())
	}
}
