package git

import (
	"os"
	"path/filepath"
	"testing"

	"bisectd/internal/git/gittest"
)

func TestLocate(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Root", files{"sub/a": "1"})
	other := must(filepath.EvalSymlinks(t.TempDir()))
	linked, link := filepath.Join(other, "wörk 'tree': x "), filepath.Join(other, "link")
	repo.Git("worktree", "add", "--detach", linked)
	check(os.Symlink(repo.Dir, link))
	bare := repo.Clone("--bare").Dir
	t.Chdir(repo.Dir)

	for given, want := range map[string]string{
		".": repo.Dir, "sub": repo.Dir, ".git/refs": repo.Dir, link: repo.Dir, linked + "/sub": linked, bare + "/objects": bare,
		"git@example.com:a/b.git": "git@example.com:a/b.git", "https://example.com/a": "https://example.com/a",
	} {
		equal(t, must(Locate(t.Context(), given)), want)
	}
	equal(t, must(open(t, linked).Resolve(t.Context(), "HEAD")), repo.Git("rev-parse", "HEAD"))
	for given, words := range map[string]string{
		"nowhere": "no folder", "sub/a": "is a file", other: "not a git repository", "-oOption=x:y": "not the URL", "ext::true": "not the URL",
	} {
		_, err := Locate(t.Context(), given)
		refused(t, err, words)
	}
}

func TestRemoteURL(t *testing.T) {
	repo := gittest.New(t)
	_, err := RemoteURL(t.Context(), repo.Dir)
	refused(t, err, "no remote")
	repo.Git("remote", "add", "fork", "https://example.com/fork")
	equal(t, must(RemoteURL(t.Context(), repo.Dir)), "https://example.com/fork")
	repo.Git("remote", "add", "origin", "https://example.com/origin")
	equal(t, must(RemoteURL(t.Context(), repo.Dir)), "https://example.com/origin")
}

func TestBisectEnds(t *testing.T) {
	repo := gittest.New(t)
	line := repo.Line(12, nil)
	ends := func() []string {
		if good, bad, ok := BisectEnds(t.Context(), repo.Dir); ok {
			return []string{good, bad}
		}
		return nil
	}
	equal(t, ends(), nil)
	repo.Git("bisect", "start", "--term-old=fast", "--term-new=slow")
	repo.Git("bisect", "slow", line[10])
	equal(t, ends(), nil)
	repo.Git("bisect", "fast", line[0], line[4], line[2])
	repo.Git("bisect", "skip", line[7])
	equal(t, ends(), []string{line[4], line[10]})
}

func TestRedact(t *testing.T) {
	const token = "0123456789abcdefghijklmn"
	for _, test := range []struct {
		url, redacted string
		secrets       []string
	}{
		{"https://dev:p%40ss@example.com/a", "https://dev@example.com/a", []string{"p%40ss", "p@ss"}},
		{"https://dev:p@s%s@example.com/a@b", "https://dev@example.com/a@b", []string{"p@s%s"}},
		{"https://" + token + "@example.com/a", "https://example.com/a", []string{token}},
		{"https://" + token + ":x-oauth-basic@example.com/a", "https://example.com/a", []string{token}},
		{"ssh://git@example.com/a", "ssh://git@example.com/a", nil},
		{"git@example.com:a", "git@example.com:a", nil},
	} {
		equal(t, Redact(test.url), test.redacted)
		equal(t, Secrets(test.url), test.secrets)
	}
}
