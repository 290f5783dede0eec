package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"bisectd/internal/git"
)

const commitBatch = 10_000

// SaveCommits keeps what is shown of commits, so that reading needs no git.
func (s *Store) SaveCommits(ctx context.Context, repo string, commits []git.Commit) error {
	// One order for every writer rules out a deadlock.
	sorted := make([]*git.Commit, len(commits))
	for i := range commits {
		sorted[i] = &commits[i]
	}
	slices.SortFunc(sorted, func(a, b *git.Commit) int { return strings.Compare(a.Hash, b.Hash) })
	for batch := range slices.Chunk(sorted, commitBatch) {
		var hashes, subjects, authors, links []string
		var times []time.Time
		var pulls []int
		for _, c := range batch {
			hashes, subjects, authors = append(hashes, c.Hash), append(subjects, storable(c.Subject)), append(authors, storable(c.Author))
			times, pulls, links = append(times, plausible(c.Time)), append(pulls, c.PullRequest), append(links, storable(c.PullRequestURL))
		}
		_, err := s.pool.Exec(ctx, `
			INSERT INTO commits (repo, hash, subject, author, committed_at, pull_request, pull_request_url)
			SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::timestamptz[], $6::bigint[], $7::text[])
			ON CONFLICT DO NOTHING`, git.Redact(repo), hashes, subjects, authors, times, pulls, links)
		if err != nil {
			return err
		}
	}
	return nil
}

// plausible replaces a date that git allows and JSON does not.
func plausible(t time.Time) time.Time {
	if t.Year() < 1 || t.Year() > 9998 {
		return time.Unix(0, 0)
	}
	return t
}

// Commits returns the saved commits among these, by hash, without their parents.
func (s *Store) Commits(ctx context.Context, repo string, hashes []string) (map[string]git.Commit, error) {
	commits, err := collect(ctx, s.pool, func(c *git.Commit) []any {
		return []any{&c.Hash, &c.Subject, &c.Author, &c.Time, &c.PullRequest, &c.PullRequestURL}
	}, `SELECT hash, subject, author, committed_at, pull_request, pull_request_url
		FROM commits WHERE repo = $1 AND hash = ANY($2)`, git.Redact(repo), hashes)
	byHash := make(map[string]git.Commit, len(commits))
	for _, commit := range commits {
		byHash[commit.Hash] = commit
	}
	return byHash, err
}
