package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"bisectd/internal/plain"
)

// Commit is what bisectd needs of a commit. Its texts are valid UTF-8 without
// NUL, and are otherwise as their author wrote them.
type Commit struct {
	Hash    string
	Parents []string
	Subject string
	Author  string
	// Time is when it was committed, by the committer's clock.
	Time time.Time
	// PullRequest is 0 where the message names none.
	PullRequest    int
	PullRequestURL string
	// Undoes holds what its message says it reverts, for Line: hashes, which may
	// be short, and pull requests as "#12".
	Undoes []string
}

// maxGoGitCommits is the most commits that one call reads with go-git. Beyond
// it, git's speed is worth its process.
const maxGoGitCommits = 1000

func newCommit(hash string, parents []string, author string, when int64, message, forge string) Commit {
	c := Commit{Hash: hash, Parents: parents, Author: text(author), Time: time.Unix(when, 0).UTC(), Undoes: undone(message)}
	if len(parents) == 0 {
		c.Parents = nil
	}
	title, _, _ := strings.Cut(strings.TrimSpace(strings.ReplaceAll(message, "\r\n", "\n")), "\n\n")
	c.Subject = text(strings.ReplaceAll(title, "\n", " "))
	c.PullRequest, c.PullRequestURL = pullRequest(c.Subject, message, forge)
	return c
}

// text returns a storable copy, which keeps no larger buffer alive.
func text(s string) string {
	return strings.Clone(strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", ""), "\uFFFD"))
}

// commitReader reads commits with go-git as git would show them.
type commitReader struct {
	storage *filesystem.Storage
	forge   string
	shallow []string
}

func (r commitReader) read(hash string) (Commit, error) {
	c, err := object.GetCommit(r.storage, plumbing.NewHash(hash))
	if err != nil {
		return Commit{}, err
	}
	if !strings.EqualFold(string(c.Encoding), "UTF-8") {
		return Commit{}, errNeedsGit
	}
	var parents []string
	if !slices.Contains(r.shallow, hash) {
		for _, parent := range c.ParentHashes {
			parents = append(parents, parent.String())
		}
	}
	return newCommit(hash, parents, c.Author.Name, c.Committer.When.Unix(), c.Message, r.forge), nil
}

// withGoGit calls work if go-git can read the mirror. What work leaves undone is for git.
func (m *Mirror) withGoGit(ctx context.Context, hash string, work func(commitReader)) {
	forge, shallow := m.Forge(ctx), m.shallowEdge()
	_ = m.store.use(m.dir, hash, func(storage *filesystem.Storage) error {
		work(commitReader{storage, forge, shallow})
		return nil
	})
}

// shallowEdge returns the commits whose parents a shallow clone lacks.
func (m *Mirror) shallowEdge() []string {
	listed, _ := os.ReadFile(filepath.Join(m.dir, "shallow"))
	return lines(string(listed))
}

// log returns the commits that git log lists for the revisions.
func (m *Mirror) log(ctx context.Context, revisions []string, flags ...string) ([]Commit, error) {
	var commits []Commit
	forge := m.Forge(ctx)
	each := func(record []byte) {
		fields := strings.SplitN(string(record), "\n", 4)
		if len(fields) < 4 {
			return
		}
		hashes := strings.Fields(strings.Clone(fields[0]))
		when, _ := strconv.ParseInt(fields[2], 10, 64) // A broken date counts as 0, as in git.
		commits = append(commits, newCommit(hashes[0], hashes[1:], fields[1], when, fields[3], forge))
	}
	args := append([]string{"log", "-z", "--format=%H %P%n%an%n%ct%n%B", "--no-notes", "--stdin"}, flags...)
	_, err := m.run(ctx, command{stdin: input(revisions), each: each}, args...)
	return commits, err
}

// Commits describes commits, in the order given.
func (m *Mirror) Commits(ctx context.Context, hashes ...string) ([]Commit, error) {
	if err := m.Ensure(ctx, hashes...); err != nil || len(hashes) == 0 {
		return nil, err
	}
	known := make(map[string]Commit, len(hashes))
	if len(hashes) <= maxGoGitCommits {
		m.withGoGit(ctx, hashes[0], func(r commitReader) {
			for _, hash := range hashes {
				if c, err := r.read(hash); err == nil {
					known[hash] = c
				}
			}
		})
	}
	if rest := slices.DeleteFunc(slices.Clone(hashes), func(hash string) bool { return known[hash].Hash != "" }); len(rest) > 0 {
		logged, err := m.log(ctx, rest, "--no-walk=unsorted")
		if err != nil {
			return nil, err
		}
		for _, c := range logged {
			known[c.Hash] = c
		}
	}
	commits := make([]Commit, len(hashes))
	for i, hash := range hashes {
		if commits[i] = known[hash]; commits[i].Hash == "" {
			return nil, fmt.Errorf("%s is not a commit", plain.Short(hash))
		}
	}
	return commits, nil
}

func (m *Mirror) commit(ctx context.Context, hash string) (Commit, error) {
	commits, err := m.Commits(ctx, hash)
	if err != nil {
		return Commit{}, err
	}
	return commits[0], nil
}

// firstParent returns "" for a root.
func (c Commit) firstParent() string {
	if len(c.Parents) == 0 {
		return ""
	}
	return c.Parents[0]
}

// IsMerge says that the commit has several parents.
func (c Commit) IsMerge() bool { return len(c.Parents) > 1 }
