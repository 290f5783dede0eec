package server

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"bisectd/internal/refusal"
)

const (
	// MaxStreams is how many streams of events a server holds open.
	MaxStreams = 1000
	// A client must take each piece of an answer within writeTimeout.
	writePiece   = 256 << 10
	writeTimeout = 30 * time.Second
)

func parsePublicURL(text string, listening net.Addr) (*url.URL, error) {
	if text == "" {
		address, err := netip.ParseAddrPort(listening.String())
		if address.Addr().IsUnspecified() {
			address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
		}
		return &url.URL{Scheme: "http", Host: address.String()}, err
	}
	public, err := url.Parse(strings.TrimRight(strings.TrimSpace(text), "/"))
	if err != nil || public.Scheme != "http" && public.Scheme != "https" || public.Hostname() == "" || *public != (url.URL{Scheme: public.Scheme, Host: public.Host}) {
		return nil, refusal.Invalid("public_url", "the public URL cannot be %q; give a scheme and a host, and no path, as in https://bisectd.example.com", text)
	}
	return public, nil
}

// guardHost refuses a name that is not this server's, which is how a hostile
// page reaches a server on its visitor's network. Probes come under any name.
func (s *Server) guardHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
		_, notAddress := netip.ParseAddr(host)
		same := func(name string) bool { return strings.EqualFold(name, host) }
		if notAddress != nil && !same("localhost") && !slices.ContainsFunc(s.hosts, same) && !isProbe(r) {
			s.refuse(w, r, refusal.Forbidden("Host", "this server does not answer as %.200q; start it with that name in --public-url or --allow-host", host))
			return
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}

func isProbe(r *http.Request) bool {
	return slices.Contains([]string{"/healthz", "/readyz", "/metrics"}, r.URL.Path)
}

// guardOrigin refuses a change that a page of another site asks for.
func (s *Server) guardOrigin() func(http.Handler) http.Handler {
	guard := http.NewCrossOriginProtection()
	_ = guard.AddTrustedOrigin(s.PublicURL()) // It is a scheme and a host.
	guard.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.refuse(w, r, refusal.Forbidden("Origin", "a page of another site may change nothing here; open the dashboard at %s", s.PublicURL()))
	}))
	return guard.Handler
}

// guardSpeed lets go of a client that stops sending or reading, however long its answer may be.
func guardSpeed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		// Deadlines fail only on a closed connection.
		if r.ContentLength != 0 {
			_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
		}
		defer func() { _ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) }()
		next.ServeHTTP(impatientWriter{w, control}, r)
	})
}

type impatientWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w impatientWriter) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, writePiece) {
		_ = w.control.SetWriteDeadline(time.Now().Add(writeTimeout))
		n, err := w.ResponseWriter.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w impatientWriter) Flush() { _ = w.control.Flush() }

func (w impatientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func isStream(r *http.Request) bool {
	return r.URL.Path == prefix+"/events" || strings.Contains(r.Header.Get("Accept"), "text/event-stream")
}

// guardStreams counts the streams of the API and of the pages, and ends them when the server stops.
func (s *Server) guardStreams(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isStream(r) {
			next.ServeHTTP(w, r)
			return
		}
		defer s.streams.Add(-1)
		if s.streams.Add(1) > MaxStreams {
			s.refuse(w, r, problem(http.StatusTooManyRequests, "", "this server holds at most %d streams open; close one, or poll", MaxStreams))
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.closing, cancel)()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
