package server

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// pingTimeout is below the time that probes usually wait.
const pingTimeout = 900 * time.Millisecond

func (s *Server) healthRoutes() {
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		s.router.MethodFunc(method, "/healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
		s.router.MethodFunc(method, "/readyz", s.ready)
	}
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), pingTimeout)
	defer cancel()
	switch {
	case s.Instance.Draining():
		s.refuse(w, r, problem(http.StatusServiceUnavailable, "", "the server is draining, and will stop"))
	case s.Instance.Ping(ctx) != nil:
		s.refuse(w, r, problem(http.StatusServiceUnavailable, "", "the server is waiting for Postgres, and keeps finished results meanwhile"))
	default:
		fmt.Fprintln(w, "ok")
	}
}
