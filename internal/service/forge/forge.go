// Package forge keeps a comment and sets commit statuses on GitHub and GitLab.
// It decides nothing about what is said, or when.
package forge

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"bisectd/internal/job"
)

// PullRequest is one of the repository's, or a merge request.
type PullRequest struct {
	Number int
	// Author is a login that can be mentioned, or empty.
	Author string
	Head   string
	Open   bool
	// MergedAt is zero unless it was merged.
	MergedAt time.Time
}

// Thread is where comments go: a pull request, or else a commit.
type Thread struct {
	PullRequest int
	Commit      string
}

// Comment is one in a thread.
type Comment struct {
	Body, URL string
	author    int64
	// path is where the API edits it.
	path string
}

// State is what a status says of its commit.
type State int

// The states. Unknown must not open a gate that requires the status.
const (
	Success State = iota
	Failure
	Unknown
)

// Status is a line among a commit's checks. A later one with the same name replaces it.
type Status struct {
	Name, Description, URL string
	State                  State
}

// dialect is all that differs between forges.
type dialect interface {
	// PullRequest returns the one with a number.
	PullRequest(ctx context.Context, number int) (PullRequest, error)
	// PullRequestsWith returns those that hold a commit, or that it merged.
	PullRequestsWith(ctx context.Context, commit string) ([]PullRequest, error)
	// RecentPullRequests returns the open ones that changed last.
	RecentPullRequests(ctx context.Context) ([]PullRequest, error)
	// Author returns the login of a commit's author, if the forge knows it.
	Author(ctx context.Context, commit string) (string, error)
	// SetStatus adds a status to a commit.
	SetStatus(ctx context.Context, commit string, status Status) error

	// self returns the id of the token's account.
	self(ctx context.Context) (int64, error)
	comments(ctx context.Context, thread Thread) ([]Comment, error)
	add(ctx context.Context, thread Thread, body string) (Comment, error)
	edit(ctx context.Context, comment Comment, body string) error
}

// Project is a repository on a forge, as a token reaches it.
type Project struct {
	dialect
	client client
}

// Open makes no request yet.
func Open(to job.Destination, token string) Project {
	if to.Kind == job.GitLab {
		g := newGitLab(to, token)
		return Project{g, g.client}
	}
	g := newGitHub(to, token)
	return Project{g, g.client}
}

// OwnComments returns, the oldest first, those that begin with a mark and that the token's account wrote. Anyone can copy a mark.
func (p Project) OwnComments(ctx context.Context, thread Thread, mark string) ([]Comment, error) {
	all, err := p.comments(ctx, thread)
	all = slices.DeleteFunc(all, func(c Comment) bool { return !strings.HasPrefix(c.Body, mark) })
	if err != nil || len(all) == 0 {
		return nil, err
	}
	self, err := p.self(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(c Comment) bool { return c.author != self }), nil
}

// Write leaves one comment with this body in place of a thread's own, and returns its address.
// There can be several where a request was given up and landed later.
func (p Project) Write(ctx context.Context, thread Thread, own []Comment, body string) (string, error) {
	body = strings.TrimSpace(p.client.withoutToken(body))
	if len(own) == 0 {
		added, err := p.add(ctx, thread, body)
		return added.URL, err
	}
	for _, double := range own[1:] {
		if _, err := p.client.do(ctx, "DELETE", double.path, nil, nil); err != nil {
			return "", err
		}
	}
	if own[0].Body == body {
		return own[0].URL, nil
	}
	return own[0].URL, p.edit(ctx, own[0], body)
}

// personalLogin leaves out the logins of apps, which end in [bot], and anything that would be more than a mention.
var personalLogin = regexp.MustCompile(`^\w[\w.-]*$`)

func mentionable(login string) string { return personalLogin.FindString(login) }

// clip cuts text to so many characters.
func clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

func convert[From, To any](all []From, one func(From) To) []To {
	converted := make([]To, len(all))
	for i, item := range all {
		converted[i] = one(item)
	}
	return converted
}
