package postgres

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"bisectd/internal/refusal"
)

// database is a database as Postgres's own client programs reach it.
type database struct {
	// address holds no secret, since every user can read a program's arguments.
	address  string
	password string
	major    int
	tables   int
}

const surveyDatabase = `
SELECT current_setting('server_version_num')::int / 10000, count(*)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')`

// reach connects to a database, to learn its version and whether it is empty.
func reach(ctx context.Context, databaseURL string) (database, error) {
	pool, poolErr := pgxpool.ParseConfig(databaseURL)
	config, err := pgconn.ParseConfig(databaseURL)
	if poolErr != nil || err != nil {
		// The parser's error quotes the URL, and may miss a password in a malformed one.
		return database{}, refusal.Invalid("", "the database URL is malformed; write it as postgres://USER:PASSWORD@HOST/DATABASE, with odd characters percent-encoded")
	}
	db := database{address: libpqAddress(databaseURL, config), password: config.Password}
	conn, err := pgx.ConnectConfig(ctx, pool.ConnConfig)
	if err != nil {
		return db, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, surveyDatabase).Scan(&db.major, &db.tables)
	return db, err
}

var (
	urlStart    = regexp.MustCompile(`^(postgres(?:ql)?://)(?:([^:@/]*)(?::[^@/]*)?(@))?`)
	keywordPair = regexp.MustCompile(`(?s)(\S+?)\s*=\s*(?:'(?:\\.|[^'\\])*'|(?:\\.|\S)*)`)
)

// libpqAddress rids a connection string, in either of its forms, of secrets
// and of the parameters that only pgx knows.
func libpqAddress(connString string, config *pgconn.Config) string {
	unwanted := func(key string) bool {
		_, pgxOnly := config.RuntimeParams[key]
		return pgxOnly && key != "options" || key == "password" || key == "sslpassword"
	}
	if !urlStart.MatchString(connString) {
		return keywordPair.ReplaceAllStringFunc(connString, func(pair string) string {
			if unwanted(keywordPair.FindStringSubmatch(pair)[1]) {
				return ""
			}
			return pair
		})
	}
	base, query, _ := strings.Cut(urlStart.ReplaceAllString(connString, "$1$2$3"), "?")
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.PathUnescape(key)
		return unwanted(strings.TrimSpace(key))
	})
	return strings.TrimSuffix(base+"?"+strings.Join(pairs, "&"), "?")
}

// findClient returns the folder with the oldest such program that is of a
// major version or later, and knows the backslash command if one is given. The
// nearest version writes SQL that the most servers can read.
func findClient(ctx context.Context, program string, major int, command string, progress io.Writer) (Binaries, error) {
	found := survey(ctx, account{}, program)
	for _, b := range slices.Backward(found.usable) {
		if b.Major >= major && (command == "" || knows(ctx, b.program(program), command)) {
			return b, nil
		}
	}
	lack := fmt.Sprintf("no %s of version %d or later was found%s", program, major, found.others())
	if command != "" {
		lack = fmt.Sprintf("no %s was found that knows %s, as those since August 2025 do%s", program, command, found.others())
	}
	advice := fmt.Sprintf("install it (apt install postgresql-client-%[1]d, dnf install postgresql%[1]d, brew install postgresql@%[1]d)", major)
	if dir := os.Getenv(binVariable); dir != "" {
		return Binaries{}, fmt.Errorf("with %s=%s, %s; point it at the %s of such a version, or unset it", binVariable, dir, lack, program)
	}
	release := max(major, oldestPinned)
	if _, ok := pinnedFor(release); !ok {
		return Binaries{}, fmt.Errorf("%s; %s", lack, advice)
	}
	b, err := download(ctx, account{}, release, progress, program)
	if err != nil {
		return b, fmt.Errorf("%s, and the download failed: %w; %s", lack, err, advice)
	}
	return b, nil
}

// knows asks psql, since a command may come with a minor release of every major version.
func knows(ctx context.Context, psql, command string) bool {
	help, _ := exec.CommandContext(ctx, psql, "--help=commands").Output() // One that cannot say is passed over.
	return bytes.Contains(help, []byte(command))
}

// command returns a client program that connects to the database and never prompts.
func (db database) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, append(args, "--no-password", "--dbname", db.address)...)
	cmd.Env = append(os.Environ(), "LC_ALL=C", "PGPASSWORD="+db.password)
	return cmd
}

// runClient runs a client program, and gives its complaint if it fails.
func runClient(ctx context.Context, cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("%s: %s", cmd.Path, complaint(stderr.String(), err))
}
