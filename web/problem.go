package web

import (
	"cmp"
	"errors"
	"net/http"

	"bisectd/internal/api"
	"bisectd/internal/service"

	"bisectd/internal/git"
	"bisectd/internal/refusal"
)

// handler answers a request, unless it returns an error.
type handler func(http.ResponseWriter, *http.Request) error

// moved sends the reader on to another address.
type moved string

func (m moved) Error() string { return "the page is at " + string(m) }

// problem is an error as a page tells it.
type problem struct {
	Status  int
	Heading string
	Message string
	// Field is the form's field at fault, if one is.
	Field string
	// SignIn is the way back to a form whose session has ended.
	SignIn string
}

var refusals = map[refusal.Kind]problem{
	refusal.KindInvalid:   {Status: http.StatusUnprocessableEntity, Heading: "That cannot be done"},
	refusal.KindNotFound:  {Status: http.StatusNotFound, Heading: "Not found"},
	refusal.KindConflict:  {Status: http.StatusConflict, Heading: "That cannot be done now"},
	refusal.KindForbidden: {Status: http.StatusForbidden, Heading: "Not allowed"},
	refusal.KindTooLarge:  {Status: http.StatusRequestEntityTooLarge, Heading: "Too large"},
}

var (
	// errStopping lets a live page go, which then looks for another server.
	errStopping = errors.New("this server is stopping")
	// errSignedOut refuses a form in a way that keeps what was typed.
	errSignedOut = errors.New("your session has ended; sign in again, and the form comes back with what you typed")
)

func problemOf(err error) problem {
	switch {
	case errors.Is(err, errStopping):
		return problem{Status: http.StatusServiceUnavailable, Heading: "The server is away", Message: err.Error()}
	case errors.Is(err, errSignedOut), errors.Is(err, api.ErrUnknownToken):
		return problem{Status: http.StatusUnauthorized, Heading: "Not signed in", Message: err.Error()}
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		p := refusals[refused.Kind]
		p.Message, p.Field = refused.Message, refused.Field
		return p
	}
	if service.Unavailable(err) {
		return problem{Status: http.StatusServiceUnavailable, Heading: "The database is away", Message: "the database cannot be reached; nothing is lost, so try again in a moment"}
	}
	if errors.Is(err, git.ErrUnreachable) {
		return problem{Status: http.StatusBadGateway, Heading: "The repository is away", Message: err.Error()}
	}
	return problem{Status: http.StatusInternalServerError, Heading: "Something went wrong", Message: "bisectd could not do this; its log says why"}
}

// explain returns the problem of an error, and logs one whose cause the page does not show.
func (s *site) explain(r *http.Request, err error) *problem {
	p := problemOf(err)
	if errors.Is(err, errSignedOut) {
		p.SignIn = SignInPath(cmp.Or(r.Referer(), "/"))
	}
	if p.Status == http.StatusInternalServerError && r.Context().Err() == nil {
		s.instance.Log.Error("cannot answer", "method", r.Method, "path", r.URL.Path, "cause", err)
	}
	return &p
}

// open serves a handler to anyone.
func (s *site) open(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.finish(w, r, handle(w, r)) })
}

// finish answers for a handler that returned an error.
func (s *site) finish(w http.ResponseWriter, r *http.Request, err error) {
	if to, ok := errors.AsType[moved](err); ok {
		http.Redirect(w, r, string(to), http.StatusSeeOther)
	} else if err != nil {
		s.explain(r, err).write(w, r)
	}
}

// write answers with a page, or a script with the message alone.
func (p problem) write(w http.ResponseWriter, r *http.Request) {
	if fromScript(r) || writePage(w, r, p.Status, "problem", p) != nil {
		http.Error(w, p.Message, p.Status)
	}
}

// fromScript says that a page's script asks, and not the browser itself.
func fromScript(r *http.Request) bool { return r.Header.Get("X-Requested-With") != "" }

func notFound(_ http.ResponseWriter, r *http.Request) error {
	return refusal.NotFound("there is no page at %s; check the link, or start from the overview", r.URL.Path)
}
