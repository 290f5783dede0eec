package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/refusal"
)

// objectFile matches the files of an object folder that hold objects.
var objectFile = regexp.MustCompile(`^([0-9a-f]{2}/[0-9a-f]{38,62}|pack/[^.].*\.(pack|idx|promisor))$`)

// copyLocal updates the mirror of a local repository by copying its object
// files. That is many times faster than a fetch, brings unreferenced commits,
// and works for partial and shallow clones, which cannot serve a fetch.
func (m *Mirror) copyLocal(ctx context.Context) error {
	repo := inRepo(m.source.Location)
	out, err := repo.run(ctx, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		if _, why := Locate(ctx, m.source.Location); why != nil {
			return why
		}
		return err
	}
	format, common, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
	if !m.exists() {
		if err := m.create(objectFormat(format)); err != nil {
			return err
		}
	}
	// Refs are read before objects and written after, so that none dangles.
	refs, err := repo.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads/", "refs/tags/")
	if err != nil {
		return err
	}
	objects := filepath.Join(common, "objects")
	repacked, err := m.copyObjects(ctx, objects)
	if err != nil {
		return err
	}
	if err := errors.Join(
		copyOrRemove(filepath.Join(common, "shallow"), filepath.Join(m.dir, "shallow")),
		os.MkdirAll(filepath.Join(m.dir, "info"), 0o755),
		copyOrRemove(filepath.Join(common, "info", "attributes"), filepath.Join(m.dir, "info", "attributes")),
		m.put("packed-refs", strings.NewReader(refs)),
		m.put(sourceObjectsFile, strings.NewReader(objects)),
	); err != nil {
		return err
	}
	if repacked {
		m.dropCopiesOfRepacked(ctx, objects)
	}
	return nil
}

// copyObjects copies the files that the mirror lacks, and says whether a pack
// was among them. It looks again until it finds none, because the user's git
// may be packing them meanwhile.
func (m *Mirror) copyObjects(ctx context.Context, objects string) (copiedPack bool, err error) {
	for again := true; again; {
		again = false
		for _, folder := range withAlternates(objects) {
			names, err := objectFiles(folder)
			if err != nil {
				return false, err
			}
			for _, name := range names {
				if m.has(filepath.Join("objects", name)) {
					continue
				}
				if err := errors.Join(ctx.Err(), m.copyObjectFile(folder, name)); err != nil {
					return false, err
				}
				again = again || m.has(filepath.Join("objects", name))
				copiedPack = copiedPack || strings.HasSuffix(name, ".pack")
			}
		}
	}
	return copiedPack, nil
}

func (m *Mirror) copyObjectFile(folder, name string) error {
	file, err := os.Open(filepath.Join(folder, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return refusal.Invalid("repo", "cannot read the repository: %v", err)
	}
	defer func() { _ = file.Close() }()
	if err := os.RemoveAll(filepath.Join(m.dir, readyFile)); err != nil {
		return err
	}
	return m.put(filepath.Join("objects", name), file)
}

func objectFiles(folder string) ([]string, error) {
	names, err := fs.Glob(os.DirFS(folder), "*/*")
	return slices.DeleteFunc(names, func(name string) bool { return !objectFile.MatchString(name) }), err
}

// withAlternates returns an object folder and all that it borrows from.
func withAlternates(objects string) []string {
	folders := []string{objects}
	for i := 0; i < len(folders); i++ {
		listed, _ := os.ReadFile(filepath.Join(folders[i], "info", "alternates"))
		for _, folder := range lines(string(listed)) {
			if !filepath.IsAbs(folder) {
				folder = filepath.Join(folders[i], folder)
			}
			if folder, err := filepath.EvalSymlinks(folder); err == nil && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// dropCopiesOfRepacked frees the space of packs that the user's git has since
// replaced, once they outweigh the rest. Every object is kept. A failure costs
// only that space.
func (m *Mirror) dropCopiesOfRepacked(ctx context.Context, objects string) {
	args := []string{"repack", "-a", "-d", "-q", "--keep-unreachable", "--no-write-bitmap-index"}
	folders := withAlternates(objects)
	var current, replaced int64
	packs, _ := os.ReadDir(filepath.Join(m.dir, "objects", "pack"))
	for _, pack := range packs {
		info, err := pack.Info()
		if err != nil || filepath.Ext(pack.Name()) != ".pack" {
			continue
		}
		if slices.ContainsFunc(folders, func(folder string) bool { return isPresent(filepath.Join(folder, "pack", pack.Name())) }) {
			current += info.Size()
			args = append(args, "--keep-pack="+pack.Name())
		} else {
			replaced += info.Size()
		}
	}
	if replaced > current {
		_, _ = m.run(ctx, command{env: offline}, args...)
	}
}

func isPresent(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// copyOrRemove makes the small file at to what the one at from is, or absent.
func copyOrRemove(from, to string) error {
	content, err := os.ReadFile(from)
	if errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(to)
	}
	if err != nil {
		return err
	}
	if old, err := os.ReadFile(to); err == nil && slices.Equal(old, content) {
		return nil
	}
	return os.WriteFile(to, content, 0o644)
}
