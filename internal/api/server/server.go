// Package server is bisectd's HTTP side: the REST API with its OpenAPI
// document, the guards before it, health checks and metrics. Handlers only
// translate; package service holds the use cases.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"

	"bisectd/internal/service"
)

const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	// closingTime is how long requests under way may take once the server stops.
	closingTime = 5 * time.Second
)

// Options say how a server is reached.
type Options struct {
	// PublicURL is where people and runners reach it; by default the listener's address.
	PublicURL string
	// Hosts are further names under which it answers.
	Hosts []string
}

// Server answers HTTP for one instance.
type Server struct {
	Instance *service.Instance

	listener  net.Listener
	publicURL *url.URL
	hosts     []string
	router    chi.Router
	api       huma.API
	pages     http.Handler
	requests  *prometheus.HistogramVec
	streams   atomic.Int64
	// scrapers holds the hashes of the tokens that may read /metrics, as last known.
	scrapers sync.Map
	// closing ends when open streams must.
	closing    context.Context
	endStreams context.CancelFunc
}

// New returns a server for an instance and a listener. It runs no attempts and no background loop.
func New(n *service.Instance, listener net.Listener, options Options) (*Server, error) {
	publicURL, err := parsePublicURL(options.PublicURL, listener.Addr())
	if err != nil {
		return nil, err
	}
	n.PublicURL = publicURL.String()
	s := &Server{
		Instance: n, listener: listener, publicURL: publicURL, hosts: append([]string{publicURL.Hostname()}, options.Hosts...), router: chi.NewRouter(),
	}
	s.closing, s.endStreams = context.WithCancel(context.Background())
	s.router.Use(s.observe, s.guardHost, s.guardOrigin(), guardSpeed, s.guardStreams)
	s.router.NotFound(s.servePages)
	s.router.MethodNotAllowed(s.refuseMethod)
	s.api = s.newAPI()
	for _, add := range routes {
		add(s)
	}
	s.documentRoute()
	return s, nil
}

// routes lists what a server answers.
var routes = []func(*Server){
	(*Server).healthRoutes,
	(*Server).metricsRoute,
	(*Server).jobRoutes,
	(*Server).seriesRoutes,
	(*Server).regressionRoutes,
	(*Server).inquiryRoutes,
	(*Server).steeringRoutes,
	(*Server).runRoutes,
	(*Server).eventRoutes,
	(*Server).tokenRoutes,
	(*Server).poolRoutes,
	(*Server).attemptRoutes,
	(*Server).notificationRoutes,
}

// PublicURL is where people and runners reach the server, with no slash at its end.
func (s *Server) PublicURL() string { return s.publicURL.String() }

// Mount hands every path outside the API to pages, behind the guards. Call it before Serve.
func (s *Server) Mount(pages http.Handler) { s.pages = pages }

// Closing ends when the server stops, and the requests that wait for something must let go.
func (s *Server) Closing() context.Context { return s.closing }

// Serve answers until ctx ends. It then ends the streams, lets other requests
// finish, and closes the listener.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler: s.router, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.Instance.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		s.endStreams()
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	s.endStreams()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTime)
	defer cancel()
	if server.Shutdown(closing) != nil {
		return server.Close()
	}
	return nil
}
