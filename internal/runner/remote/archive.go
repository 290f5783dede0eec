package remote

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner/remote/chunked"
)

// Archive is a file to download. The program's index holds only its digest.
type Archive struct {
	*io.SectionReader
	Index chunked.Index
	// Close must be called once it has been read.
	Close func()
}

// ProgramVariable names a bisectd binary to hand to pods and CI jobs in place of the running one.
const ProgramVariable = "BISECTD_EXEC_BINARY"

// Program is the bisectd binary that pods and CI jobs download. It stays open
// from its first use, so an upgrade on disk does not change it under its digest.
type Program struct {
	// Path is empty for the running program.
	Path string

	mu     sync.Mutex
	file   *os.File
	size   int64
	digest string
}

// Open returns the binary.
func (p *Program) Open() (Archive, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file == nil {
		if err := p.load(); err != nil {
			return Archive{}, fmt.Errorf("cannot read the bisectd binary to hand out (%w); name one in %s", err, ProgramVariable)
		}
	}
	return Archive{io.NewSectionReader(p.file, 0, p.size), chunked.Index{Digest: p.digest}, func() {}}, nil
}

func (p *Program) load() (err error) {
	path := p.Path
	if path == "" {
		if path, err = os.Executable(); err != nil {
			return err
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	sum := sha256.New()
	if p.size, err = io.Copy(sum, file); err != nil {
		_ = file.Close()
		return err
	}
	p.file, p.digest = file, hex.EncodeToString(sum.Sum(nil))
	return nil
}

// ForPods returns the binary's digest, unless no pod could run it.
func (p *Program) ForPods() (digest string, err error) {
	archive, err := p.Open()
	if err != nil {
		return "", err
	}
	if _, err := elf.NewFile(archive); err != nil {
		return "", fmt.Errorf("this bisectd is not built for Linux, so pods cannot run it; name a Linux build in %s, or give an init_image that holds one", ProgramVariable)
	}
	return archive.Index.Digest, nil
}

const (
	// keptTrees is how many archives outlast their downloads, for further runs of the same trees.
	keptTrees = 8
	// packing is how many are made at once, since each takes a checkout's disk and a core.
	packing = 4
	// packTimeout also ends an archive that nobody waits for any more.
	packTimeout = time.Hour
)

// Trees makes the archives of trees, once for all the attempts that ask at about
// the same time. Their files have no names, so a crash leaves none behind.
type Trees struct {
	dir   string
	slots chan struct{}

	mu sync.Mutex
	// kept has the most recently used last.
	kept []*tree
}

type tree struct {
	key     string
	readers int
	ready   chan struct{}
	file    *os.File
	index   chunked.Index
	err     error
}

// NewTrees keeps archives on the disk of a folder.
func NewTrees(dir string) *Trees { return &Trees{dir: dir, slots: make(chan struct{}, packing)} }

// Source returns the mirror that holds a tree's commits, and the tree's recipe.
type Source func(context.Context) (*git.Mirror, git.Recipe, error)

// tree also sees to it that the mirror holds the tree: another server may have planned the run, and made it in its own.
func (s Source) tree(ctx context.Context, hash string) (*git.Mirror, git.Recipe, error) {
	mirror, recipe, err := s(ctx)
	if err != nil {
		return nil, recipe, err
	}
	made, err := mirror.Assemble(ctx, recipe)
	if err == nil && made.Hash != hash {
		err = fmt.Errorf("its recipe gave tree %s, not %s; use one version of git wherever bisectd runs", made.Hash, hash)
	}
	return mirror, recipe, err
}

// Open returns the archive of a tree, as far as a sparse checkout shows it. Making it
// goes on when ctx ends, so a client whose proxy lost patience finds it later.
func (t *Trees) Open(ctx context.Context, commit, hash string, sparse git.Sparse, source Source) (Archive, error) {
	key := fmt.Sprint(commit, " ", hash, " ", sparse)
	t.mu.Lock()
	wanted := &tree{key: key, ready: make(chan struct{})}
	if at := slices.IndexFunc(t.kept, func(k *tree) bool { return k.key == key && k.err == nil }); at >= 0 {
		wanted = t.kept[at]
		t.kept = slices.Delete(t.kept, at, at+1)
	} else {
		wanted.readers++
		go t.pack(context.WithoutCancel(ctx), wanted, hash, source)
	}
	wanted.readers++
	t.kept = append(t.kept, wanted)
	t.mu.Unlock()

	select {
	case <-ctx.Done():
		t.release(wanted)
		return Archive{}, ctx.Err()
	case <-wanted.ready:
	}
	if wanted.err != nil {
		t.release(wanted)
		return Archive{}, wanted.err
	}
	return Archive{io.NewSectionReader(wanted.file, 0, wanted.index.Size()), wanted.index, func() { t.release(wanted) }}, nil
}

func (t *Trees) pack(ctx context.Context, into *tree, hash string, source Source) {
	t.slots <- struct{}{}
	ctx, cancel := context.WithTimeout(ctx, packTimeout)
	defer cancel()
	err := into.write(ctx, t.dir, hash, source)
	<-t.slots
	t.mu.Lock()
	into.err = err
	t.mu.Unlock()
	close(into.ready)
	t.release(into)
}

func (t *tree) write(ctx context.Context, dir, hash string, source Source) error {
	mirror, recipe, err := source.tree(ctx, hash)
	if err != nil {
		return err
	}
	if t.file, err = os.CreateTemp(dir, "tree-"); err != nil {
		return err
	}
	if err := os.Remove(t.file.Name()); err != nil {
		return err
	}
	t.index, err = chunked.Write(t.file, func(w io.Writer) error { return mirror.Archive(ctx, recipe.Commit, hash, w) })
	return err
}

func (t *Trees) release(read *tree) {
	t.mu.Lock()
	defer t.mu.Unlock()
	read.readers--
	surplus := len(t.kept) - keptTrees
	t.kept = slices.DeleteFunc(t.kept, func(k *tree) bool {
		if k.readers > 0 || surplus <= 0 && k.err == nil {
			return false
		}
		surplus--
		_ = k.file.Close() // It was only read, or never made.
		return true
	})
}
