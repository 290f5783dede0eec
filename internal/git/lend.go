package git

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	// lentFolder holds the copies of a mirror's packs that checkouts link to. Nothing is read
	// from it to make a tree, so a run that writes through its links harms no commit's files.
	lentFolder = "bisectd-lent"
	// looseList is the ending of a file that names the mirror's loose objects in a lent pack.
	looseList = ".loose"
	// mostLoose is how many loose objects are copied to a checkout; more are packed first.
	mostLoose = 32
)

// IsLent says that a file of a checkout takes no space of its own, being a link to a mirror's pack.
func IsLent(path string, info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1 && strings.HasSuffix(filepath.Dir(path), "/.git/objects/pack")
}

// lendObjects gives a checkout all of the mirror's objects, so that its git needs
// nothing outside it: not in a container, and not in a run that is confined.
func (c checkout) lendObjects(ctx context.Context) error {
	lent := filepath.Join(c.dir, lentFolder)
	if err := os.MkdirAll(lent, 0o755); err != nil {
		return err
	}
	lock := flock.New(c.dir + ".lent.lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	err := c.linkObjects(ctx, lent)
	if errors.Is(err, fs.ErrNotExist) { // git has repacked the mirror meanwhile.
		err = c.linkObjects(ctx, lent)
	}
	return err
}

func (c checkout) linkObjects(ctx context.Context, lent string) error {
	objects := filepath.Join(c.dir, "objects")
	names, err := objectFiles(objects)
	if err != nil {
		return err
	}
	loose, packs := map[string]bool{}, map[string]bool{}
	for _, name := range names {
		if folder, file := filepath.Split(name); folder != "pack/" {
			loose[folder[:2]+file] = true
		} else if packs[file] = true; sizeOf(filepath.Join(lent, file)) != sizeOf(filepath.Join(objects, name)) {
			if err := c.copyWhole(filepath.Join(objects, name), filepath.Join(lent, file)); err != nil {
				return err
			}
		}
	}
	left, err := c.packLoose(ctx, lent, loose)
	if err != nil {
		return err
	}
	for _, hash := range left {
		name := filepath.Join(hash[:2], hash[2:])
		if err := copyObject(filepath.Join(objects, name), c.gitPath("objects/"+name)); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(lent)
	for _, entry := range entries {
		from, to := filepath.Join(lent, entry.Name()), c.gitPath("objects/pack/"+entry.Name())
		switch ending := filepath.Ext(from); {
		case ending == looseList:
		case !packs[entry.Name()] && !isPresent(strings.TrimSuffix(from, ending)+looseList):
			err = errors.Join(err, os.Remove(from))
		case !isPresent(to) && os.Link(from, to) != nil: // It may lie on another disk, or have a new owner.
			err = errors.Join(err, copyObject(from, to))
		}
	}
	return err
}

// packLoose sees to it that lent packs hold all but a few of the loose objects, and returns those.
func (m *Mirror) packLoose(ctx context.Context, lent string, loose map[string]bool) (left []string, err error) {
	lists, err := fs.Glob(os.DirFS(lent), "*"+looseList)
	for _, list := range lists {
		listed, _ := os.ReadFile(filepath.Join(lent, list))
		hashes := lines(string(listed))
		if !slices.ContainsFunc(hashes, func(hash string) bool { return loose[hash] }) {
			err = errors.Join(err, os.Remove(filepath.Join(lent, list)))
		}
		for _, hash := range hashes {
			delete(loose, hash)
		}
	}
	for hash := range loose {
		left = append(left, hash)
	}
	if err != nil || len(left) <= mostLoose {
		return left, err
	}
	pack := m.offline()
	pack.stdin, pack.settings = input(left), []setting{{"pack.packSizeLimit", "0"}}
	name, err := pack.run(ctx, "pack-objects", "--quiet", "--window=0", "--compression=1", filepath.Join(lent, "pack"))
	if err != nil {
		return nil, err
	}
	return nil, m.put(filepath.Join(lentFolder, "pack-"+strings.TrimSpace(name)+looseList), input(left))
}

// sizeOf is -1 for a file that is absent.
func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return -1
}

// copyWhole replaces a file in the mirror, and leaves the links to the old one alone.
func (m *Mirror) copyWhole(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return m.put(strings.TrimPrefix(to, m.dir), file)
}

func copyObject(from, to string) error {
	if isPresent(to) {
		return nil
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
