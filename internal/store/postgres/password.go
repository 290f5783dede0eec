package postgres

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
)

// The folder's mode keeps other users from the socket. The password also keeps out
// this user's confined runs, which on some systems reach a socket but read no file beside it.

// password returns the one that the folder keeps, or nothing if there is none yet.
func (f folder) password() (string, error) {
	text, err := os.ReadFile(f.passwordFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// ensurePassword returns the folder's password, which it makes if need be. The caller has the turn.
func (f folder) ensurePassword() (string, error) {
	if password, err := f.password(); password != "" || err != nil {
		return password, err
	}
	password := rand.Text()
	return password, os.WriteFile(f.passwordFile(), []byte(password+"\n"), 0o600)
}

const accessFile = "pg_hba.conf"

// accessRules hold the password's digest, and are written once it is set. So they
// also show whether the data goes with this password, or with none or a lost one.
func accessRules(password string) string {
	return fmt.Sprintf("# bisectd writes this file, for the password with the SHA-256 %x.\nlocal all all scram-sha-256\n", sha256.Sum256([]byte(password)))
}

// openRules hold from a start until the password is set, before any user is let in.
const openRules = "# bisectd is about to set the password.\nlocal all all trust\n"

// readRules and writeRules follow no link out of the data, which may be another account's.
func (f folder) readRules() (string, error) {
	root, err := os.OpenRoot(f.data())
	if err != nil {
		return "", err
	}
	defer root.Close()
	rules, err := root.ReadFile(accessFile)
	return string(rules), err
}

func (f folder) writeRules(rules string) error {
	root, err := os.OpenRoot(f.data())
	if err != nil {
		return err
	}
	defer root.Close()
	return root.WriteFile(accessFile, []byte(rules), 0o600)
}

// expectPassword prepares a stopped server for setPassword, unless it has this password.
func (f folder) expectPassword(password string) error {
	if rules, err := f.readRules(); err != nil || rules == accessRules(password) {
		return err
	}
	return f.writeRules(openRules)
}

// setPassword makes a server that expects a password ask for it from now on.
func (s *Server) setPassword(ctx context.Context) error {
	if rules, err := s.folder.readRules(); err != nil || rules != openRules {
		return err
	}
	conn, err := pgx.Connect(ctx, s.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "ALTER ROLE "+superuser+" PASSWORD $1", pgx.QueryExecModeSimpleProtocol, s.socket.password); err != nil {
		return err
	}
	if err := s.folder.writeRules(accessRules(s.socket.password)); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "SELECT pg_reload_conf()")
	return err
}
