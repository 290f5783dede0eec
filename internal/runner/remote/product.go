package remote

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"bisectd/internal/runner/filestat"
)

// A build's archive holds what the build did to its checkout. An entry with this record is about a tracked file.
const trackedRecord = "BISECTD.tracked"

// What an entry says of a tracked file. Only an edited one has content.
const (
	edited  = "edited"
	deleted = "deleted"
	dated   = "dated"
)

// workspace is a checkout in which a build is made or unpacked.
type workspace struct {
	dir string
	// tracked holds its files and folders as they were before the build, and checkedOut the time that most files have.
	tracked    map[string]filestat.Stamp
	checkedOut time.Time
	gitFolders map[string]bool
}

// newWorkspace takes all that a checkout holds for its tracked files.
func newWorkspace(dir string) (*workspace, error) {
	w := &workspace{dir: dir, tracked: map[string]filestat.Stamp{}, gitFolders: map[string]bool{}}
	return w, w.walk(func(name string, info fs.FileInfo) error {
		if path.Base(name) == ".git" {
			w.gitFolders[name] = true
			return fs.SkipDir
		}
		if w.tracked[name] = filestat.StampOf(info); info.ModTime().After(w.checkedOut) {
			w.checkedOut = info.ModTime()
		}
		return nil
	})
}

func (w *workspace) walk(visit func(name string, info fs.FileInfo) error) error {
	return filepath.WalkDir(w.dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == w.dir {
			return err
		}
		name := file[len(w.dir)+1:]
		if w.gitFolders[name] && entry.IsDir() {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(name, info)
	})
}

// date gives each tracked file the time that when returns for it.
func (w *workspace) date(when func(name string) time.Time) error {
	for name, was := range w.tracked {
		at := when(name)
		if was.Mode.IsDir() || at.IsZero() {
			continue
		}
		file := filepath.Join(w.dir, name)
		if err := setTime(file, at); err != nil {
			return err
		}
		info, err := os.Lstat(file) // The file system may round it.
		if err != nil {
			return err
		}
		w.tracked[name] = filestat.StampOf(info)
	}
	return nil
}

// setTime follows no link.
func setTime(file string, at time.Time) error {
	when := unix.NsecToTimespec(at.UnixNano())
	return os.NewSyscallError("set the time of "+file, unix.UtimesNanoAt(unix.AT_FDCWD, file, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW))
}

// packed is what pack has seen.
type packed struct {
	// made holds the files that were written, and links the targets of those that are links.
	made, links []string
	newest      time.Time
}

// pack writes, as a tar file, how the checkout differs from its tree. Of untracked files it takes the wanted ones.
func (w *workspace) pack(to io.Writer, wanted func(name string) bool) (p packed, err error) {
	archive, gone := tar.NewWriter(to), maps.Clone(w.tracked)
	note := func(name, what string, at time.Time) error {
		return archive.WriteHeader(&tar.Header{Name: name, ModTime: at, Format: tar.FormatPAX, PAXRecords: map[string]string{trackedRecord: what}})
	}
	err = w.walk(func(name string, info fs.FileInfo) error {
		was, tracked := w.tracked[name]
		delete(gone, name)
		switch unchanged := tracked && was == filestat.StampOf(info); {
		case unchanged && !info.IsDir() && !info.ModTime().Equal(w.checkedOut):
			return note(name, dated, info.ModTime())
		case unchanged, !tracked && !wanted(name), info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return nil
		}
		return p.add(archive, filepath.Join(w.dir, name), name, info, tracked)
	})
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		err = cmp.Or(err, note(name, deleted, time.Time{}))
	}
	return p, cmp.Or(err, archive.Close())
}

func (p *packed) add(archive *tar.Writer, file, name string, info fs.FileInfo, tracked bool) (err error) {
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	if tracked {
		header.PAXRecords = map[string]string{trackedRecord: edited}
	}
	if info.IsDir() {
		header.Typeflag = tar.TypeDir
		return archive.WriteHeader(header)
	}
	if p.made = append(p.made, name); info.ModTime().After(p.newest) {
		p.newest = info.ModTime()
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(file)
		p.links = append(p.links, file)
		return cmp.Or(err, archive.WriteHeader(header))
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, content)
	return err
}

// unpack puts in place the entries of a build's archive that take accepts, with their modes and times.
func (w *workspace) unpack(archive io.Reader, take func(header *tar.Header, tracked string) bool) error {
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var folders []*tar.Header
	err = eachEntry(archive, func(header *tar.Header, content io.Reader) error {
		tracked := header.PAXRecords[trackedRecord]
		if !take(header, tracked) || tracked == dated {
			return nil
		}
		if tracked == deleted && !w.inTrackedFolders(header.Name) {
			return nil
		}
		if tracked != "" {
			if err := root.RemoveAll(header.Name); err != nil || tracked == deleted {
				return err
			}
		}
		if err := cmp.Or(root.MkdirAll(path.Dir(header.Name), 0o777), unpackEntry(root, header, content)); err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeDir:
			folders = append(folders, header)
			return nil
		case tar.TypeSymlink:
			return setTime(filepath.Join(w.dir, header.Name), header.ModTime)
		}
		return restoreModeAndTime(root, header)
	})
	// A folder's come last, since it may be read-only.
	for _, header := range slices.Backward(folders) {
		err = errors.Join(err, restoreModeAndTime(root, header))
	}
	return err
}

// hasRoomFor says that the tree has nothing at a path, and only folders above it.
func (w *workspace) hasRoomFor(name string) bool {
	for at := name; at != "."; at = path.Dir(at) {
		if was, tracked := w.tracked[at]; tracked || w.gitFolders[at] {
			return at != name && was.Mode.IsDir()
		}
	}
	return true
}

// inTrackedFolders says that no folder above a tracked path has become something else, such as a link.
func (w *workspace) inTrackedFolders(name string) bool {
	for folder := path.Dir(name); folder != "." && folder != "/"; folder = path.Dir(folder) {
		if info, err := os.Lstat(filepath.Join(w.dir, folder)); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}

func restoreModeAndTime(root *os.Root, header *tar.Header) error {
	return errors.Join(root.Chmod(header.Name, header.FileInfo().Mode().Perm()), root.Chtimes(header.Name, header.ModTime, header.ModTime))
}

// finder passes bytes on, and notes which of some texts are among them.
type finder struct {
	io.Writer
	found map[string]bool
	// tail is the end of what was written, where a text may have begun.
	tail    []byte
	longest int
}

func newFinder(texts []string) *finder {
	f := &finder{Writer: io.Discard, found: map[string]bool{}}
	for _, text := range texts {
		f.found[text], f.longest = false, max(f.longest, len(text))
	}
	return f
}

func (f *finder) Write(p []byte) (int, error) {
	f.tail = append(f.tail, p...)
	for text, found := range f.found {
		f.found[text] = found || bytes.Contains(f.tail, []byte(text))
	}
	f.tail = append(f.tail[:0], f.tail[max(0, len(f.tail)-f.longest):]...)
	return f.Writer.Write(p)
}

func (f *finder) sawAny(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return f.found[text] })
}
