package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"bisectd/internal/refusal"
)

// remoteLocation matches scheme://..., and host:path as scp writes it.
var remoteLocation = regexp.MustCompile(`^[^/:]+:.`)

// IsURL says whether git would read a location as a URL and not as a path.
func IsURL(location string) bool { return remoteLocation.MatchString(location) }

// inRepo runs git in the user's own repository, which it may only read.
func inRepo(path string) command { return command{dir: path, env: offline} }

// Locate returns the identity of a repository: a URL as it is, and for a path
// the top level of its work tree, or the folder of a bare repository.
func Locate(ctx context.Context, pathOrURL string) (string, error) {
	info, err := os.Stat(pathOrURL)
	switch {
	case err != nil && IsURL(pathOrURL):
		return pathOrURL, checkURL(pathOrURL)
	case errors.Is(err, fs.ErrNotExist):
		return "", refusal.Invalid("repo", "there is no folder %q; give the path or the URL of a git repository", pathOrURL)
	case err != nil:
		return "", refusal.Invalid("repo", "cannot read the repository: %v", err)
	case !info.IsDir():
		return "", refusal.Invalid("repo", "%q is a file; give the folder or the URL of a git repository", pathOrURL)
	}
	top, err := inRepo(pathOrURL).run(ctx, "rev-parse", "--show-toplevel")
	if exited(err, statusFatal) {
		top, err = gitFolder(ctx, pathOrURL)
	}
	if exited(err, statusFatal) {
		absolute, _ := filepath.Abs(pathOrURL)
		if strings.Contains(err.Error(), "not a git repository") {
			return "", refusal.Invalid("repo", "%q is not a git repository; give the path or URL of one as --repo", absolute)
		}
		return "", refusal.Invalid("repo", "cannot read the repository %q: %v", absolute, err)
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(strings.TrimSuffix(top, "\n"))
}

// gitFolder locates a repository from a place outside any work tree.
func gitFolder(ctx context.Context, path string) (string, error) {
	out, err := inRepo(path).run(ctx, "rev-parse", "--is-bare-repository", "--absolute-git-dir")
	bare, dir, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
	if bare == "false" && filepath.Base(dir) == ".git" {
		dir = filepath.Dir(dir)
	}
	return dir, err
}

func checkURL(url string) error {
	if strings.HasPrefix(url, "-") || strings.HasPrefix(url, "ext::") || strings.HasPrefix(url, "fd::") || strings.ContainsAny(url, "\n\r\x00") {
		return refusal.Invalid("repo", "%q is not the URL of a repository; give one such as https://host/path or git@host:path", Redact(url))
	}
	return nil
}

// RemoteURL returns the URL that the repository at path was cloned from: that
// of origin, or else of its first remote. It may hold a password.
func RemoteURL(ctx context.Context, path string) (string, error) {
	setup, err := readSetup(ctx, path)
	if err != nil {
		return "", err
	}
	if setup.url == "" {
		return "", refusal.Invalid("repo", "the repository %q has no remote; add one with git remote add origin URL, or give a URL as --repo", path)
	}
	return setup.url, nil
}

// BisectEnds returns the ends of the git bisect that is in progress at path:
// its closest good (old) commit and its bad (new) one, whatever its terms are.
func BisectEnds(ctx context.Context, path string) (good, bad string, ok bool) {
	repo := inRepo(path)
	dir, err := repo.run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", "", false
	}
	saved, err := os.ReadFile(filepath.Join(strings.TrimSuffix(dir, "\n"), "BISECT_TERMS"))
	terms := strings.Fields(string(saved))
	if err != nil || len(terms) != 2 {
		return "", "", false
	}
	refs, err := repo.run(ctx, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/bisect/")
	if err != nil {
		return "", "", false
	}
	var goods []string
	for _, ref := range lines(refs) {
		switch name, hash, _ := strings.Cut(ref, " "); name {
		case terms[0]:
			bad = hash
		case terms[1] + "-" + hash:
			goods = append(goods, hash)
		}
	}
	if bad == "" || len(goods) == 0 {
		return "", "", false
	}
	good, err = closest(ctx, repo, goods, bad)
	return good, bad, err == nil
}

// closest returns the good commit that leaves the fewest commits before bad.
func closest(ctx context.Context, repo command, goods []string, bad string) (string, error) {
	best, fewest := "", 0
	for _, good := range goods {
		out, err := repo.run(ctx, "rev-list", "--count", good+".."+bad, "--")
		if err != nil {
			return "", err
		}
		var count int
		if _, err := fmt.Sscan(out, &count); err != nil {
			return "", err
		}
		if best == "" || count < fewest {
			best, fewest = good, count
		}
	}
	return best, nil
}
