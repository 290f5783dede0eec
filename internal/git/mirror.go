package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"bisectd/internal/refusal"
)

// Mirrors is a folder of mirrors, which several processes may share. It is a
// cache: whatever is deleted from it is fetched again.
type Mirrors struct {
	dir string

	mu   sync.Mutex
	open map[Source]*Mirror
}

// Mirror is bisectd's own bare copy of one repository. It is safe for
// concurrent use. Its methods take full hashes, except for Resolve, and fetch
// the commits that the mirror lacks.
type Mirror struct {
	mirrors *Mirrors
	source  Source
	dir     string
	store   objectStore
	// unreachable holds, by its Source, when a submodule last could not be fetched.
	unreachable sync.Map

	borrowed struct {
		sync.Mutex
		setup setup
		at    time.Time
	}
}

const (
	// readyFile is absent while a commit of the mirror may lack its objects.
	readyFile = "bisectd-ready"
	// sourceObjectsFile names the object folder of a local source.
	sourceObjectsFile = "bisectd-source-objects"
	// scratchLifetime is the age past which scratch files are those of a dead process.
	scratchLifetime = 24 * time.Hour
)

var (
	fullHash   = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	unsafeName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// NewMirrors keeps mirrors below dir, which is made when it is first needed.
func NewMirrors(dir string) *Mirrors {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &Mirrors{dir: dir, open: map[Source]*Mirror{}}
}

// Open returns the mirror of a source, and makes it if there is none. It
// starts no process for a mirror that exists.
func (ms *Mirrors) Open(ctx context.Context, source Source) (*Mirror, error) {
	var err error
	if IsURL(source.Location) {
		err = checkURL(source.Location)
	} else {
		source.Location, err = filepath.Abs(source.Location)
	}
	if err != nil {
		return nil, err
	}
	ms.mu.Lock()
	m := ms.open[source]
	if m == nil {
		m = &Mirror{mirrors: ms, source: source, dir: filepath.Join(ms.dir, folderName(source.Location))}
		ms.open[source] = m
	}
	ms.mu.Unlock()
	if err := m.Ensure(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

func folderName(location string) string {
	location = Redact(location)
	name := unsafeName.ReplaceAllString(strings.TrimSuffix(filepath.Base(location), ".git"), "_")
	sum := sha256.Sum256([]byte(location))
	return fmt.Sprintf("%.40s-%x.git", name, sum[:8])
}

// scratch is a private folder for files that live as long as one call.
func (ms *Mirrors) scratch() string { return filepath.Join(ms.dir, "scratch") }

// sweep removes the temporary files, named by a prefix, that killed processes left in dir.
func sweep(dir, prefix string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), prefix) && time.Since(info.ModTime()) > scratchLifetime {
			_ = removeAll(filepath.Join(dir, entry.Name()))
		}
	}
}

// inScratch calls work with an empty folder, and then removes it.
func (ms *Mirrors) inScratch(work func(dir string) error) error {
	dir, err := os.MkdirTemp(ms.scratch(), "work")
	if err != nil {
		return err
	}
	defer func() { _ = removeAll(dir) }()
	return work(dir)
}

func (m *Mirror) local() bool { return !IsURL(m.source.Location) }

// name is the repository as errors show it.
func (m *Mirror) name() string { return Redact(m.source.Location) }

func (m *Mirror) has(paths ...string) bool {
	for _, path := range paths {
		if _, err := os.Stat(filepath.Join(m.dir, path)); err != nil {
			return false
		}
	}
	return true
}

func (m *Mirror) exists() bool { return m.has("HEAD", "config", "refs", "objects/pack") }

func (m *Mirror) ready() bool { return m.exists() && m.has(readyFile, "../scratch") }

// locked calls work while no other goroutine or process fetches into the mirror.
func (m *Mirror) locked(ctx context.Context, work func() error) error {
	if err := os.MkdirAll(m.mirrors.dir, 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(m.mirrors.scratch(), 0o700); err != nil {
		return err
	}
	lock := flock.New(m.dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	return work()
}

// Fetch brings the branches and tags up to date.
func (m *Mirror) Fetch(ctx context.Context) error {
	return m.locked(ctx, func() error { return m.update(ctx) })
}

func (m *Mirror) update(ctx context.Context) error {
	sweep(m.mirrors.scratch(), "")
	sweep(filepath.Join(m.dir, "objects", "pack"), "tmp_")
	update := m.fetchRemote
	if m.local() {
		update = m.copyLocal
	}
	if err := update(ctx); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(m.dir, readyFile), nil, 0o644)
}

// Ensure fetches only if one of the commits is missing. A commit that the
// repository no longer has is refused.
func (m *Mirror) Ensure(ctx context.Context, hashes ...string) error {
	for _, hash := range hashes {
		if !fullHash.MatchString(hash) {
			return refusal.Invalid("", "%q is not the full hash of a commit", hash)
		}
	}
	if m.holds(ctx, hashes...) {
		return nil
	}
	return m.locked(ctx, func() error {
		if m.holds(ctx, hashes...) {
			return nil
		}
		if err := m.update(ctx); err != nil {
			return err
		}
		return m.fetchUnreferenced(ctx, hashes)
	})
}

// holds says whether the mirror has all the objects. It asks whether the
// mirror is ready last, since a copy may begin while it looks.
func (m *Mirror) holds(ctx context.Context, hashes ...string) bool {
	if len(hashes) > 0 {
		if missing, err := m.missing(ctx, hashes); err != nil || len(missing) > 0 {
			return false
		}
	}
	return m.ready()
}

// Pin keeps commits and their history, whatever becomes of their branches.
func (m *Mirror) Pin(ctx context.Context, hashes ...string) error {
	if err := m.Ensure(ctx, hashes...); err != nil {
		return err
	}
	for _, hash := range hashes {
		if err := m.pin(hash); err != nil {
			return err
		}
	}
	return nil
}

// pin writes a ref that is named after its object, so it needs no lock.
func (m *Mirror) pin(hash string) error {
	ref := filepath.Join("refs", "bisectd", hash)
	if m.has(ref) {
		return nil
	}
	return m.put(ref, strings.NewReader(hash+"\n"))
}

// put writes a file of the mirror whole or not at all.
func (m *Mirror) put(name string, content io.Reader) error {
	path := filepath.Join(m.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(m.mirrors.scratch(), "put")
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// create replaces whatever is left of the mirror by an empty one.
func (m *Mirror) create(format objectFormat) error {
	if err := errors.Join(os.RemoveAll(filepath.Join(m.dir, readyFile)), removeAll(m.dir)); err != nil {
		return err
	}
	return writeGitFolder(m.dir, format.config(true), "ref: refs/heads/main")
}

// objectFormat is the hash function of a repository, as git names it.
type objectFormat string

const (
	sha1Format   objectFormat = "sha1"
	sha256Format objectFormat = "sha256"
)

func formatOf(hash string) objectFormat {
	if len(hash) == 2*sha256.Size {
		return sha256Format
	}
	return sha1Format
}

// config is the configuration of a new repository.
func (f objectFormat) config(bare bool) string {
	core := fmt.Sprintf("[core]\n\tbare = %t\n\tfilemode = true\n\tsymlinks = true\n\tsparseCheckout = false\n", bare)
	if f == sha256Format {
		return core + "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	return core + "\trepositoryformatversion = 0\n"
}

// writeGitFolder does what git init does, without a process or a template.
func writeGitFolder(dir, config, head string) error {
	for _, folder := range []string{"refs", "objects/info", "objects/pack"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o755); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "HEAD"), []byte(head+"\n"), 0o644)
}
