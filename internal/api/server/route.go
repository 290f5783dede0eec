package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"bisectd/internal/api"
	"bisectd/internal/runner/remote"
	"bisectd/internal/service"
)

const (
	prefix = "/api/v1"
	// maxBody is the largest body of a route that sets no limit of its own.
	maxBody = 1 << 20
	// bodyTimeout is how long a body may take to arrive, and slowestUpload the
	// bytes a second that a route with large bodies still waits for.
	bodyTimeout   = 30 * time.Second
	slowestUpload = 128 << 10
	// readTimeout is how long a read waits for a database that neither answers nor refuses.
	readTimeout = 30 * time.Second
)

// anyone is the role of a route that needs no API token, or checks one of its own.
const anyone api.Role = ""

// operation describes a route from a line such as "GET /jobs/{name}".
func operation(line, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(line, " ")
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary}
}

// route adds an operation below /api/v1 for tokens with a role. The token is
// checked before the body is read, and the handler's error becomes a problem document.
func route[I, O any](s *Server, role api.Role, op huma.Operation, handler func(context.Context, *I) (*O, error)) {
	if op.Tags == nil {
		op.Tags = strings.Split(op.Path, "/")[1:2]
	}
	op.Path = prefix + op.Path
	op.MaxBodyBytes = cmp.Or(op.MaxBodyBytes, maxBody)
	op.BodyReadTimeout = cmp.Or(op.BodyReadTimeout, max(bodyTimeout, time.Duration(op.MaxBodyBytes/slowestUpload)*time.Second))
	op.Middlewares = append(slices.Clip(op.Middlewares), assumeJSON, acceptQuoted)
	if role != anyone {
		op.Security = []map[string][]string{{"token": {string(role)}}}
		op.Middlewares = slices.Insert(op.Middlewares, 0, s.authorize(role))
	}
	huma.Register(s.api, op, func(ctx context.Context, input *I) (*O, error) {
		if op.Method == http.MethodGet && role != anyone {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, readTimeout)
			defer cancel()
		}
		output, err := handler(ctx, input)
		if err != nil {
			return nil, s.explain(ctx, err)
		}
		return output, nil
	})
}

// assumeJSON reads a body as JSON whatever its label, since `curl -d` calls it
// a form. No browser adds a bearer token by itself, so that is safe.
func assumeJSON(ctx huma.Context, next func(huma.Context)) {
	if body := ctx.Operation().RequestBody; body != nil && body.Content["application/json"] != nil {
		r, _ := humachi.Unwrap(ctx)
		r.Header.Set("Content-Type", "application/json")
	}
	next(ctx)
}

// reply is a JSON answer.
type reply[T any] struct{ Body T }

func answer[T any](body T, err error) (*reply[T], error) { return &reply[T]{body}, err }

// Paged holds the parameters of a list. It is exported so that huma finds them where it is embedded.
type Paged struct {
	Cursor string `query:"cursor" doc:"The next of the page before"`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"50"`
}

func (p Paged) paging() api.Paging { return api.Paging(p) }

type callerKey struct{}

// caller is who sent a request to a route that has a role.
func caller(ctx context.Context) api.Caller {
	who, _ := ctx.Value(callerKey{}).(api.Caller)
	return who
}

// as returns the use cases on behalf of the sender of a request.
func (s *Server) as(ctx context.Context) service.Service { return s.Instance.As(caller(ctx)) }

// authorize refuses early what the service would, so that no body is read in vain.
func (s *Server) authorize(role api.Role) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		r, w := humachi.Unwrap(ctx)
		who, err := s.identify(r)
		if err == nil {
			err = who.Require(role)
		}
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		next(huma.WithValue(ctx, callerKey{}, who))
	}
}

func (s *Server) identify(r *http.Request) (api.Caller, error) {
	token := remote.Bearer(r)
	if token == "" {
		return api.Caller{}, problem(http.StatusUnauthorized, "Authorization", "a token is needed; send it as `Authorization: Bearer TOKEN`, or set BISECTD_TOKEN for the command line")
	}
	ctx, cancel := context.WithTimeout(r.Context(), readTimeout)
	defer cancel()
	return s.Instance.Tokens.Identify(ctx, token)
}
