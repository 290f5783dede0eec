// Package web is the dashboard. A page translates a request into use cases of package
// service, and their results into HTML. A new one is a Go file, a template and a line in routes.
//
// A page is rendered on the server, whole. It stays current by asking for its own
// address again, which is answered when its content has changed; see live.go.
package web

import (
	"context"
	"net/http"

	"bisectd/internal/api"
	"bisectd/internal/service"
)

// site is the dashboard of one server.
type site struct {
	instance *service.Instance
	feeds    feeds
	trusted  trusted
}

// New returns the pages of an instance, which stay current until life ends. Mount
// them on a server, whose guards keep foreign hosts and other sites out.
func New(life context.Context, instance *service.Instance) http.Handler {
	s := &site{
		instance: instance,
		feeds:    feeds{life: life, follow: instance.Follow, byKey: map[feedKey]*feed{}},
		trusted:  trusted{bySession: map[string]checked{}},
	}
	return secured(s.routes())
}

func (s *site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{version}/{path...}", serveAsset)
	mux.Handle("GET /sign-in", s.open(s.signInForm))
	mux.Handle("POST /sign-in", s.open(s.signIn))
	mux.Handle("POST /sign-out", s.open(s.signOut))
	mux.Handle("/", s.as(api.Read, notFound))

	for pattern, handle := range map[string]handler{
		"GET /{$}":                                  s.show(s.home()),
		"GET /bisections":                           s.show(s.inquiries()),
		"GET /bisections/{id}":                      s.show(s.bisection()),
		"GET /bisections/{id}/commits":              s.commits,
		"GET /bisections/{id}/decisions/{decision}": s.replay,
		"GET /comparisons/{id}":                     s.show(s.comparison()),
		"GET /bisections/{id}/patch":                s.patch,
		"GET /comparisons/{id}/patch":               s.patch,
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
		"GET /runs/{id}/versus":                     chooseOther,
		"GET /runs/{id}/versus/{other}":             s.show(s.versus()),
	} {
		mux.Handle(pattern, s.as(api.Read, handle))
	}
	for pattern, handle := range map[string]handler{
		"GET /new":                      s.newForm,
		"GET /runs/{id}/patch":          s.runPatch,
		"POST /new":                     s.submit,
		"POST /jobs/{name}/trigger":     s.trigger,
		"POST /regressions/{id}/{verb}": s.triage,
		"POST /new/preview":             s.preview,
		"POST /inquiries/{id}/{verb}":   s.steer,
	} {
		mux.Handle(pattern, s.as(api.Operate, handle))
	}
	for pattern, handle := range map[string]handler{
		"POST /pools/{pool}/{member}/{verb}":  s.steerMember,
		"GET /pools/new":                      s.poolForm,
		"POST /pools/new":                     s.savePool,
		"GET /pools/{pool}/edit":              s.poolForm,
		"POST /pools/{pool}/edit":             s.savePool,
		"POST /pools/{pool}/delete":           s.deletePool,
		"GET /new-job":                        s.jobForm,
		"POST /new-job":                       s.saveJob,
		"GET /jobs/{name}/edit":               s.jobForm,
		"POST /jobs/{name}/delete":            s.deleteJob,
		"POST /jobs/{name}/restore/{version}": s.restoreJob,
		"POST /jobs/{name}/edit":              s.saveJob,
	} {
		mux.Handle(pattern, s.as(api.Administer, handle))
	}
	return mux
}
