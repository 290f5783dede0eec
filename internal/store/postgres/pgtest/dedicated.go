package pgtest

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"bisectd/internal/store/postgres"
)

// Server is a Postgres of one test's own, for outages.
type Server struct {
	t      testing.TB
	folder *scratch
	server *postgres.Server
}

// Dedicated starts a server with an empty database, and removes it when the
// test ends. It costs about a second, so prefer Database.
func Dedicated(t testing.TB) *Server {
	t.Helper()
	folder, err := newScratch()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(folder.remove)
	s := &Server{t: t, folder: folder}
	if s.server, err = open(folder); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

// URL returns the database's address, which a restart does not change.
func (s *Server) URL() string { return s.server.URL() }

// Stop ends the connections and shuts the server down cleanly.
func (s *Server) Stop() {
	s.t.Helper()
	if err := s.server.Close(); err != nil {
		s.t.Fatal(err)
	}
}

// Crash ends every process of the server at once, so that the next Start has
// to recover from the write-ahead log.
func (s *Server) Crash() {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(s.folder.path, "postgres", "data", "postmaster.pid"))
	if err != nil {
		s.t.Fatal(err)
	}
	var pid int
	if _, err := fmt.Sscan(string(text), &pid); err != nil {
		s.t.Fatal(err)
	}
	if err := syscall.Kill(pid, syscall.SIGQUIT); err != nil {
		s.t.Fatal(err)
	}
	s.Stop()
}

// Start brings the server back after Stop or Crash, and waits until it answers.
func (s *Server) Start() {
	s.t.Helper()
	s.Stop()
	server, err := open(s.folder)
	if err != nil {
		s.t.Fatal(err)
	}
	s.server = server
}
