package pgtest_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func execute(t *testing.T, url, statement string) error {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		return err
	}
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statement)
	return err
}

func TestDatabasesAreSeparateAndDropped(t *testing.T) {
	var url string
	t.Run("use", func(t *testing.T) {
		for range 2 {
			url = pgtest.Database(t)
			if err := execute(t, url, "CREATE TABLE runs ()"); err != nil {
				t.Fatal(err)
			}
		}
	})
	if execute(t, url, "SELECT") == nil {
		t.Error("the database outlived its test")
	}
}

func TestDedicatedServerComesBackWithItsData(t *testing.T) {
	server := pgtest.Dedicated(t)
	url := server.URL()
	if err := execute(t, url, "CREATE TABLE runs ()"); err != nil {
		t.Fatal(err)
	}
	for name, outage := range map[string]func(){"Stop": server.Stop, "Crash": server.Crash} {
		outage()
		if execute(t, url, "SELECT") == nil {
			t.Errorf("the server answers after %s", name)
		}
		server.Start()
		if err := execute(t, url, "SELECT FROM runs"); err != nil {
			t.Errorf("after %s and Start: %v", name, err)
		}
	}
}

func BenchmarkDatabase(b *testing.B) {
	pgtest.Database(b)
	for b.Loop() {
		pgtest.Database(b)
	}
}
