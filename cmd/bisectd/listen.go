package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bisectd/internal/job"
	"bisectd/internal/refusal"
)

// listenFlags say how pods and CI jobs reach a command that runs an inquiry itself.
type listenFlags struct {
	listen, publicURL string
}

func (f *listenFlags) bindListen(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.publicURL, "public-url", "", "The `URL` at which pods or CI jobs reach this command (default: that of --listen)")
	cmd.Flags().StringVar(&f.listen, "listen", "", "Answer pods or CI jobs at this `ADDRESS` (default: the port of --public-url)")
}

// complete derives each flag from the other.
func (f *listenFlags) complete() error {
	if f.listen == "" && f.publicURL == "" {
		return nil
	}
	host, port, err := net.SplitHostPort(f.listen)
	if f.listen != "" && (err != nil || port == "0" || port == "") {
		return refusal.Invalid("listen", "--listen cannot be %q; give a host and a fixed port, as in 0.0.0.0:8421", f.listen)
	}
	if f.publicURL == "" && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return refusal.Invalid("public_url", "--listen %s names no address to reach this machine by; add --public-url", f.listen)
	}
	f.publicURL = strings.TrimRight(cmp.Or(f.publicURL, "http://"+f.listen), "/")
	public, err := url.Parse(f.publicURL)
	switch {
	case err != nil || !isWebURL(f.publicURL) || public.Path != "":
		return refusal.Invalid("public_url", "the public URL cannot be %q; give a scheme and a host, and no path, as in http://10.0.0.5:8421", f.publicURL)
	case f.listen != "":
	case public.Scheme == "https" || public.Port() == "":
		return refusal.Invalid("listen", "--listen is missing; give the address to which %s is forwarded, as in 127.0.0.1:8421", f.publicURL)
	case public.Hostname() == "localhost" || net.ParseIP(public.Hostname()).IsLoopback():
		f.listen = public.Host
	default:
		f.listen = ":" + public.Port()
	}
	return nil
}

// require refuses a remote runner whose attempts could not report.
func (f listenFlags) require(runner job.Runner) error {
	if f.listen == "" && runner.Remote() {
		return refusal.Invalid("public_url", "attempts of the %s runner report to this command; say how they reach it, as in --public-url http://10.0.0.5:8421, or use a --server", runner)
	}
	return nil
}

// answerAttempts serves the routes of `bisectd exec`, and no others, until stop
// is called. While another command holds the inquiry, that has the address too,
// and this one takes it over when it is free.
func (f listenFlags) answerAttempts(handler http.Handler, heldElsewhere bool) (stop func(), err error) {
	listener, err := net.Listen("tcp", f.listen)
	if err != nil && !heldElsewhere {
		return nil, fmt.Errorf("%w; give a free address in --listen", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute}
	ctx, cancel := context.WithCancel(context.Background())
	go func(err error) {
		for ; err != nil; listener, err = net.Listen("tcp", f.listen) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
		}
		_ = server.Serve(listener) // It ends when it is stopped.
	}(err)
	return func() {
		cancel()
		closing, closed := context.WithTimeout(context.Background(), time.Second)
		defer closed()
		if server.Shutdown(closing) != nil {
			_ = server.Close() // What is cut off is sent again.
		}
	}, nil
}
