package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bisectd/internal/plain"
	"bisectd/internal/refusal"
)

// fetchRemote updates the mirror of a URL, and mends it if it is damaged.
func (m *Mirror) fetchRemote(ctx context.Context) error {
	if m.exists() {
		err := m.fetchBranches(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		// This fails where a ref has lost its commit.
		if _, damage := m.git(ctx, "for-each-ref", "--format=%(objecttype)"); !exited(damage, statusFatal) {
			return err
		}
	}
	heads, err := m.listRemote(ctx, "HEAD", "refs/heads/*")
	if err != nil {
		return err
	}
	if heads == "" {
		return refusal.Invalid("repo", "the repository %s has no branches; push to it first", m.name())
	}
	last := lines(heads)[len(lines(heads))-1]
	if err := m.create(formatOf(strings.Fields(last)[0])); err != nil {
		return err
	}
	return m.fetchBranches(ctx)
}

func (m *Mirror) fetchBranches(ctx context.Context) error {
	if err := m.fetch(ctx, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"); err != nil {
		return err
	}
	// Checkouts take their tags from packed-refs.
	_, err := m.git(ctx, "pack-refs", "--all")
	return err
}

// fetch runs git fetch from the remote. The caller holds the mirror's lock.
func (m *Mirror) fetch(ctx context.Context, refspecs ...string) error {
	args := []string{"fetch", "--quiet", "--no-tags", "--prune", "--update-shallow", "--no-write-fetch-head", "--no-recurse-submodules"}
	if !m.local() && m.has("shallow") {
		args = append(args, "--unshallow")
	}
	m.removeGitLocks()
	remote := Redact(m.setup(ctx).url)
	if _, err := m.git(ctx, slices.Concat(args, []string{"--", remote}, refspecs)...); err != nil {
		return unreachable(remote, err)
	}
	return nil
}

// removeGitLocks removes the locks that a killed git left behind.
func (m *Mirror) removeGitLocks() {
	objects := filepath.Join(m.dir, "objects")
	_ = filepath.WalkDir(m.dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, path == objects, path == filepath.Join(m.dir, "lfs"):
			return fs.SkipDir
		case !entry.IsDir() && (strings.HasSuffix(path, ".lock") || entry.Name() == "packed-refs.new"):
			_ = os.Remove(path)
		}
		return nil
	})
}

// listRemote returns what git ls-remote says of the refs. It needs no mirror.
func (m *Mirror) listRemote(ctx context.Context, patterns ...string) (string, error) {
	remote := Redact(m.setup(ctx).url)
	out, err := m.git(ctx, append([]string{"ls-remote", "--symref", "--", remote}, patterns...)...)
	if err != nil {
		return "", unreachable(remote, err)
	}
	return out, nil
}

// ErrUnreachable is in every error that comes of failing to fetch from a
// remote. Such a fault may pass.
var ErrUnreachable = errors.New("cannot fetch")

func unreachable(remote string, err error) error {
	if _, ok := errors.AsType[*gitError](err); !ok {
		return err
	}
	return fmt.Errorf("%w from %s; check the URL, the network, and that git can log in without a prompt (%w)", ErrUnreachable, remote, err)
}

// fetchUnreferenced asks the remote by hash for the commits that no branch or tag brought.
func (m *Mirror) fetchUnreferenced(ctx context.Context, hashes []string) error {
	missing, err := m.missing(ctx, hashes)
	if err != nil || len(missing) == 0 {
		return err
	}
	gone := refusal.Invalid("", "commit %s is not in %s; push it there, or fetch it", plain.Short(missing[0]), m.name())
	if m.setup(ctx).url == "" {
		return gone
	}
	var refspecs []string
	for _, hash := range missing {
		refspecs = append(refspecs, hash+":refs/bisectd/"+hash)
	}
	if err := m.fetch(ctx, refspecs...); !errors.Is(err, ErrUnreachable) {
		return err
	}
	return gone
}

// fetchRef fetches a ref that is no branch or tag, and says whether the remote has it.
func (m *Mirror) fetchRef(ctx context.Context, ref string) (bool, error) {
	if m.setup(ctx).url == "" {
		return false, nil
	}
	listed, err := m.listRemote(ctx, ref)
	if err != nil || !strings.HasSuffix(listed, "\t"+ref) {
		return false, err
	}
	return true, m.locked(ctx, func() error { return m.fetch(ctx, "+"+ref+":"+ref) })
}

// DefaultBranch returns the name of the repository's main branch. For a local
// clone that is its remote's, if it has such a branch, and else the current one.
func (m *Mirror) DefaultBranch(ctx context.Context) (string, error) {
	if m.local() {
		return m.localDefaultBranch(ctx)
	}
	listed, err := m.listRemote(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	if rest, ok := strings.CutPrefix(listed, "ref: refs/heads/"); ok {
		return strings.Fields(rest)[0], nil
	}
	if err := m.Fetch(ctx); err != nil {
		return "", err
	}
	branches, err := m.git(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/")
	if err != nil {
		return "", err
	}
	return m.chooseBranch(lines(branches))
}

func (m *Mirror) localDefaultBranch(ctx context.Context) (string, error) {
	repo := inRepo(m.source.Location)
	branches, err := repo.run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/")
	if err != nil {
		return "", err
	}
	// Either may be absent or detached.
	remotes := "refs/remotes/" + m.setup(ctx).remote + "/"
	upstream, _ := repo.run(ctx, "symbolic-ref", "--quiet", remotes+"HEAD")
	current, _ := repo.run(ctx, "symbolic-ref", "--quiet", "HEAD")
	return m.chooseBranch(lines(branches), strings.TrimPrefix(strings.TrimSpace(upstream), remotes),
		strings.TrimPrefix(strings.TrimSpace(current), "refs/heads/"))
}

func (m *Mirror) chooseBranch(branches []string, preferred ...string) (string, error) {
	for _, name := range append(preferred, "main", "master") {
		if slices.Contains(branches, name) {
			return name, nil
		}
	}
	if len(branches) == 1 {
		return branches[0], nil
	}
	return "", refusal.Invalid("branch", "%s has no default branch; name a branch", m.name())
}
