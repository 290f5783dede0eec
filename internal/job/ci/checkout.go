package ci

import (
	"context"
	"os/exec"
	"slices"
	"strings"
)

// git returns what git prints in a folder, or nothing if it fails. In a container the
// checkout is often another user's, and the commands given here run nothing of it.
func git(ctx context.Context, folder string, args ...string) string {
	out, err := exec.CommandContext(ctx, "git", append([]string{"-c", "safe.directory=*", "-C", folder}, args...)...).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

// Resolve returns the commit that a revision names in a folder's repository, or nothing.
func Resolve(ctx context.Context, folder, revision string) string {
	return git(ctx, folder, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
}

// Tested returns the commit that is checked out, or else CI's. It looks in some folders and then
// in CI's workspace. Where they disagree with CI it asks for the job's repository, since a
// pipeline may check out several: that one's checkout counts, or else one of the pipeline's own.
func (r Run) Tested(ctx context.Context, folders []string, jobRepo func() (string, error)) (string, error) {
	type checkout struct{ folder, head string }
	var checkouts []checkout
	for _, folder := range append(slices.Clip(folders), r.Workspace) {
		if head := Resolve(ctx, folder, "HEAD"); folder != "" && head != "" {
			checkouts = append(checkouts, checkout{folder, head})
		}
	}
	if !slices.ContainsFunc(checkouts, func(c checkout) bool { return c.head != r.Commit }) {
		return r.Commit, nil
	}
	repo, err := jobRepo()
	if err != nil {
		return "", err
	}
	for _, counts := range []func(folder string) bool{
		func(folder string) bool { return isCloneOf(ctx, folder, repo) },
		func(folder string) bool { return r.Commit == "" || Resolve(ctx, folder, r.Commit) != "" },
		func(folder string) bool { return folder == r.Workspace }, // A shallow clone has no commit but its own.
	} {
		if at := slices.IndexFunc(checkouts, func(c checkout) bool { return counts(c.folder) }); at >= 0 {
			return checkouts[at].head, nil
		}
	}
	return r.Commit, nil
}

// isCloneOf goes by a repository's name, since its address differs with the protocol and the mirror.
func isCloneOf(ctx context.Context, folder, repo string) bool {
	addresses := strings.Split(git(ctx, folder, "config", "--get-regexp", `^remote\..*\.url$`), "\n")
	if addresses[0] == "" {
		addresses[0] = git(ctx, folder, "rev-parse", "--show-toplevel")
	}
	return slices.ContainsFunc(addresses, func(address string) bool { return strings.EqualFold(nameOf(address), nameOf(repo)) })
}

func nameOf(address string) string {
	address = strings.TrimRight(strings.TrimSuffix(strings.TrimRight(address, "/"), ".git"), "/")
	return address[strings.LastIndexAny(address, `/:\`)+1:]
}
