// Package web is the dashboard: pages that show a bisection narrow, explain it and
// steer it. They read through view and act through the same use cases as the API.
//
// A page is rendered on the server, whole. It stays current by asking for its own
// address again, which is answered when its content has changed; see live.go.
package web

import (
	"context"
	"log/slog"
	"net/http"

	"bisectd/internal/api/server"
	"bisectd/internal/service"
	"bisectd/internal/service/auth"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/service/series"
	"bisectd/internal/service/view"
)

// Adopt sees to it that an inquiry which a page has started or steered is worked on.
type Adopt func(ctx context.Context, id int64) error

// site is the dashboard of one server.
type site struct {
	instance  *service.Instance
	engine    *inquiries.Engine
	view      view.View
	watcher   series.Monitor
	tokens    auth.Tokens
	logger    *slog.Logger
	publicURL string
	adopter   Adopt

	feeds   feeds
	trusted trusted
}

// Mount adds the pages to a server, behind its guards against foreign hosts and
// other sites. Adopt is nil where a crew works on whatever is submitted.
func Mount(on *server.Server, adopt Adopt) {
	n := on.Instance
	s := &site{
		instance: n, engine: n.Inquiries, view: n.View, watcher: n.Series, tokens: n.Tokens, logger: n.Log, publicURL: on.PublicURL(), adopter: adopt,
		feeds:   feeds{life: on.Closing(), store: n.Store, byKey: map[feedKey]*feed{}},
		trusted: trusted{bySession: map[string]checked{}},
	}
	on.Mount(secured(s.routes()))
}

func (s *site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{version}/{path...}", serveAsset)
	mux.Handle("GET /sign-in", s.open(s.signInForm))
	mux.Handle("POST /sign-in", s.open(s.signIn))
	mux.Handle("POST /sign-out", s.open(s.signOut))
	mux.Handle("/", s.as(auth.Read, notFound))

	for pattern, handle := range map[string]handler{
		"GET /{$}":                                  s.show(s.home()),
		"GET /bisections":                           s.show(s.inquiries()),
		"GET /bisections/{id}":                      s.show(s.bisection()),
		"GET /bisections/{id}/commits":              s.commits,
		"GET /bisections/{id}/decisions/{decision}": s.replay,
		"GET /comparisons/{id}":                     s.show(s.comparison()),
		"GET /inquiries/{id}/report":                s.report,
		"GET /jobs":                                 s.show(s.jobs()),
		"GET /jobs/{name}":                          s.show(s.job()),
		"GET /jobs/{name}/series/{id}/csv":          s.seriesFile,
		"GET /regressions":                          s.show(s.regressions()),
		"GET /regressions/{id}":                     s.show(s.regression()),
		"GET /pools":                                s.show(s.pools()),
		"GET /runs/{id}":                            s.show(s.run()),
		"GET /runs/{id}/log":                        s.log,
		"GET /runs/{id}/log.txt":                    s.logFile,
		"GET /runs/{id}/artifact":                   s.artifact,
		"GET /runs/{id}/versus/{other}":             s.show(s.versus()),
	} {
		mux.Handle(pattern, s.as(auth.Read, handle))
	}
	for pattern, handle := range map[string]handler{
		"GET /new":                      s.newForm,
		"POST /new":                     s.submit,
		"POST /jobs/{name}/trigger":     s.trigger,
		"POST /regressions/{id}/{verb}": s.triage,
		"POST /new/preview":             s.preview,
		"POST /inquiries/{id}/{verb}":   s.steer,
	} {
		mux.Handle(pattern, s.as(auth.Operate, handle))
	}
	for pattern, handle := range map[string]handler{
		"POST /pools/{pool}/{member}/{verb}": s.steerMember,
		"GET /new-job":                       s.jobForm,
		"POST /new-job":                      s.saveJob,
		"GET /jobs/{name}/edit":              s.jobForm,
		"POST /jobs/{name}/delete":           s.deleteJob,
		"POST /jobs/{name}/edit":             s.saveJob,
	} {
		mux.Handle(pattern, s.as(auth.Administer, handle))
	}
	return mux
}
