// Package query reads what the store holds as the wire types that commands, the API
// and the pages show. It only reads, and masks the secrets of a job.
package query

import (
	"cmp"
	"context"
	"strconv"

	"bisectd/internal/api"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/store"
)

// Reader reads one store.
type Reader struct {
	db *store.Store
	// showsEnv is for those who may define jobs. From all others every variable's
	// value is hidden, since no rule can tell which of them are secret.
	showsEnv bool
}

// Of returns the reader of a store that shows no variable's value.
func Of(db *store.Store) Reader { return Reader{db: db} }

// For returns the reader for one who may define jobs, or may not.
func (v Reader) For(administrator bool) Reader {
	v.showsEnv = administrator
	return v
}

// spec returns a spec as it may be shown.
func (v Reader) spec(spec job.Spec) job.Spec {
	if v.showsEnv {
		return spec.Redacted()
	}
	return spec.Redacted().WithoutValues()
}

// position returns the id that the cursor holds, and the page's size.
func position(p api.Paging) (id int64, limit int, err error) {
	if p.Limit < 0 || p.Limit > api.MaxPage {
		return 0, 0, refusal.Invalid("limit", "limit %d is out of range; give 1 to %d", p.Limit, api.MaxPage)
	}
	if limit = p.Limit; limit == 0 {
		limit = api.DefaultPage
	}
	if p.Cursor != "" {
		if id, err = strconv.ParseInt(p.Cursor, 10, 64); err != nil {
			return 0, 0, refusal.Invalid("cursor", "cursor %q is not valid; give the next of the page before", p.Cursor)
		}
	}
	return id, limit, nil
}

// cut returns a page's items from one more than it holds, and the cursor if there was one more.
func cut[T any](items []T, limit int, id func(T) int64) ([]T, *string) {
	if len(items) <= limit {
		return items, nil
	}
	return items[:limit], new(strconv.FormatInt(id(items[limit-1]), 10))
}

// Names describes the commits of one repository.
type Names struct {
	forge string
	// pullRequests, with a number after it, is a pull request's page. It is set where the job names its forge.
	pullRequests string
	commits      map[string]git.Commit
	// inside describes those of its dependencies.
	inside []Names
}

func namesIn(inquiry record.Inquiry, commits map[string]git.Commit) Names {
	names := Names{forge: inquiry.Forge, commits: commits}
	if to, err := inquiry.Spec.Destination(inquiry.Forge); err == nil {
		names.pullRequests = to.PullRequests()
	}
	return names
}

// Names looks up what is known of some commits of an inquiry.
func (v Reader) Names(ctx context.Context, inquiry record.Inquiry, hashes []string) (Names, error) {
	commits, err := v.db.Commits(ctx, inquiry.Spec.Repo, hashes)
	names := namesIn(inquiry, commits)
	for _, repo := range cmp.Or(inquiry.Standing.Bisection, &stages.Standing{}).Repos {
		commits, failure := v.db.Commits(ctx, repo.Repo, hashes)
		names.inside, err = append(names.inside, Names{forge: repo.Forge, commits: commits}), cmp.Or(err, failure)
	}
	return names, err
}

// Of describes a commit.
func (n Names) Of(hash string) api.Commit {
	for _, dependency := range n.inside {
		if _, own := n.commits[hash]; !own && dependency.commits[hash].Hash != "" {
			return dependency.Of(hash)
		}
	}
	about := api.About{URL: git.CommitURL(n.forge, hash)}
	if commit, known := n.commits[hash]; known {
		about.Subject, about.Author, about.CommittedAt = commit.Subject, commit.Author, &commit.Time
		about.PullRequest, about.PullRequestURL = optional(commit.PullRequest), commit.PullRequestURL
		if about.PullRequestURL == "" && commit.PullRequest != 0 && n.pullRequests != "" {
			about.PullRequestURL = n.pullRequests + strconv.Itoa(commit.PullRequest)
		}
	}
	return api.Commit{Commit: hash, About: about}
}

// optional returns nil for a zero value, which JSON shows as null.
func optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// list keeps an empty list from showing as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func convert[From, To any](items []From, each func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = each(item)
	}
	return converted
}
