package local

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bisectd/internal/git"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
)

const (
	// inventoryFile holds the inventory of a build.
	inventoryFile = "inventory"
	// The cost of copying, on an ordinary disk.
	secondsPerFile = 50e-6
	bytesPerSecond = 1e9
	// mostSuggested is how many globs are suggested for a build's files.
	mostSuggested = 3
)

// globs are those of an order's Keep.
type globs []string

// match says that a glob names the path or a folder above it.
func (g globs) match(name string) bool { return attempt.Order{Keep: g}.Keeps(name) }

// inventory holds every untracked file and folder that a build left, by path.
type inventory map[string]filestat.Stamp

// stampOf knows a link only as one, since a copy of it has another time.
func stampOf(info fs.FileInfo) filestat.Stamp {
	if !info.Mode().IsRegular() {
		return filestat.Stamp{Mode: info.Mode().Type()}
	}
	return filestat.StampOf(info)
}

// takeInventory passes over what it may not read, such as a container's files.
func takeInventory(dir string, untracked []string) inventory {
	found := inventory{}
	for _, name := range untracked {
		_ = filepath.WalkDir(filepath.Join(dir, name), func(path string, entry fs.DirEntry, err error) error {
			if err == nil {
				if info, err := entry.Info(); err == nil {
					found[path[len(dir)+1:]] = stampOf(info)
				}
			}
			return nil
		})
	}
	return found
}

func (v inventory) save(folder string) error {
	file, err := os.Create(filepath.Join(folder, inventoryFile))
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(file).Encode(v), file.Close())
}

// inventoryOf is empty for a checkout without a build.
func inventoryOf(s stored) (v inventory, err error) {
	if !s.Built {
		return nil, nil
	}
	file, err := os.Open(filepath.Join(s.path, inventoryFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return v, gob.NewDecoder(file).Decode(&v)
}

// only returns the part that some globs match.
func (v inventory) only(keep globs) inventory {
	part := maps.Clone(v)
	maps.DeleteFunc(part, func(name string, _ filestat.Stamp) bool { return !keep.match(name) })
	return part
}

// intact says that dir has each of the build's products as it was.
func (v inventory) intact(dir string) bool {
	for name, was := range v {
		if info, err := os.Lstat(filepath.Join(dir, name)); (err != nil || stampOf(info) != was) && outside.MayBeProduct(name) {
			return false
		}
	}
	return true
}

func (v inventory) copySeconds() (seconds float64) {
	for _, s := range v {
		seconds += secondsPerFile + float64(s.Size)/bytesPerSecond
	}
	return seconds
}

// suggest returns globs that would keep most of the files: a folder by its name, and loose files by their ending.
func (v inventory) suggest() []string {
	weight := map[string]float64{}
	for name, s := range v {
		top := name
		for parent := path.Dir(top); v[parent].Mode.IsDir(); parent = path.Dir(top) {
			top = parent
		}
		if !outside.MayBeProduct(top) || outside.Within(top, git.DependencyFolder) { // The project's own commits have no such folder.
			continue
		}
		if ending := path.Ext(top); !v[top].Mode.IsDir() && ending != "" && ending != path.Base(top) {
			top = "**/*" + ending
		}
		weight[strings.ToValidUTF8(top, "*")] += secondsPerFile + float64(s.Size)/bytesPerSecond
	}
	ranked := slices.SortedFunc(maps.Keys(weight), func(a, b string) int { return cmp.Or(cmp.Compare(weight[b], weight[a]), cmp.Compare(a, b)) })
	return ranked[:min(len(ranked), mostSuggested)]
}

// prune removes the checkout's untracked files, ignored ones too, but for those of a build and those that globs keep.
func (c *checkout) prune(ctx context.Context, built inventory, keep globs) error {
	untracked, err := c.launch.Mirror.Untracked(ctx, c.dir(), true)
	for _, name := range untracked {
		err = errors.Join(err, prunePath(c.dir(), path.Clean(name), built, keep))
	}
	return err
}

func prunePath(dir, name string, built inventory, keep globs) error {
	full := filepath.Join(dir, name)
	info, err := os.Lstat(full)
	was, wanted := built[name]
	switch {
	case err != nil || keep.match(name):
		return err
	case wanted && !was.Mode.IsDir():
		return nil
	case !info.IsDir() || !wanted && len(keep) == 0:
		return git.RemoveCheckout(full)
	case !wanted:
		_ = os.Chmod(full, info.Mode()|0o700) // If it must be and cannot, the next steps say so.
	}
	entries, err := os.ReadDir(full)
	for _, entry := range entries {
		err = errors.Join(err, prunePath(dir, path.Join(name, entry.Name()), built, keep))
	}
	if !wanted {
		_ = os.Remove(full) // It stays if it holds what is kept.
	}
	return err
}

// removeLeftovers removes the files that earlier runs added, so that a repeat
// starts as the first run did. Ignored files stay, being mostly a compiler's.
func (c *checkout) removeLeftovers(ctx context.Context) error {
	untracked, err := c.launch.Mirror.Untracked(ctx, c.dir(), false)
	for _, name := range untracked {
		if !c.state.fromBuild([]byte(name)) {
			err = errors.Join(err, prunePath(c.dir(), path.Clean(name), nil, c.launch.Order.Keep))
		}
	}
	return err
}
