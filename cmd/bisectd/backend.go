package main

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/refusal"
	"bisectd/internal/service"
)

// backend is the use cases, in this process or on a server. Commands call those; the few further
// methods hold all else that differs, and local.go and remote.go implement them.
type backend interface {
	// Service's Submit also sees to it that the inquiry is worked on.
	api.Service

	// Working says that this process runs an inquiry's attempts, and so must stay to its end.
	Working() bool
	// TakeUp works on an inquiry that is active, unless a server or another command does.
	TakeUp(ctx context.Context, id int64) error
	// Dashboard returns a link to a page and, if this process serves it, a way to stop that.
	Dashboard(ctx context.Context, page string) (link string, stop func() error, err error)
	// Post has an inquiry's answer posted on its forge, if its job asks for that and no server does it.
	Post(ctx context.Context, id int64) error
	// Passing says that an error may go away by waiting.
	Passing(err error) bool
	// Patience is the least time for which a follower waits out such an error.
	Patience() time.Duration
	// Afterwards says what becomes of an inquiry that is no longer followed.
	Afterwards(id int64) string
	Close() error
}

// dataFlags say where this process keeps its data.
type dataFlags struct {
	dataDir, databaseURL string
}

func (f *dataFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dataDir, "data-dir", "", "Keep data in this `DIR`; also BISECTD_DATA_DIR (default $XDG_DATA_HOME/bisectd)")
	cmd.Flags().StringVar(&f.databaseURL, "database-url", "", "Use the Postgres at this `URL`, not a private one; also BISECTD_DATABASE_URL")
}

func (f dataFlags) options() (service.Options, error) {
	options := service.Options{DataDir: f.dataDir, DatabaseURL: f.databaseURL, Progress: os.Stderr}
	// A bisectd that a run has started would wait for that run's own turn.
	if os.Getenv("BISECTD_RUN") == "" {
		options.TurnsDir = os.TempDir()
	}
	if options.DatabaseURL == "" {
		options.DatabaseURL = os.Getenv("BISECTD_DATABASE_URL")
	}
	if options.DataDir == "" {
		options.DataDir = os.Getenv("BISECTD_DATA_DIR")
	}
	if options.DataDir != "" {
		return options, nil
	}
	base := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return options, refusal.Invalid("data_dir", "there is no home folder to keep data in; set HOME, or give --data-dir")
		}
		base = filepath.Join(home, ".local", "share")
	}
	options.DataDir = filepath.Join(base, "bisectd")
	return options, nil
}

// backendFlags choose a backend.
type backendFlags struct {
	dataFlags
	listenFlags
	server string
}

func (f *backendFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.server, "server", "", "Use the server at this `URL`, with the token in BISECTD_TOKEN; also BISECTD_SERVER")
	f.dataFlags.bind(cmd)
	cmd.MarkFlagsMutuallyExclusive("server", "data-dir")
	cmd.MarkFlagsMutuallyExclusive("server", "database-url")
}

// serverURL is empty for work in this process. A flag outweighs the environment.
func (f backendFlags) serverURL() string {
	if f.dataDir != "" || f.databaseURL != "" {
		return ""
	}
	return cmp.Or(f.server, os.Getenv("BISECTD_SERVER"))
}

func (f backendFlags) open(ctx context.Context) (backend, error) {
	if server := f.serverURL(); server != "" {
		return openRemote(ctx, server)
	}
	return openLocal(ctx, f.dataFlags, f.listenFlags)
}

// call returns the answer of one use case, and closes the backend.
func call[T any](ctx context.Context, f *backendFlags, useCase func(api.Service) (T, error)) (answer T, err error) {
	err = f.with(ctx, func(b backend) (err error) { answer, err = useCase(b); return err })
	return answer, err
}

// with does work on the backend, and closes it.
func (f *backendFlags) with(ctx context.Context, work func(backend) error) error {
	b, err := f.open(ctx)
	if err != nil {
		return err
	}
	err = work(b)
	if closeErr := b.Close(); err == nil {
		return closeErr
	}
	return err
}

func parseID(what, text string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(text, "#"), 10, 64)
	if err != nil || id < 1 {
		return 0, refusal.Invalid("id", "%q is not the number of a %s; `bisectd list` and `bisectd show ID --runs` show the numbers", text, what)
	}
	return id, nil
}

func printJSON(cmd *cobra.Command, document any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	// The same string to a reader of JSON, and no command to a GitHub Actions log.
	_, err := io.WriteString(cmd.OutOrStdout(), strings.ReplaceAll(text.String(), "##[", `##\u005b`))
	return err
}

// allRuns returns the runs of an inquiry that follow a cursor.
func allRuns(ctx context.Context, b backend, id int64, cursor string) ([]api.Run, error) {
	return api.All(cursor, func(paging api.Paging) (api.Page[api.Run], error) { return b.Runs(ctx, id, paging) })
}
