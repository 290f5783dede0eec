package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"bisectd/internal/api"
	"bisectd/internal/git"
	"bisectd/internal/refusal"
	"bisectd/internal/service"
)

// statusClientGone is logged for a request whose sender hung up.
const statusClientGone = 499

var refusalStatus = map[refusal.Kind]int{
	refusal.KindInvalid:   http.StatusUnprocessableEntity,
	refusal.KindNotFound:  http.StatusNotFound,
	refusal.KindConflict:  http.StatusConflict,
	refusal.KindForbidden: http.StatusForbidden,
	refusal.KindTooLarge:  http.StatusRequestEntityTooLarge,
}

// Huma offers no other way to replace its own errors.
func init() { huma.NewError = malformed }

func problem(status int, field, format string, args ...any) *api.Problem {
	return &api.Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Field: field, Detail: fmt.Sprintf(format, args...)}
}

// malformed words the first thing that huma found wrong with a request.
func malformed(status int, message string, causes ...error) huma.StatusError {
	for _, cause := range causes {
		detail, ok := errors.AsType[*huma.ErrorDetail](cause)
		if !ok {
			continue
		}
		place, field, _ := strings.Cut(detail.Location, ".")
		if place == "query" {
			field, _, _ = strings.Cut(field, "[") // A list is one parameter.
		}
		choices, isChoice := strings.CutPrefix(detail.Message, "expected value to be one of ")
		switch {
		case field == "":
			return problem(status, "", "the %s is not as this route takes it: %s", place, detail.Message)
		case detail.Message == "unexpected property":
			return problem(status, field, "unknown key %.100q; %s/openapi.json lists this route's keys", field, prefix)
		case detail.Message == "unknown query parameter":
			return problem(status, field, "unknown parameter %.100q; %s/openapi.json lists this route's parameters", field, prefix)
		case isChoice:
			return problem(status, field, "%s cannot be %.100q; give one of %s", field, fmt.Sprint(detail.Value), strings.Trim(choices, `"`))
		}
		return problem(status, field, "%s cannot be %.100q: %s", field, fmt.Sprint(detail.Value), detail.Message)
	}
	return problem(status, "", "%s", message)
}

// explain turns an error into its problem document, with the headers that its status asks for.
func (s *Server) explain(ctx context.Context, err error) error {
	document, headers := s.classify(ctx, err), http.Header{}
	switch document.Status {
	case http.StatusUnauthorized:
		headers.Set("WWW-Authenticate", `Bearer realm="bisectd"`)
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		headers.Set("Retry-After", "2")
	}
	return huma.ErrorWithHeaders(document, headers)
}

func (s *Server) classify(ctx context.Context, err error) *api.Problem {
	if document, ok := errors.AsType[*api.Problem](err); ok {
		return document
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return problem(refusalStatus[refused.Kind], refused.Field, "%v", err)
	}
	switch {
	case errors.Is(err, api.ErrUnknownToken):
		return problem(http.StatusUnauthorized, "Authorization", "%v", err)
	case errors.Is(ctx.Err(), context.Canceled):
		return problem(statusClientGone, "", "the request was given up")
	case errors.Is(err, git.ErrUnreachable):
		return problem(http.StatusFailedDependency, "repo", "%v", err)
	case service.Unavailable(err) || errors.Is(err, context.DeadlineExceeded):
		return problem(http.StatusServiceUnavailable, "", "the server is waiting for Postgres; no finished run is lost, so try again shortly")
	}
	s.Instance.Log.Error("cannot answer a request", "route", chi.RouteContext(ctx).RoutePattern(), "cause", err)
	return problem(http.StatusInternalServerError, "", "the server failed at this; its log says why")
}

// refuse answers with an error, outside a route's handler.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	err = s.explain(r.Context(), err)
	if headed, ok := errors.AsType[huma.HeadersError](err); ok {
		for name, values := range headed.GetHeaders() {
			w.Header()[name] = values
		}
	}
	document, _ := errors.AsType[*api.Problem](err)
	w.Header().Set("Content-Type", document.ContentType(""))
	w.WriteHeader(document.Status)
	_ = json.NewEncoder(w).Encode(document) // The client has gone.
}

func (s *Server) servePages(w http.ResponseWriter, r *http.Request) {
	if s.pages == nil || strings.HasPrefix(r.URL.Path, "/api/") {
		s.refuse(w, r, refusal.NotFound("there is no route %.200q; %s/openapi.json lists them", r.URL.Path, prefix))
		return
	}
	// The pages may have a router of their own, which must start afresh.
	s.pages.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), chi.RouteCtxKey, nil)))
}

func (s *Server) refuseMethod(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if s.router.Match(chi.NewRouteContext(), method, r.URL.Path) {
			allowed = append(allowed, method)
		}
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	s.refuse(w, r, problem(http.StatusMethodNotAllowed, "", "%.200q does not take %.20s; it takes %s", r.URL.Path, r.Method, strings.Join(allowed, " and ")))
}
