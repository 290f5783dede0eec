// Package forgetest is a GitHub Enterprise Server or a GitLab on loopback, with one
// repository. It has the paging, size limits, rate limits and errors of their APIs.
package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"bisectd/internal/job"
)

const (
	// Token is that of the account Self.
	Token = "token-of-the-mock-forge"
	// Self is the id of the account that posts.
	Self = int64(41)
	// project is the repository's path.
	project = "team/app"
)

// PullRequest is one that a test plants.
type PullRequest struct {
	Number int
	Author string
	// Commits are in their order, so the last is the head.
	Commits []string
	Merged  bool
	// FromFork hides it from GitHub's list of a commit's pull requests while it is open.
	FromFork bool
}

// Comment is one on a pull request, whose number is its Thread, or on a commit.
type Comment struct {
	ID     int64
	Thread string
	Author int64
	Body   string
}

// Status is a commit's, in the forge's own words.
type Status struct{ Commit, Name, State, Description, URL string }

// State is all that the forge holds.
type State struct {
	PullRequests []PullRequest
	// Authors holds the login of each commit that the forge has.
	Authors  map[string]string
	Comments []Comment
	Statuses []Status
	// Commands holds the quick actions that GitLab has obeyed.
	Commands []string
	// Requests holds the method and path of each.
	Requests []string
	// Intercept, if set, may answer a request in the forge's place. Calling serve carries the request out.
	Intercept func(w http.ResponseWriter, r *http.Request, serve http.Handler)
}

// Forge is a running mock.
type Forge struct {
	// Page is the repository's web page.
	Page string

	lock   sync.Mutex
	state  State
	lastID int64
}

type object = map[string]any

// Start starts a forge, which stops when its test ends.
func Start(t testing.TB, kind job.ForgeKind) *Forge {
	f, mux := &Forge{state: State{Authors: map[string]string{}}, lastID: 1 << 32}, http.NewServeMux()
	if kind == job.GitLab {
		f.gitLabRoutes(mux)
	} else {
		f.gitHubRoutes(mux)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "Not Found") })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.lock.Lock()
		defer f.lock.Unlock()
		f.state.Requests = append(f.state.Requests, r.Method+" "+r.URL.Path)
		switch given := r.Header.Get("Authorization"); {
		case given != "Bearer "+Token:
			// As a careless proxy might, it repeats what it was sent.
			refuse(w, http.StatusUnauthorized, "Bad credentials: "+given)
		case f.state.Intercept != nil:
			f.state.Intercept(w, r, mux)
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	f.Page = server.URL + "/" + project
	return f
}

// Change edits what the forge holds.
func (f *Forge) Change(edit func(*State)) {
	f.lock.Lock()
	defer f.lock.Unlock()
	edit(&f.state)
}

// Now returns a copy of what the forge holds.
func (f *Forge) Now() (now State) {
	f.Change(func(s *State) {
		now = *s
		now.Comments, now.Statuses = slices.Clone(s.Comments), slices.Clone(s.Statuses)
	})
	return now
}

// Own returns the comments of the token's account.
func (s State) Own() []Comment {
	return slices.DeleteFunc(slices.Clone(s.Comments), func(c Comment) bool { return c.Author != Self })
}

func answer(w http.ResponseWriter, status int, document any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document) // The client may have gone.
}

func refuse(w http.ResponseWriter, status int, message any) {
	answer(w, status, object{"message": message})
}

func fields(r *http.Request) (given map[string]string) {
	_ = json.NewDecoder(r.Body).Decode(&given) // What is missing is refused.
	return given
}

// page answers with the part of a list that was asked for.
func page[T any](w http.ResponseWriter, r *http.Request, usual int, all []T, keep func(T) bool, show func(T) object) {
	all = slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	number, _ := strconv.Atoi(r.FormValue("page"))
	if size, number = min(size, 100), max(number, 1); size < 1 {
		size = usual
	}
	if number*size < len(all) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d&per_page=%d>; rel="next"`, r.Host, r.URL.EscapedPath(), number+1, size))
	}
	shown := []object{}
	for _, item := range all[min(len(all), (number-1)*size):min(len(all), number*size)] {
		shown = append(shown, show(item))
	}
	answer(w, http.StatusOK, shown)
}

func (f *Forge) hasCommit(commit string) bool {
	_, has := f.state.Authors[commit]
	return has
}

func (f *Forge) pullRequest(number string) (PullRequest, bool) {
	at := slices.IndexFunc(f.state.PullRequests, func(p PullRequest) bool { return strconv.Itoa(p.Number) == number })
	if at < 0 {
		return PullRequest{}, false
	}
	return f.state.PullRequests[at], true
}

// inThread serves a route whose {thread} must exist.
func (f *Forge) inThread(serve func(w http.ResponseWriter, r *http.Request, thread string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		thread := r.PathValue("thread")
		if _, found := f.pullRequest(thread); !found && !f.hasCommit(thread) {
			refuse(w, http.StatusNotFound, "Not Found")
			return
		}
		serve(w, r, thread)
	}
}

func (f *Forge) addComment(thread, body string) Comment {
	f.lastID++
	f.state.Comments = append(f.state.Comments, Comment{f.lastID, thread, Self, body})
	return f.state.Comments[len(f.state.Comments)-1]
}

// changeComment edits or deletes the comment {id}. As for a maintainer's token, it may be anybody's.
func (f *Forge) changeComment(read func(http.ResponseWriter, *http.Request) (string, bool)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		at := slices.IndexFunc(f.state.Comments, func(c Comment) bool { return fmt.Sprint(c.ID) == r.PathValue("id") })
		switch {
		case at < 0:
			refuse(w, http.StatusNotFound, "Not Found")
		case r.Method == http.MethodDelete:
			f.state.Comments = slices.Delete(f.state.Comments, at, at+1)
			w.WriteHeader(http.StatusNoContent)
		default:
			if body, ok := read(w, r); ok {
				f.state.Comments[at].Body = body
				answer(w, http.StatusOK, object{"id": f.state.Comments[at].ID})
			}
		}
	}
}

func (p PullRequest) mergedAt() any {
	if p.Merged {
		return "2026-01-02T03:04:05Z"
	}
	return nil
}

func tooLong(text string, most int) bool { return len([]rune(text)) > most }

func among(word, words string) bool { return slices.Contains(strings.Fields(words), word) }
