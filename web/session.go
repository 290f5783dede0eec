package web

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/service"
)

// trustFor is how long a live page's session goes unchecked, so that many open
// pages cost the database little. Anything else checks it every time.
const trustFor = 5 * time.Second

// reader is who asks for a page; the zero value is nobody.
type reader struct {
	api.Caller
	May permissions
}

// permissions are all of its reader that a page's content may depend on.
type permissions struct{ Operate, Administer bool }

type readerKey struct{}

func withReader(r *http.Request, caller api.Caller) *http.Request {
	who := reader{caller, permissions{caller.May(api.Operate), caller.May(api.Administer)}}
	return r.WithContext(context.WithValue(r.Context(), readerKey{}, who))
}

func readerOf(r *http.Request) reader {
	who, _ := r.Context().Value(readerKey{}).(reader)
	return who
}

// use returns the use cases on behalf of a request's reader.
func (s *site) use(r *http.Request) service.Service { return s.instance.As(readerOf(r).Caller) }

// as serves a handler to those who have a role.
func (s *site) as(role api.Role, handle handler) http.Handler {
	return s.open(func(w http.ResponseWriter, r *http.Request) error {
		caller, err := s.identify(r)
		if errors.Is(err, api.ErrUnknownToken) {
			return signInFirst(w, r)
		}
		if err != nil {
			return err
		}
		r = withReader(r, caller)
		if err = caller.Require(role); err == nil {
			err = handle(w, r)
		}
		s.finish(w, r, err)
		return nil
	})
}

func (s *site) identify(r *http.Request) (api.Caller, error) {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return api.Caller{}, api.ErrUnknownToken
	}
	live := fromScript(r) && r.Method == http.MethodGet
	if caller, trusted := s.trusted.get(cookie.Value); live && trusted {
		return caller, nil
	}
	caller, err := s.instance.Tokens.IdentifySession(r.Context(), cookie.Value)
	s.trusted.note(cookie.Value, caller, err == nil)
	return caller, err
}

// trusted holds the sessions that were checked a moment ago.
type trusted struct {
	sync.Mutex
	bySession map[string]checked
}

type checked struct {
	caller api.Caller
	at     time.Time
}

func (t *trusted) get(session string) (api.Caller, bool) {
	t.Lock()
	defer t.Unlock()
	last := t.bySession[session]
	return last.caller, time.Since(last.at) < trustFor
}

func (t *trusted) note(session string, caller api.Caller, valid bool) {
	t.Lock()
	defer t.Unlock()
	maps.DeleteFunc(t.bySession, func(other string, c checked) bool { return other == session || time.Since(c.at) > trustFor })
	if valid {
		t.bySession[session] = checked{caller, time.Now()}
	}
}

// cookieName holds the port, since browsers share cookies among a host's ports.
func cookieName(r *http.Request) string {
	return strings.TrimSuffix("bisectd_session_"+(&url.URL{Host: r.Host}).Port(), "_")
}

func (s *site) setCookie(w http.ResponseWriter, r *http.Request, session string, life time.Duration) {
	// Lax, so that a link from an issue or a chat opens signed in. No GET changes anything.
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: session, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:") || s.instance.PublicURL == "https://"+r.Host,
	})
}

func signInFirst(w http.ResponseWriter, r *http.Request) error {
	if fromScript(r) {
		http.Error(w, "your session has ended; sign in again in another tab, and this page goes on", http.StatusUnauthorized)
		return nil
	}
	if r.Method != http.MethodGet {
		return errSignedOut
	}
	return moved(SignInPath(r.URL.RequestURI()))
}

// SignInPath is the form that leads on to a path. A token after a "#" fills it in and sends it.
func SignInPath(next string) string { return "/sign-in?next=" + url.QueryEscape(next) }

type signInPage struct {
	Next    string
	Problem *problem
}

// nextOf returns where to go after signing in, which is never another site.
func nextOf(r *http.Request) string {
	next, err := url.Parse(r.FormValue("next"))
	if err != nil {
		return "/"
	}
	return (&url.URL{Path: path.Join("/", next.Path), RawQuery: next.RawQuery}).String()
}

func (s *site) signInForm(w http.ResponseWriter, r *http.Request) error {
	return writePage(w, r, http.StatusOK, "signin", signInPage{Next: nextOf(r)})
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) error {
	session, err := s.instance.Tokens.SignIn(r.Context(), r.PostFormValue("token"))
	if err != nil {
		fault := s.explain(r, err)
		return writePage(w, r, fault.Status, "signin", signInPage{nextOf(r), fault})
	}
	s.setCookie(w, r, session, service.SessionLife)
	return moved(nextOf(r))
}

func (s *site) signOut(w http.ResponseWriter, r *http.Request) error {
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		if err := s.instance.Tokens.SignOut(r.Context(), cookie.Value); err != nil {
			return err
		}
		s.trusted.note(cookie.Value, api.Caller{}, false)
	}
	s.setCookie(w, r, "", -time.Second)
	return moved("/sign-in")
}
