package git

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"bisectd/internal/refusal"
)

// otherRef matches a revision that starts with a ref which is fetched on demand.
var otherRef = regexp.MustCompile(`^(?:refs/([\w./-]+)|((?:pull|merge-requests|pull-requests|changes)/\d[\w./-]*))((?:[~^].*)?)$`)

// errUnknown says that a revision names no commit.
var errUnknown = errors.New("unknown revision")

// Resolve returns the commit that a revision names now, and pins it. For a
// local repository the revision means what it means there. A ref such as
// pull/12/head is fetched from the remote. A name that is both a branch's and
// a tag's is refused.
func (m *Mirror) Resolve(ctx context.Context, rev string) (string, error) {
	return m.resolveAndPin(ctx, rev, m.resolve)
}

func (m *Mirror) resolveAndPin(ctx context.Context, rev string, resolve func(context.Context, string) (string, error)) (string, error) {
	rev = strings.TrimSpace(rev)
	if rev == "" || strings.HasPrefix(rev, "-") || strings.ContainsAny(rev, "\n\r\x00") {
		return "", refusal.Invalid("", "%q is not a revision; give a hash, a branch or a tag", rev)
	}
	hash, err := resolve(ctx, rev)
	if errors.Is(err, errUnknown) {
		return "", m.unknown(rev)
	}
	if err != nil {
		return "", err
	}
	return hash, m.Pin(ctx, hash)
}

func (m *Mirror) resolve(ctx context.Context, rev string) (string, error) {
	if fullHash.MatchString(rev) && m.holds(ctx, rev) {
		if _, err := m.store.commit(m.dir, rev); err == nil {
			return rev, nil
		}
		return lookUp(ctx, m.offline(), rev)
	}
	if err := m.Fetch(ctx); err != nil {
		return "", err
	}
	return m.resolveFetched(ctx, rev)
}

func (m *Mirror) resolveFetched(ctx context.Context, rev string) (string, error) {
	if err := m.checkUnambiguous(ctx, rev); err != nil {
		return "", err
	}
	other := otherRef.FindStringSubmatch(rev)
	if other != nil && (strings.HasPrefix(other[1], "heads/") || strings.HasPrefix(other[1], "tags/")) {
		other = nil
	}
	if m.local() {
		hash, err := m.resolveLocal(ctx, rev)
		if other == nil || !errors.Is(err, errUnknown) {
			return hash, err
		}
	}
	if other != nil {
		ref := "refs/" + other[1] + other[2]
		found, err := m.fetchRef(ctx, ref)
		if err != nil {
			return "", err
		}
		if found {
			return lookUp(ctx, m.offline(), ref+other[3])
		}
		if m.local() || other[1] != "" {
			return "", errUnknown
		}
	}
	return m.resolveRemote(ctx, rev)
}

// resolveLocal also knows a branch that only the remote has, as git switch does.
func (m *Mirror) resolveLocal(ctx context.Context, rev string) (string, error) {
	repo := inRepo(m.source.Location)
	hash, err := lookUp(ctx, repo, rev)
	if remote := m.setup(ctx).remote; errors.Is(err, errUnknown) && remote != "" && !strings.HasPrefix(rev, "HEAD") {
		return lookUp(ctx, repo, "refs/remotes/"+remote+"/"+rev)
	}
	return hash, err
}

var headRevision = regexp.MustCompile(`^(?:(?:origin/)?HEAD|@)((?:[~^].*)?)$`)

func (m *Mirror) resolveRemote(ctx context.Context, rev string) (string, error) {
	if head := headRevision.FindStringSubmatch(rev); head != nil {
		branch, err := m.DefaultBranch(ctx)
		if err != nil {
			return "", err
		}
		rev = "refs/heads/" + branch + head[1]
	}
	if fullHash.MatchString(rev) {
		if err := m.locked(ctx, func() error { return m.fetchUnreferenced(ctx, []string{rev}) }); err != nil {
			return "", err
		}
	}
	hash, err := lookUp(ctx, m.offline(), rev)
	if branch, ok := strings.CutPrefix(rev, "origin/"); ok && errors.Is(err, errUnknown) {
		return lookUp(ctx, m.offline(), "refs/heads/"+branch)
	}
	return hash, err
}

// offline runs git on what the mirror holds.
func (m *Mirror) offline() command {
	return command{dir: m.mirrors.dir, env: append([]string{"GIT_DIR=" + m.dir}, offline...)}
}

// lookUp returns the commit that a revision names in a repository.
func lookUp(ctx context.Context, repo command, rev string) (string, error) {
	query := rev + "^{commit}"
	if strings.HasPrefix(rev, ":/") { // All that follows is the text to search for.
		query = rev
	}
	out, err := repo.run(ctx, "rev-parse", "--verify", "--end-of-options", query)
	hash := strings.TrimSpace(out)
	switch {
	case err == nil && fullHash.MatchString(hash):
		return hash, nil
	case err != nil && !exited(err, statusNo, statusFatal):
		return "", err
	case err != nil && strings.Contains(err.Error(), "is ambiguous"):
		return "", refusal.Invalid("", "the short hash %q fits several commits; give more of it", rev)
	}
	return "", errUnknown
}

func (m *Mirror) unknown(rev string) error {
	remedy := "check its spelling, and that it was pushed"
	switch {
	case strings.Contains(rev, ".."):
		remedy = "give one commit, not a range"
	case m.has("shallow"):
		remedy = "it is a shallow clone, so " + deepen
	case m.local():
		remedy = "check its spelling, or run git fetch --tags"
	}
	return refusal.Invalid("", "unknown revision %q in %s; %s", rev, m.name(), remedy)
}

// IsAncestor says whether descendant contains ancestor. A commit contains itself.
func (m *Mirror) IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	if err := m.Ensure(ctx, ancestor, descendant); err != nil {
		return false, err
	}
	if ancestor == descendant {
		return true, nil
	}
	_, err := m.git(ctx, "merge-base", "--is-ancestor", ancestor, descendant)
	if exited(err, statusNo) {
		return false, nil
	}
	return err == nil, err
}

// Reachable says whether a ref that matches one of the globs contains the
// commit; with no globs, a branch or a tag. A glob may leave out refs/,
// refs/heads/ or refs/tags/, and a last /* matches at any depth.
func (m *Mirror) Reachable(ctx context.Context, hash string, refGlobs []string) (bool, error) {
	if len(refGlobs) == 0 {
		refGlobs = []string{"refs/heads/*", "refs/tags/*"}
	}
	for _, glob := range refGlobs {
		if !doublestar.ValidatePattern(glob) {
			return false, refusal.Invalid("refs", "%q is not a pattern of refs; give one such as refs/heads/*", glob)
		}
	}
	if err := m.Ensure(ctx, hash); err != nil {
		return false, err
	}
	if m.local() {
		if ok, err := reaches(ctx, inRepo(m.source.Location), hash, refGlobs); ok || err != nil {
			return ok, err
		}
	} else if err := m.Fetch(ctx); err != nil {
		return false, err
	}
	if ok, err := reaches(ctx, m.offline(), hash, refGlobs); ok && !m.local() || err != nil {
		return ok, err
	}
	others := otherRefspecs(refGlobs)
	if len(others) == 0 || m.setup(ctx).url == "" {
		return false, nil
	}
	err := m.locked(ctx, func() error { return errors.Join(m.update(ctx), m.fetch(ctx, others...)) })
	if err != nil {
		return false, err
	}
	return reaches(ctx, m.offline(), hash, refGlobs)
}

var otherNamespace = regexp.MustCompile(`^(?:refs/([\w-]+)|(pull|merge-requests|pull-requests|changes))/`)

// otherRefspecs fetch the refs beyond branches and tags that the globs may match.
func otherRefspecs(globs []string) []string {
	var refspecs []string
	for _, glob := range globs {
		if found := otherNamespace.FindStringSubmatch(glob); found != nil {
			if name := found[1] + found[2]; !slices.Contains([]string{"heads", "tags", "remotes", "bisectd"}, name) {
				refspecs = append(refspecs, "+refs/"+name+"/*:refs/"+name+"/*")
			}
		}
	}
	return refspecs
}

func reaches(ctx context.Context, repo command, hash string, globs []string) (bool, error) {
	globs, err := asBranches(ctx, repo, globs)
	if err != nil {
		return false, err
	}
	refs, err := repo.run(ctx, "for-each-ref", "--format=%(refname)", "--contains", hash)
	if exited(err, statusUsage) { // The repository lacks the commit.
		return false, nil
	}
	return slices.ContainsFunc(lines(refs), func(ref string) bool { return matchesRef(globs, ref) }), err
}

func matchesRef(globs []string, ref string) bool {
	if strings.HasPrefix(ref, "refs/bisectd/") {
		return false
	}
	for _, glob := range globs {
		prefixes := []string{"refs/heads/", "refs/tags/"}
		if strings.HasPrefix(glob, "refs/") {
			prefixes = []string{""}
		} else if otherNamespace.MatchString(glob) || strings.HasPrefix(glob, "heads/") || strings.HasPrefix(glob, "tags/") {
			prefixes = append(prefixes, "refs/")
		}
		if glob == "*" || strings.HasSuffix(glob, "/*") {
			glob += "*"
		}
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return doublestar.MatchUnvalidated(prefix+glob, ref) }) {
			return true
		}
	}
	return false
}
