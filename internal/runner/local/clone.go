package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner/filestat"
)

// portableFile holds what portable has found, and for which build.
const portableFile = "portable"

// openFiles opens a stored checkout's files wherever they lie. They stay open if their attempt moves them.
func (r *Runner) openFiles(s stored) (*os.Root, error) {
	root, err := os.OpenRoot(filepath.Join(s.path, contentDir))
	if err == nil || s.Home == "" {
		return root, err
	}
	home := filepath.Join(r.dir, workDir, s.Home)
	if root, err = os.OpenRoot(filepath.Join(home, contentDir)); err == nil {
		if holder := holderOf(home); holder != "" && holder == holderOf(s.path) {
			return root, nil
		}
		root.Close()
	}
	return os.OpenRoot(filepath.Join(s.path, contentDir))
}

// portable says that a build lies wholly in its checkout, and that nothing in it holds that checkout's path.
// A copy of one that does would load, test or write the original's files.
func (r *Runner) portable(s stored) bool {
	if !s.Built || s.Parked || !s.Outside.none() {
		return false
	}
	verdictFile, build := filepath.Join(s.path, portableFile), fmt.Sprint(s.Began.UnixNano())
	known, _ := os.ReadFile(verdictFile)
	if verdict, ok := strings.CutPrefix(string(known), build+" "); ok {
		return verdict == "true"
	}
	bound, err := r.holdsOwnPath(s)
	if err == nil {
		_ = os.WriteFile(verdictFile, fmt.Append(nil, build+" ", !bound), 0o666) // Otherwise it is looked for again.
	}
	return err == nil && !bound
}

func (r *Runner) holdsOwnPath(s stored) (bool, error) {
	name := s.Home
	if name == "" {
		name = filepath.Base(s.path)
	}
	built, err := inventoryOf(s)
	if err != nil {
		return false, err
	}
	root, err := r.openFiles(s)
	if err != nil {
		return false, err
	}
	defer root.Close()
	files := slices.Clone(s.Edits.Written)
	for file, was := range built {
		if !was.Mode.IsDir() {
			files = append(files, file)
		}
	}
	buffer := make([]byte, 256<<10)
	return strings.Contains(strings.Join(s.BuildEnv, "\n"), name) ||
		slices.ContainsFunc(files, func(file string) bool { return mayHold(root, file, []byte(name), buffer) }), nil
}

// mayHold says that a file or a link's target holds some text, or cannot be read.
func mayHold(root *os.Root, name string, text, buffer []byte) bool {
	if target, err := root.Readlink(name); err == nil {
		return strings.Contains(target, string(text))
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return true
	}
	defer file.Close()
	for at := int64(0); ; at += int64(len(buffer) - len(text)) {
		n, err := file.ReadAt(buffer, at)
		if found := bytes.Contains(buffer[:n], text); found || err != nil {
			return found || !errors.Is(err, io.EOF)
		}
	}
}

// cloning copies a folder with its times, modes and links. The disk shares the content where it can.
type cloning struct {
	to string
	// skips, if set, names the files to leave out.
	skips func(name string) bool
	// linked holds the copy of each file that has several names, by its inode.
	linked map[uint64]string
}

// cloneFiles adds the files of one folder to another. It passes over those that vanish, since the first may be in use.
func cloneFiles(ctx context.Context, from *os.Root, to string, skips func(string) bool) error {
	return (&cloning{to: to, skips: skips, linked: map[uint64]string{}}).folder(ctx, from, ".")
}

func (c *cloning) folder(ctx context.Context, from *os.Root, name string) error {
	target := filepath.Join(c.to, name)
	info, err := from.Stat(".")
	if err != nil {
		return err
	}
	entries, err := fs.ReadDir(from.FS(), ".")
	if err = errors.Join(err, context.Cause(ctx), os.MkdirAll(target, 0o700)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := c.entry(ctx, from, path.Join(name, entry.Name()), entry.Type()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// make goes by the time of a folder too, as in a rule for node_modules.
	return errors.Join(os.Chmod(target, info.Mode()), os.Chtimes(target, time.Time{}, info.ModTime()))
}

func (c *cloning) entry(ctx context.Context, from *os.Root, name string, kind fs.FileMode) error {
	switch base := path.Base(name); {
	case kind.IsDir():
		inner, err := from.OpenRoot(base)
		if err != nil {
			return err
		}
		defer inner.Close()
		return c.folder(ctx, inner, name)
	case c.skips != nil && c.skips(name):
	case kind.IsRegular():
		return c.file(from, base, filepath.Join(c.to, name))
	case kind&fs.ModeSymlink != 0:
		target, err := from.Readlink(base)
		if err != nil {
			return err
		}
		return os.Symlink(target, filepath.Join(c.to, name))
	}
	return nil
}

func (c *cloning) file(from *os.Root, name, target string) error {
	in, err := from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil || git.IsLent(target, info) && link(in, from, name, target) {
		return err
	}
	if stat := info.Sys().(*syscall.Stat_t); stat.Nlink > 1 {
		if first := c.linked[stat.Ino]; first != "" {
			return os.Link(first, target)
		}
		c.linked[stat.Ino] = target
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return fill(out, in, func(at time.Time) error { return os.Chtimes(target, time.Time{}, at) })
}

// link gives an open file a further name, unless it has been moved.
func link(file *os.File, folder *os.Root, name, target string) bool {
	if os.Link(filepath.Join(folder.Name(), name), target) != nil {
		return false
	}
	return sameFile(file, target) || os.Remove(target) != nil
}

// fill copies a file's content, mode and time, and closes the copy. The time
// is read last, so that it shows a write which came meanwhile.
func fill(out, in *os.File, setTime func(time.Time) error) error {
	_, err := io.Copy(out, in)
	info, errStat := in.Stat()
	if err != nil || errStat != nil {
		return errors.Join(err, errStat, out.Close())
	}
	return errors.Join(out.Chmod(info.Mode().Perm()), out.Close(), setTime(info.ModTime()))
}

// copyOf fills the checkout with another's files, and its record with what belongs to them.
func (c *checkout) copyOf(ctx context.Context, source stored, skips func(string) bool) error {
	from, err := c.runner.openFiles(source)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := errors.Join(git.RemoveCheckout(c.dir()), cloneFiles(ctx, from, c.dir(), skips), c.copyRecord(source, usedFile)); err != nil {
		return err
	}
	return c.launch.Mirror.Refresh(ctx, c.dir(), source.Recipe.Commit, source.Tree)
}

// copyRecord copies files from beside another checkout, where it has them.
func (c *checkout) copyRecord(source stored, names ...string) error {
	return edits{Written: slices.DeleteFunc(names, func(name string) bool { return !filestat.Exists(filepath.Join(source.path, name)) })}.apply(source.path, c.path)
}

// copyOriginal makes the checkout a copy of a build that is in use. Whether
// its run has changed that build is then seen as after any other command.
func (c *checkout) copyOriginal(ctx context.Context) error {
	source := *c.original
	err := errors.Join(c.reset(), c.copyOf(ctx, source, nil), c.copyRecord(source, inventoryFile), source.Edits.save(filepath.Join(source.path, editsDir), c.join(editsDir)))
	if err == nil {
		source.Home, source.Lineage, source.Conditions = c.state.Home, c.state.Lineage, ""
		c.state = source.state
	}
	return err
}
