package git

import (
	"context"
	"errors"
	"slices"
	"strings"

	"bisectd/internal/plain"
	"bisectd/internal/refusal"
)

// ResolveBranch is Resolve for what should be a branch: a tag of the same name does not count.
func (m *Mirror) ResolveBranch(ctx context.Context, name string) (string, error) {
	return m.resolveAndPin(ctx, name, func(ctx context.Context, name string) (string, error) {
		if fullHash.MatchString(name) {
			return m.resolve(ctx, name)
		}
		if err := m.Fetch(ctx); err != nil {
			return "", err
		}
		refs := []string{"refs/heads/" + name}
		if m.local() {
			refs = append(refs, "refs/remotes/"+name, "refs/remotes/"+m.setup(ctx).remote+"/"+name)
		}
		for _, ref := range refs {
			// A clone's origin/HEAD is not what HEAD means there.
			if hash, err := lookUp(ctx, m.refs(), ref); !errors.Is(err, errUnknown) && !personalRevision.MatchString(name) {
				return hash, err
			}
		}
		return m.resolveFetched(ctx, name)
	})
}

// refs runs git where names have their meaning.
func (m *Mirror) refs() command {
	if m.local() {
		return inRepo(m.source.Location)
	}
	return m.offline()
}

// checkUnambiguous refuses a revision that starts with a name which a tag and a branch
// give to different commits. git takes the tag, with a warning that nobody would see.
func (m *Mirror) checkUnambiguous(ctx context.Context, rev string) error {
	name := rev
	if end := strings.IndexAny(rev, "~^"); end >= 0 {
		name = rev[:end]
	}
	tag, branches := "refs/tags/"+name, []string{"refs/heads/" + name, "refs/remotes/" + name}
	listed, err := m.refs().run(ctx, append([]string{"for-each-ref", "--format=%(refname)", tag}, branches...)...)
	refs := lines(listed)
	at := slices.IndexFunc(branches, func(branch string) bool { return slices.Contains(refs, branch) })
	if err != nil || at < 0 || !slices.Contains(refs, tag) {
		return err
	}
	tagged, errTag := lookUp(ctx, m.refs(), tag)
	head, errBranch := lookUp(ctx, m.refs(), branches[at])
	if err := errors.Join(errTag, errBranch); err != nil || tagged == head {
		return err
	}
	return refusal.Invalid("", "%q is both a branch, at %s, and a tag, at %s; write %s or %s",
		name, plain.Short(head), plain.Short(tagged), branches[at]+rev[len(name):], tag+rev[len(name):])
}

// asBranches writes out the globs that are the names of branches, so that they match no tag.
func asBranches(ctx context.Context, repo command, globs []string) ([]string, error) {
	listed, err := repo.run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads/")
	globs = slices.Clone(globs)
	for i, glob := range globs {
		if slices.Contains(lines(listed), "refs/heads/"+glob) {
			globs[i] = "refs/heads/" + glob
		}
	}
	return globs, err
}
