package forge

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"bisectd/internal/job"
)

// longestGitLabField bounds a status's description and its address.
const longestGitLabField = 255

type gitLab struct {
	client
	// page is the project's web page, and project its path in the API.
	page, project string
}

func newGitLab(to job.Destination, token string) gitLab {
	c := client{
		name: "GitLab", api: to.Site + "/api/v4", token: token, limitHeader: "RateLimit-",
		rights: "the scope api, and a role in this project that may run pipelines on the commit's branch",
	}
	return gitLab{c, to.Site + "/" + to.Path, "/projects/" + url.PathEscape(to.Path)}
}

type gitLabUser struct {
	ID       int64
	Username string
}

type mergeRequest struct {
	IID      int
	State    string
	SHA      string
	Author   gitLabUser
	MergedAt time.Time `json:"merged_at"`
	// UpdatedAt stands in where an old or imported one was merged at no known time.
	UpdatedAt time.Time `json:"updated_at"`
}

func (m mergeRequest) common() PullRequest {
	if m.State == "merged" && m.MergedAt.IsZero() {
		m.MergedAt = m.UpdatedAt
	}
	return PullRequest{Number: m.IID, Author: mentionable(m.Author.Username), Head: m.SHA, Open: m.State == "opened", MergedAt: m.MergedAt}
}

func (g gitLab) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	found, err := get[mergeRequest](ctx, g.client, fmt.Sprint(g.project, "/merge_requests/", number))
	return found.common(), err
}

func (g gitLab) PullRequestsWith(ctx context.Context, commit string) ([]PullRequest, error) {
	found, err := list[mergeRequest](ctx, g.client, g.project+"/repository/commits/"+commit+"/merge_requests", "")
	return convert(found, mergeRequest.common), err
}

func (g gitLab) RecentPullRequests(ctx context.Context) ([]PullRequest, error) {
	found, err := get[[]mergeRequest](ctx, g.client, fmt.Sprint(g.project, "/merge_requests?state=opened&order_by=updated_at&per_page=", perPage))
	return convert(found, mergeRequest.common), err
}

// Author is never known, since GitLab gives only a commit's name and email. It tells the author of a comment by itself.
func (gitLab) Author(context.Context, string) (string, error) { return "", nil }

func (g gitLab) SetStatus(ctx context.Context, commit string, status Status) error {
	// It would refuse to set pending twice, and a final state can be repeated.
	body := map[string]string{
		"name": status.Name, "description": clip(status.Description, longestGitLabField),
		"state": map[State]string{Success: "success", Failure: "failed", Unknown: "canceled"}[status.State],
	}
	if status.URL != "" && len(status.URL) <= longestGitLabField {
		body["target_url"] = status.URL
	}
	_, err := g.do(ctx, "POST", g.project+"/statuses/"+commit, body, nil)
	return err
}

func (g gitLab) self(ctx context.Context) (int64, error) {
	user, err := get[gitLabUser](ctx, g.client, "/user")
	return user.ID, err
}

type note struct {
	ID     int64
	Body   string
	Author gitLabUser
}

type discussion struct {
	ID    string
	Notes []note
}

// path is where a thread's comments are. A commit's can be edited only as discussions;
// a merge request gets a plain note, since an open discussion can block its merge.
func (g gitLab) path(thread Thread) string {
	if thread.PullRequest != 0 {
		return fmt.Sprintf("%s/merge_requests/%d/notes", g.project, thread.PullRequest)
	}
	return g.project + "/repository/commits/" + thread.Commit + "/discussions"
}

func (g gitLab) ofNote(thread Thread, n note) Comment {
	return Comment{
		Body: n.Body, author: n.Author.ID, path: fmt.Sprint(g.path(thread), "/", n.ID),
		URL: fmt.Sprintf("%s/-/merge_requests/%d#note_%d", g.page, thread.PullRequest, n.ID),
	}
}

func (g gitLab) ofDiscussion(thread Thread, d discussion) Comment {
	if len(d.Notes) == 0 {
		return Comment{}
	}
	n := d.Notes[0]
	return Comment{
		Body: n.Body, author: n.Author.ID, path: fmt.Sprintf("%s/%s/notes/%d", g.path(thread), url.PathEscape(d.ID), n.ID),
		URL: fmt.Sprintf("%s/-/commit/%s#note_%d", g.page, thread.Commit, n.ID),
	}
}

func (g gitLab) comments(ctx context.Context, thread Thread) ([]Comment, error) {
	if thread.PullRequest != 0 {
		notes, err := list[note](ctx, g.client, g.path(thread), "sort=asc&")
		return convert(notes, func(n note) Comment { return g.ofNote(thread, n) }), err
	}
	discussions, err := list[discussion](ctx, g.client, g.path(thread), "")
	return convert(discussions, func(d discussion) Comment { return g.ofDiscussion(thread, d) }), err
}

func (g gitLab) add(ctx context.Context, thread Thread, body string) (Comment, error) {
	if thread.PullRequest != 0 {
		var added note
		_, err := g.do(ctx, "POST", g.path(thread), map[string]string{"body": body}, &added)
		return g.ofNote(thread, added), err
	}
	var added discussion
	_, err := g.do(ctx, "POST", g.path(thread), map[string]string{"body": body}, &added)
	return g.ofDiscussion(thread, added), err
}

func (g gitLab) edit(ctx context.Context, comment Comment, body string) error {
	_, err := g.do(ctx, "PUT", comment.path, map[string]string{"body": body}, nil)
	return err
}
