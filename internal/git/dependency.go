package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"
)

// DependencyFolder is the path, and the name, of the submodule as which a tree holds the repository of Source.Dependency.
const DependencyFolder = ".bisectd-dependency"

// Edit is what a commit did to a file or a submodule. Before or After is nil where that is absent.
type Edit struct {
	Path string
	// Before and After hold the content, or a submodule's commit.
	Before, After []byte
	Submodule     bool
}

// Edits returns the submodules that a commit moves from where its first parent has them, and the wanted files that it changes.
func (m *Mirror) Edits(ctx context.Context, commit string, wanted func(path string) bool) (edits []Edit, err error) {
	c, err := m.commit(ctx, commit)
	if err != nil || len(c.Parents) == 0 {
		return nil, err
	}
	changes, err := m.differences(ctx, command{}, "diff-tree", "-r", "--ignore-submodules=none", c.Parents[0], commit)
	if err != nil {
		return nil, err
	}
	for _, each := range changes {
		if !each.movesSubmodule() && (!wanted(each.path) || each.before.mode == Link || each.after.mode == Link) {
			continue
		}
		before, errBefore := m.contentOf(ctx, each.before)
		after, errAfter := m.contentOf(ctx, each.after)
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return nil, err
		}
		edits = append(edits, Edit{text(each.path), before, after, each.movesSubmodule()})
	}
	return edits, nil
}

func (m *Mirror) contentOf(ctx context.Context, v version) ([]byte, error) {
	switch v.mode {
	case "", folderMode:
		return nil, nil
	case submoduleMode:
		return []byte(v.hash), nil
	}
	return m.read(ctx, plumbing.BlobObject, v.hash)
}

// Named returns a commit's files of one name, in any folder, the topmost first.
func (m *Mirror) Named(ctx context.Context, commit, name string) (files []File, err error) {
	listed, err := m.git(ctx, "ls-tree", "-r", "-z", "--name-only", commit)
	paths := slices.DeleteFunc(strings.Split(listed, "\x00"), func(at string) bool { return !strings.HasSuffix("/"+at, "/"+name) })
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	for _, at := range paths {
		found, failure := m.Files(ctx, commit, at)
		files, err = append(files, found...), cmp.Or(err, failure)
	}
	return files, err
}

// Draft is a tree that is being changed.
type Draft struct {
	*Mirror
	tree string
}

// Rewrite changes the content of a file, or the commit of a submodule. The content is nil where there is none.
func (d *Draft) Rewrite(ctx context.Context, path string, rewrite func(content []byte) ([]byte, error)) error {
	found, err := d.find(ctx, d.tree, path)
	if err != nil {
		return err
	}
	before, err := d.contentOf(ctx, version{found.mode, found.hash})
	if err != nil {
		return err
	}
	after, err := rewrite(before)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	return d.set(ctx, File{path, cmp.Or(found.mode, Regular), after})
}

// Link puts a submodule at a commit.
func (d *Draft) Link(ctx context.Context, path, commit string) error {
	return d.set(ctx, File{path, submoduleMode, []byte(commit)})
}

func (d *Draft) set(ctx context.Context, file File) (err error) {
	if file.Mode == submoduleMode && len(file.Content) != len(d.tree) {
		return &ConflictError{Reason: "the project and its dependency use different hash functions"}
	}
	d.tree, err = d.place(ctx, formatOf(d.tree), d.tree, []File{file}, replace)
	return err
}

// AddDependency puts a commit of Source.Dependency at DependencyFolder. The tree does not say where that repository is.
func (d *Draft) AddDependency(ctx context.Context, commit string) error {
	err := d.Rewrite(ctx, ".gitmodules", func(declared []byte) ([]byte, error) {
		return fmt.Appendf(slices.Clip(declared), "\n[submodule %q]\n\tpath = %[1]s\n\turl = ./%[1]s\n", DependencyFolder), nil
	})
	return cmp.Or(err, d.Link(ctx, DependencyFolder, commit))
}

func (m *Mirror) amend(ctx context.Context, r Recipe, tree *Tree) (err error) {
	if r.Amend != nil {
		d := Draft{m, tree.Hash}
		err = r.Amend(ctx, &d)
		tree.Hash = d.tree
	}
	return err
}

// Amended returns a child of a commit with a changed tree, or the commit itself if nothing is changed. It is the same in any process.
func (m *Mirror) Amended(ctx context.Context, commit string, amend func(*Draft) error) (string, error) {
	if err := m.Ensure(ctx, commit); err != nil {
		return "", err
	}
	own, err := m.treeOf(ctx, commit)
	if err != nil {
		return "", err
	}
	d := Draft{m, own}
	if err := amend(&d); err != nil || d.tree == own {
		return commit, err
	}
	if commit, err = m.scratchCommit(ctx, d.tree, commit); err != nil {
		return "", err
	}
	return commit, m.pin(commit)
}

// Beside opens another repository with this one's credentials, as far as they are for its host.
func (m *Mirror) Beside(ctx context.Context, location string) (*Mirror, error) {
	return m.mirrors.Open(ctx, m.sourceBeside(ctx, location))
}

func (m *Mirror) sourceBeside(ctx context.Context, location string) Source {
	source := Source{Location: location, DeployKey: m.source.DeployKey}
	if sameHost(location, m.setup(ctx).url) && len(Secrets(location)) == 0 {
		source.Token = m.source.Token
	}
	return source
}

// Submodule opens the repository that a commit has at a path, in a place that has the wanted commits.
func (m *Mirror) Submodule(ctx context.Context, commit, at string, wanted ...string) (sub *Mirror, err error) {
	c := checkout{Mirror: m, path: m.mirrors.scratch(), head: commit}
	if c.tree, err = m.treeOf(ctx, commit); err != nil {
		return nil, err
	}
	declared, err := c.declaredSubmodules(ctx)
	i := slices.IndexFunc(declared, func(module *config.Subsection) bool {
		clean, _ := CleanPath(module.Option("path")) // One that is not clean is no submodule's.
		return clean == at
	})
	switch {
	case err != nil:
		return nil, err
	case i < 0:
		return nil, errors.New(".gitmodules does not say where it is")
	case c.needOf(ctx, declared[i], at) == switchedOff:
		return nil, errors.New("it is switched off, so no checkout holds it")
	}
	// A shallow copy does only where no other can be had.
	for locations := c.submoduleLocations(ctx, declared[i], at); len(locations) > 0 && (sub == nil || sub.has("shallow")); locations = locations[1:] {
		opened, failure := c.openSubmodule(ctx, locations[:1], at, wanted[0], required)
		if failure == nil {
			failure = opened.Ensure(ctx, wanted...)
		}
		if err = failure; err == nil {
			sub = opened.Mirror
		}
	}
	if sub != nil {
		return sub, nil
	}
	return nil, cmp.Or(err, errNoLocation)
}

// Origin returns the URL of the repository or, for a local clone, of its remote, or else its path. It holds no secret.
func (m *Mirror) Origin(ctx context.Context) string {
	return Redact(cmp.Or(m.setup(ctx).url, m.source.Location))
}

// Tags returns the commits that the mirror's tags name.
func (m *Mirror) Tags(ctx context.Context) (map[string]string, error) {
	listed, err := m.git(ctx, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname) %(*objectname)", "refs/tags/")
	tags := map[string]string{}
	for _, line := range lines(listed) {
		fields := strings.Fields(line)
		tags[fields[0]] = fields[len(fields)-1]
	}
	return tags, err
}
