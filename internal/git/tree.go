package git

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"bisectd/internal/plain"
	"bisectd/internal/refusal"
)

// The modes of the entries that are no files.
const (
	folderMode    Mode = "40000"
	submoduleMode Mode = "160000"
)

// entry is one name in a tree. The zero entry is an absent one.
type entry struct {
	name string
	mode Mode
	hash string
}

// entries reads a tree. It decodes the format itself, since go-git's decoder
// knows only SHA-1.
func (m *Mirror) entries(ctx context.Context, tree string) ([]entry, error) {
	content, err := m.read(ctx, plumbing.TreeObject, tree)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for size := len(tree) / 2; len(content) > 0; {
		header, rest, _ := bytes.Cut(content, []byte{0})
		mode, name, _ := strings.Cut(string(header), " ")
		if len(rest) < size {
			return nil, fmt.Errorf("tree %s is damaged", plain.Short(tree))
		}
		entries = append(entries, entry{name, Mode(strings.TrimLeft(mode, "0")), hex.EncodeToString(rest[:size])})
		content = rest[size:]
	}
	return entries, nil
}

func (m *Mirror) writeTree(ctx context.Context, format objectFormat, entries []entry) (string, error) {
	sortName := func(e entry) string {
		if e.mode == folderMode {
			return e.name + "/"
		}
		return e.name
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(sortName(a), sortName(b)) })
	var content []byte
	for _, e := range entries {
		var err error
		if content, err = hex.AppendDecode(fmt.Appendf(content, "%s %s\x00", e.mode, e.name), []byte(e.hash)); err != nil {
			return "", err
		}
	}
	return m.write(ctx, format, plumbing.TreeObject, content)
}

// CleanPath returns a path as it lies below the root of a checkout. It refuses
// one that leads outside, or into .git.
func CleanPath(name string) (string, error) {
	clean := path.Clean(name)
	parts := strings.Split(clean, "/")
	if name == "" || clean == "." || parts[0] == "" || parts[0] == ".." || strings.Contains(name, "\x00") {
		return "", refusal.Invalid("overlay", "the path %q is not inside the repository; give one that is relative to its top level", name)
	}
	if slices.ContainsFunc(parts, func(part string) bool { return strings.EqualFold(part, ".git") || strings.EqualFold(part, "git~1") }) {
		return "", refusal.Invalid("overlay", "the path %q is inside .git, which is no part of a commit; leave it out", name)
	}
	return clean, nil
}

// find returns the entry at a clean path below a tree.
func (m *Mirror) find(ctx context.Context, tree, clean string) (entry, error) {
	found := entry{mode: folderMode, hash: tree}
	for name := range strings.SplitSeq(clean, "/") {
		if found.mode != folderMode {
			return entry{}, nil
		}
		entries, err := m.entries(ctx, found.hash)
		at := slices.IndexFunc(entries, func(e entry) bool { return e.name == name })
		if err != nil || at < 0 {
			return entry{}, err
		}
		found = entries[at]
	}
	return found, nil
}

// entryAt returns what a commit has at a path, with the clean path as its name.
func (m *Mirror) entryAt(ctx context.Context, commit, name string) (entry, error) {
	clean, err := CleanPath(name)
	if err != nil {
		return entry{}, err
	}
	if err := m.Ensure(ctx, commit); err != nil {
		return entry{}, err
	}
	tree, err := m.treeOf(ctx, commit)
	if err != nil {
		return entry{}, err
	}
	found, err := m.find(ctx, tree, clean)
	found.name = clean
	return found, err
}

// Has says whether a commit has a file or a folder at a path.
func (m *Mirror) Has(ctx context.Context, commit, path string) (bool, error) {
	found, err := m.entryAt(ctx, commit, path)
	return found.hash != "", err
}

// MayHave says whether a checkout of a commit may have a clean path: the commit
// has it, or it lies below a link or a submodule, which the commit's tree does not look into.
func (m *Mirror) MayHave(ctx context.Context, commit, clean string) (bool, error) {
	for name := clean; name != "."; name = path.Dir(name) {
		if found, err := m.entryAt(ctx, commit, name); found.hash != "" || err != nil {
			return err == nil && (name == clean || found.mode == Link || found.mode == submoduleMode), err
		}
	}
	return false, nil
}

// ComesOrGoes says whether a commit after older, up to newer, adds or removes a file, on any branch.
func (m *Mirror) ComesOrGoes(ctx context.Context, older, newer, path string) (bool, error) {
	found, err := m.git(ctx, "log", "--max-count=1", "--format=%H", "--full-history", "--diff-merges=first-parent", "--no-patch",
		"--no-renames", "--diff-filter=AD", newer, "^"+older, "--", ":(literal)"+path)
	return found != "", err
}

// Files returns the file that a commit has at a path, or all those below a
// folder there, with their paths from the root. It is empty if there are none.
func (m *Mirror) Files(ctx context.Context, commit, path string) ([]File, error) {
	found, err := m.entryAt(ctx, commit, path)
	if err != nil {
		return nil, err
	}
	return m.appendFiles(ctx, nil, found.name, found)
}

func (m *Mirror) appendFiles(ctx context.Context, files []File, at string, e entry) ([]File, error) {
	switch e.mode {
	case "", submoduleMode:
		return files, nil
	case folderMode:
		entries, err := m.entries(ctx, e.hash)
		for _, child := range entries {
			if err == nil {
				files, err = m.appendFiles(ctx, files, at+"/"+child.name, child)
			}
		}
		return files, err
	case Executable, Link:
	default: // Early versions of git wrote other permissions.
		e.mode = Regular
	}
	content, err := m.read(ctx, plumbing.BlobObject, e.hash)
	return append(files, File{at, e.mode, content}), err
}

// placement says what becomes of whatever is in a file's way.
type placement bool

const (
	replace placement = true
	yield   placement = false
)

// place returns the hash of a tree with files put into it. Their paths are
// clean; tree is "" for a new folder.
func (m *Mirror) place(ctx context.Context, format objectFormat, tree string, files []File, how placement) (string, error) {
	present := map[string]entry{}
	if tree != "" {
		entries, err := m.entries(ctx, tree)
		if err != nil {
			return "", err
		}
		for _, e := range entries {
			present[e.name] = e
		}
	}
	below := map[string][]File{}
	for _, file := range files {
		name, rest, nested := strings.Cut(file.Path, "/")
		if nested {
			below[name] = append(below[name], File{rest, file.Mode, file.Content})
		} else if file.Mode == submoduleMode {
			present[name] = entry{name, file.Mode, string(file.Content)}
		} else if _, taken := present[name]; !taken || how == replace {
			blob, err := m.write(ctx, format, plumbing.BlobObject, file.Content)
			if err != nil {
				return "", err
			}
			present[name] = entry{name, file.Mode, blob}
		}
	}
	for name, files := range below {
		folder, taken := present[name]
		if taken && folder.mode != folderMode {
			if how == yield {
				continue
			}
			if folder.mode == submoduleMode {
				return "", refusal.Invalid("overlay", "the overlay %q lies inside the submodule %q; copy it there in the build command instead", files[0].Path, name)
			}
			folder = entry{}
		}
		hash, err := m.place(ctx, format, folder.hash, files, how)
		if err != nil {
			return "", err
		}
		present[name] = entry{name, folderMode, hash}
	}
	return m.writeTree(ctx, format, slices.Collect(maps.Values(present)))
}
