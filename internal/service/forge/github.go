package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"bisectd/internal/job"
)

const longestGitHubDescription = 140

type gitHub struct {
	client
	graphQL client
	// project is OWNER/NAME, and repo its path in the API.
	project, repo string
}

func newGitHub(to job.Destination, token string) gitHub {
	c := client{
		name: "GitHub", api: to.Site + "/api/v3", token: token, limitHeader: "X-RateLimit-",
		header: http.Header{"Accept": {"application/vnd.github+json"}},
		rights: "this repository, with write access to pull requests and commit statuses, and for a comment on a commit to contents",
	}
	// GitHub's own sites have a host for the API, where an Enterprise Server has a path.
	if host := strings.TrimPrefix(to.Site[strings.Index(to.Site, "//")+2:], "www."); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		c.api = "https://api." + host
	}
	graphQL := c
	graphQL.api = strings.TrimSuffix(c.api, "/v3")
	return gitHub{c, graphQL, to.Path, "/repos/" + to.Path}
}

type gitHubUser struct {
	ID    int64
	Login string
}

type gitHubPull struct {
	Number   int
	State    string
	User     gitHubUser
	MergedAt time.Time `json:"merged_at"`
	Head     struct{ SHA string }
	Base     struct {
		Repo struct {
			FullName string `json:"full_name"`
		}
	}
}

func (p gitHubPull) common() PullRequest {
	return PullRequest{Number: p.Number, Author: mentionable(p.User.Login), Head: p.Head.SHA, Open: p.State == "open", MergedAt: p.MergedAt}
}

func (g gitHub) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	pull, err := get[gitHubPull](ctx, g.client, fmt.Sprint(g.repo, "/pulls/", number))
	return pull.common(), err
}

func (g gitHub) PullRequestsWith(ctx context.Context, commit string) ([]PullRequest, error) {
	pulls, err := list[gitHubPull](ctx, g.client, g.repo+"/commits/"+commit+"/pulls", "")
	// It answers 422 for a commit that it lacks.
	if refused, ok := errors.AsType[*Refusal](err); ok && refused.Status == http.StatusUnprocessableEntity {
		return nil, &Refusal{Status: http.StatusNotFound, text: refused.text}
	}
	// In a fork, the list may hold those of the repository that it was forked from.
	pulls = slices.DeleteFunc(pulls, func(p gitHubPull) bool { return !strings.EqualFold(p.Base.Repo.FullName, g.project) })
	return convert(pulls, gitHubPull.common), err
}

func (g gitHub) RecentPullRequests(ctx context.Context) ([]PullRequest, error) {
	pulls, err := get[[]gitHubPull](ctx, g.client, fmt.Sprint(g.repo, "/pulls?state=open&sort=updated&direction=desc&per_page=", perPage))
	return convert(pulls, gitHubPull.common), err
}

func (g gitHub) Author(ctx context.Context, commit string) (string, error) {
	found, err := get[struct{ Author gitHubUser }](ctx, g.client, g.repo+"/commits/"+commit+"?per_page=1")
	return mentionable(found.Author.Login), err
}

func (g gitHub) SetStatus(ctx context.Context, commit string, status Status) error {
	// It refuses characters of four bytes there.
	description := strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '?'
		}
		return r
	}, status.Description)
	body := map[string]string{
		"context": status.Name, "description": clip(description, longestGitHubDescription),
		"state": map[State]string{Success: "success", Failure: "failure", Unknown: "error"}[status.State],
	}
	if status.URL != "" {
		body["target_url"] = status.URL
	}
	_, err := g.do(ctx, "POST", g.repo+"/statuses/"+commit, body, nil)
	return err
}

// self asks GraphQL, since the REST API does not tell an app's token, such as that of Actions, whose it is.
func (g gitHub) self(ctx context.Context) (int64, error) {
	var answer struct {
		Data struct{ Viewer struct{ DatabaseID int64 } }
	}
	_, err := g.graphQL.do(ctx, "POST", "/graphql", map[string]string{"query": "{viewer{databaseId}}"}, &answer)
	if err == nil && answer.Data.Viewer.DatabaseID == 0 {
		// GraphQL reports its rate limit with a success.
		err = &Refusal{Status: http.StatusTooManyRequests, Wait: limitedPause, text: "GitHub does not say for now whose the token is"}
	}
	return answer.Data.Viewer.DatabaseID, err
}

type gitHubComment struct {
	ID   int64
	Body string
	URL  string `json:"html_url"`
	User gitHubUser
}

// paths returns where a thread's comments are listed, and where each is edited.
func (g gitHub) paths(thread Thread) (all, each string) {
	if thread.PullRequest != 0 {
		return fmt.Sprintf("%s/issues/%d/comments", g.repo, thread.PullRequest), g.repo + "/issues/comments/"
	}
	return g.repo + "/commits/" + thread.Commit + "/comments", g.repo + "/comments/"
}

func (g gitHub) comments(ctx context.Context, thread Thread) ([]Comment, error) {
	all, each := g.paths(thread)
	comments, err := list[gitHubComment](ctx, g.client, all, "")
	return convert(comments, func(c gitHubComment) Comment {
		return Comment{Body: c.Body, URL: c.URL, author: c.User.ID, path: fmt.Sprint(each, c.ID)}
	}), err
}

func (g gitHub) add(ctx context.Context, thread Thread, body string) (Comment, error) {
	var added gitHubComment
	all, _ := g.paths(thread)
	_, err := g.do(ctx, "POST", all, map[string]string{"body": body}, &added)
	return Comment{URL: added.URL}, err
}

func (g gitHub) edit(ctx context.Context, comment Comment, body string) error {
	_, err := g.do(ctx, "PATCH", comment.path, map[string]string{"body": body}, nil)
	return err
}
