package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"bisectd/internal/api/server"
	"bisectd/internal/measure/format"
	"bisectd/internal/refusal"
	"bisectd/internal/service"
	"bisectd/web"
)

func init() { commands = append(commands, newServeCommand) }

const (
	// shortestToken is the least length of BISECTD_TOKEN on a server that other machines reach.
	shortestToken = 16
	mostDays      = 36_500
)

type serveFlags struct {
	dataFlags
	listen       string
	options      server.Options
	daemon       service.Daemon
	token        string
	checkoutSize string
	inherit      []string
	logLevel     slog.Level
	logJSON      bool
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:     "serve",
		GroupID: groupServe,
		Short:   "Run the server: the REST API, the dashboard, schedules and notifications",
		Long: `Serve holds bisections that take days, outlive restarts and change hands. It needs
no arguments: it starts a private Postgres, and its first start prints an
administrator's token unless BISECTD_TOKEN sets one. Several servers may share
one --database-url.

On SIGTERM or Ctrl-C it starts no further attempt, gives those under way the time
in --drain, and hands the rest over. A second signal stops it at once.`,
		Example: `  bisectd serve
  bisectd serve --listen 0.0.0.0:8420 --public-url https://bisectd.example.com --slots 4`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.serve(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8420", "Answer at this `ADDRESS`")
	flags.StringVar(&f.options.PublicURL, "public-url", "", "The `URL` at which people and runners reach it; also BISECTD_PUBLIC_URL")
	flags.StringArrayVar(&f.options.Hosts, "allow-host", nil, "Also answer under this `NAME`; repeatable")
	flags.IntVar(&f.daemon.Work.Slots, "slots", runtime.GOMAXPROCS(0), "Run at most `N` attempts at once on this machine")
	flags.StringArrayVar(&f.inherit, "inherit", nil, "Pass the variable with this `NAME`, or those that fit a pattern such as 'AWS_*', to every run; repeatable")
	flags.StringVar(&f.checkoutSize, "checkout-size", "20GiB", "Keep checkouts and build caches up to this `SIZE`")
	flags.IntVar(&f.daemon.KeepDays, "keep-days", 90, "Remove logs and artifacts after `N` days, except those that a conclusion links; 0 keeps all")
	bindDuration(flags, &f.daemon.Drain, "drain", 20*time.Second, "When told to stop, give attempts on this machine this long to finish, a `D` such as 5m")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "Log from this `LEVEL` on: debug, info, warn or error")
	flags.BoolVar(&f.logJSON, "log-json", false, "Log as JSON")
	f.bind(cmd)
	return cmd
}

func (f *serveFlags) serve(cmd *cobra.Command) (err error) {
	if err := f.complete(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("%w; give a free address, as in --listen 127.0.0.1:8421", err)
	}
	defer listener.Close()
	if token := f.token; token != "" && len(token) < shortestToken && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return refusal.Invalid("token", "BISECTD_TOKEN is too short for a server that other machines reach; give %d characters or more, as from `openssl rand -hex 24`", shortestToken)
	}
	f.databaseURL = blankArgument(f.databaseURL)
	options, err := f.dataFlags.options()
	if err != nil {
		return err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(format.FileMemory) // It matters only while a large upload is read.
	}
	options.Served, options.Token, options.Log = true, f.token, f.logger()
	n, err := service.Open(cmd.Context(), options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.Close()) }()
	if f.daemon.Work.Slots > 0 {
		f.daemon.Work.Confinement = service.Confinement(cmd.Context(), options)
		for _, gap := range confinementGaps(f.daemon.Work.Confinement, options.DatabaseURL) {
			n.Log.Warn("local runs are not fully confined", "cause", gap)
		}
	}
	s, err := server.New(n, listener, f.options)
	if err != nil {
		return err
	}
	s.Mount(web.New(s.Closing(), s.Instance))
	first, err := n.Tokens.First(cmd.Context())
	if err != nil {
		return err
	}
	if first != "" {
		cmd.PrintErrf("\nThis is the administrator's token. It is shown only now:\n\n    %s\n\n", first)
	}
	n.Log.Info("serving", "url", s.PublicURL(), "listen", listener.Addr().String(), "slots", f.daemon.Work.Slots, "data", n.DataDir)
	return n.Run(cmd.Context(), f.daemon, s.Serve)
}

// complete checks the flags, and adds what the environment says.
func (f *serveFlags) complete() error {
	size, err := humanize.ParseBytes(f.checkoutSize)
	if err != nil || int64(size) < 1 {
		return refusal.Invalid("checkout_size", "--checkout-size cannot be %q; give a size with its unit, as in 50GB", f.checkoutSize)
	}
	if f.daemon.Work.Slots < 0 {
		return refusal.Invalid("slots", "--slots cannot be %d; give 0 for a server that runs nothing on its own machine, or more", f.daemon.Work.Slots)
	}
	if days := f.daemon.KeepDays; days < 0 || days > mostDays {
		return refusal.Invalid("keep_days", "--keep-days cannot be %d; give 1 to %d, or 0 to keep all", days, mostDays)
	}
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return refusal.Invalid("listen", "--listen cannot be %q; give a host and a port, as in 127.0.0.1:8420", f.listen)
	}
	f.options.Hosts = append(f.options.Hosts, host)
	f.options.PublicURL = cmp.Or(f.options.PublicURL, os.Getenv("BISECTD_PUBLIC_URL"))
	f.token = strings.TrimSpace(os.Getenv("BISECTD_TOKEN"))
	f.daemon.Work.CheckoutBytes = int64(size)
	f.daemon.Work.Environ, err = service.RunEnvironment(os.Environ(), f.inherit)
	return err
}

func (f *serveFlags) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: f.logLevel}
	if f.logJSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
