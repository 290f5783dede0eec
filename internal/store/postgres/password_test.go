package postgres

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestTheSocketAsksForTheFoldersPassword(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := open(t, dir)
	query(t, server.URL(), "CREATE TABLE kept AS SELECT 'all' AS note")
	f := server.folder
	for _, c := range []struct {
		name   string
		change func()
	}{
		{"as it was made", func() {}},
		{"from before there were passwords", func() {
			query(t, server.URL(), "ALTER ROLE bisectd PASSWORD NULL")
			must(t, os.WriteFile(filepath.Join(f.data(), accessFile), []byte("local all all trust\n"), 0o600))
			must(t, os.Remove(f.passwordFile()))
		}},
		{"that has lost its password", func() { must(t, os.Remove(f.passwordFile())) }},
	} {
		c.change()
		must(t, server.Close())
		server = open(t, dir)
		wantQuery(t, server.URL(), "SELECT note FROM kept", "all")
		stranger := server.socket
		stranger.password = ""
		if conn, err := pgconn.Connect(t.Context(), stranger.url()); err == nil {
			_ = conn.Close(t.Context())
			t.Errorf("a folder %s lets in a client without the password", c.name)
		}
	}
}
