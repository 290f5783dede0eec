package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"bisectd/internal/api"
	"bisectd/internal/runner/remote"
)

// scraperTimeout is below Prometheus's own for a scrape.
const scraperTimeout = 5 * time.Second

func (s *Server) metricsRoute() {
	s.requests = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "bisectd_http_request_seconds", Help: "The time taken to answer requests, streams aside.",
	}, []string{"route", "status"})
	streams := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "bisectd_http_streams", Help: "The streams of events that are open."},
		func() float64 { return float64(s.streams.Load()) })
	s.Instance.Metrics.MustRegister(s.requests, streams, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.router.With(s.guardMetrics).Method(http.MethodGet, "/metrics", promhttp.HandlerFor(s.Instance.Metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
}

// guardMetrics asks for a token unless only this machine can have sent the request.
func (s *Server) guardMetrics(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.staysOnLoopback(r) {
			if err := s.checkScraper(r); err != nil {
				s.refuse(w, r, err)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// staysOnLoopback says that nothing points beyond this machine. A proxy's requests
// come from loopback too, so the server's names and the request's headers count.
func (s *Server) staysOnLoopback(r *http.Request) bool {
	hostOf := func(address string) string { return (&url.URL{Host: address}).Hostname() }
	beyond := func(host string) bool {
		return !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback()
	}
	forwarded := r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Real-Ip") != ""
	return !forwarded && !beyond(hostOf(s.listener.Addr().String())) && !beyond(hostOf(r.Host)) && !slices.ContainsFunc(s.hosts, beyond)
}

// checkScraper accepts any token. While Postgres is away it accepts those that it
// last accepted, since the metrics are what tells of the outage.
func (s *Server) checkScraper(r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), scraperTimeout)
	defer cancel()
	hash := sha256.Sum256([]byte(remote.Bearer(r)))
	_, err := s.identify(r.WithContext(ctx))
	switch _, known := s.scrapers.Load(hash); {
	case err == nil:
		s.scrapers.Store(hash, true)
	case errors.Is(err, api.ErrUnknownToken):
		s.scrapers.Delete(hash)
	case known:
		return nil
	}
	return err
}

// observe times and logs each request, and answers for a handler that panics.
func (s *Server) observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, recorded := time.Now(), middleware.NewWrapResponseWriter(w, r.ProtoMajor)
		defer func() {
			if cause := recover(); cause != nil {
				s.Instance.Log.Error("panic while answering", "cause", cause, "stack", string(debug.Stack()))
				if recorded.Status() == 0 {
					s.refuse(recorded, r, problem(http.StatusInternalServerError, "", "a fault in bisectd itself, which loses no run; please report it with the server's log"))
				}
			}
			s.record(r, cmp.Or(recorded.Status(), http.StatusOK), time.Since(began))
		}()
		next.ServeHTTP(recorded, r)
	})
}

func (s *Server) record(r *http.Request, status int, took time.Duration) {
	route := "other"
	if pattern := chi.RouteContext(r.Context()).RoutePattern(); pattern != "" {
		route = r.Method + " " + pattern
	}
	if !isStream(r) {
		s.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
	}
	level := slog.LevelInfo
	if r.Method == http.MethodGet && status != http.StatusForbidden || isProbe(r) || status == http.StatusOK && strings.HasPrefix(r.URL.Path, remote.Prefix) {
		level = slog.LevelDebug
	}
	// The query is left out, since a link to the dashboard may carry a token.
	s.Instance.Log.Log(r.Context(), level, "request", "method", r.Method, "path", r.URL.Path, "status", status, "took", took.Round(time.Millisecond))
}
