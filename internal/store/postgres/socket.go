package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	superuser = "bisectd"
	// port only names the socket file; the server listens on no network.
	port       = "5432"
	socketName = ".s.PGSQL." + port
	// maxSocketPath is macOS's limit. Linux allows 107 bytes.
	maxSocketPath = 103
)

// socket is how a client reaches the socket file, which lies among the data.
type socket struct {
	dir string
	// host is dir, or a link to it where clients cannot take that path.
	host     string
	password string
}

func socketIn(dir string) socket {
	// Clients read a comma as the start of a second host.
	if len(filepath.Join(dir, socketName)) <= maxSocketPath && !strings.Contains(dir, ",") {
		return socket{dir: dir, host: dir}
	}
	// TMPDIR may be as long as dir.
	return socket{dir: dir, host: filepath.Join("/tmp", "bisectd-socket-"+rand.Text())}
}

// link makes the link, if one is needed. A cleaner of /tmp may have removed it.
func (s socket) link() error {
	if s.host == s.dir {
		return nil
	}
	info, err := os.Lstat(s.host)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.Symlink(s.dir, s.host)
	} else if err == nil && int(owner(info).Uid) != os.Geteuid() {
		err = fmt.Errorf("%s belongs to another user", s.host)
	}
	if err != nil {
		return fmt.Errorf("no socket can be named in %s, and a link to it failed: %w; choose a short --data-dir with no comma", s.dir, err)
	}
	return nil
}

func (s socket) unlink() {
	if s.host != s.dir {
		_ = os.Remove(s.host)
	}
}

// url spells out what PGPORT and its like would otherwise decide.
func (s socket) url() string {
	query := url.Values{"host": {s.host}, "port": {port}, "sslmode": {"disable"}}
	// libpq does not read a plus as a space.
	return "postgres://" + url.UserPassword(superuser, s.password).String() + "@/postgres?" + strings.ReplaceAll(query.Encode(), "+", "%20")
}

// answers reports whether the server is ready for clients.
func (s socket) answers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.url())
	if err == nil {
		_ = conn.Close(ctx)
		return true
	}
	// Any other refusal, such as "too many clients", is from a server that is up.
	const cannotConnectNow = "57P03"
	refused, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refused.Code != cannotConnectNow
}

func owner(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }
