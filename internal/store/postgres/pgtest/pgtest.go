// Package pgtest gives tests a real Postgres, with no set-up.
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
//
//	func TestSomething(t *testing.T) {
//		url := pgtest.Database(t)
package pgtest

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/store/postgres"
)

// settings give up safety from a power cut, but not from a crash of Postgres.
var settings = []string{"fsync=off", "full_page_writes=off", "shared_buffers=32MB", "max_connections=400"}

// shared is the server of a package's tests. The first Database starts it.
var shared struct {
	once      sync.Once
	folder    *scratch
	server    *postgres.Server
	err       error
	databases atomic.Int64
}

// Main runs a package's tests, and then removes their Postgres. If the tests
// end in another way, such as a panic, it is removed just after them.
func Main(m *testing.M) {
	m.Run()
	if shared.server != nil {
		_ = shared.server.Close()
	}
	if shared.folder != nil {
		shared.folder.remove()
	}
}

// Database returns the URL of a new, empty database, which is dropped when
// the test ends.
func Database(t testing.TB) string {
	t.Helper()
	shared.once.Do(func() {
		if shared.folder, shared.err = newScratch(); shared.err == nil {
			shared.server, shared.err = open(shared.folder)
		}
	})
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	name := fmt.Sprint("test", shared.databases.Add(1))
	execute(t, "CREATE DATABASE "+name)
	t.Cleanup(func() { execute(t, "DROP DATABASE "+name+" WITH (FORCE)") })
	address, err := url.Parse(shared.server.URL())
	if err != nil {
		t.Fatal(err)
	}
	address.Path = "/" + name
	return address.String()
}

func open(folder *scratch) (*postgres.Server, error) {
	return postgres.Open(context.Background(), postgres.Options{DataDir: folder.path, Progress: os.Stderr, Settings: settings})
}

func execute(t testing.TB, statement string) {
	t.Helper()
	ctx := context.Background() // The test's own has ended before its clean-up.
	conn, err := pgx.Connect(ctx, shared.server.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}
