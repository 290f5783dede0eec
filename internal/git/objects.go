package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"bisectd/internal/plain"
)

// objectStore reads and writes objects with go-git, which needs no process.
// Wherever it fails, its callers ask git: for SHA-256, for what a partial clone
// lacks, and for packs that are being replaced.
type objectStore struct {
	mu      sync.Mutex
	storage *filesystem.Storage
	// packs names the packs that storage knows of.
	packs []string
}

var errNeedsGit = errors.New("go-git cannot read this object")

// use calls work with a storage that knows the present packs of the mirror at
// dir. The hash tells the mirror's object format.
func (s *objectStore) use(dir, hash string, work func(*filesystem.Storage) error) error {
	if formatOf(hash) != sha1Format {
		return errNeedsGit
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	entries, err := os.ReadDir(filepath.Join(dir, "objects", "pack"))
	if err != nil {
		return err
	}
	var packs []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "pack-") {
			packs = append(packs, entry.Name())
		}
	}
	if s.storage == nil || !slices.Equal(packs, s.packs) {
		s.packs = packs
		s.storage = filesystem.NewStorageWithOptions(osfs.New(dir, osfs.WithBoundOS()), cache.NewObjectLRU(4*cache.MiByte),
			filesystem.Options{MaxOpenDescriptors: 8})
	}
	// No file stays open between calls, so a mirror needs no closing.
	defer func() { _ = s.storage.Close() }()
	return work(s.storage)
}

func (s *objectStore) commit(dir, hash string) (commit *object.Commit, err error) {
	err = s.use(dir, hash, func(storage *filesystem.Storage) error {
		commit, err = object.GetCommit(storage, plumbing.NewHash(hash))
		return err
	})
	return commit, err
}

// missing returns those of the objects that the mirror lacks.
func (m *Mirror) missing(ctx context.Context, hashes []string) ([]string, error) {
	if len(hashes) == 0 {
		return nil, nil
	}
	doubtful := slices.Clone(hashes)
	_ = m.store.use(m.dir, hashes[0], func(storage *filesystem.Storage) error {
		doubtful = slices.DeleteFunc(doubtful, func(hash string) bool {
			return formatOf(hash) == sha1Format && storage.HasEncodedObject(plumbing.NewHash(hash)) == nil
		})
		return nil
	})
	if len(doubtful) == 0 || !m.exists() {
		return doubtful, nil
	}
	check := m.offline()
	check.stdin = input(doubtful)
	out, err := check.run(ctx, "cat-file", "--batch-check=%(objectname)")
	present := map[string]bool{}
	for _, hash := range lines(out) {
		present[hash] = true
	}
	return slices.DeleteFunc(doubtful, func(hash string) bool { return present[hash] }), err
}

// read returns the content of an object.
func (m *Mirror) read(ctx context.Context, kind plumbing.ObjectType, hash string) (content []byte, err error) {
	err = m.store.use(m.dir, hash, func(storage *filesystem.Storage) error {
		encoded, err := storage.EncodedObject(kind, plumbing.NewHash(hash))
		if err != nil {
			return err
		}
		reader, err := encoded.Reader()
		if err != nil {
			return err
		}
		content, err = io.ReadAll(reader)
		return errors.Join(err, reader.Close())
	})
	if err == nil {
		return content, nil
	}
	out, err := m.run(ctx, command{}, "cat-file", kind.String(), hash)
	return []byte(out), err
}

// write stores an object and returns its hash.
func (m *Mirror) write(ctx context.Context, format objectFormat, kind plumbing.ObjectType, content []byte) (string, error) {
	if format == sha1Format {
		encoded := &plumbing.MemoryObject{}
		encoded.SetType(kind)
		_, _ = encoded.Write(content) // It only appends.
		hash := encoded.Hash().String()
		err := m.store.use(m.dir, hash, func(storage *filesystem.Storage) error {
			if storage.HasEncodedObject(encoded.Hash()) == nil {
				return nil
			}
			_, err := storage.SetEncodedObject(encoded)
			return err
		})
		if err == nil {
			return hash, nil
		}
	}
	out, err := m.run(ctx, command{stdin: bytes.NewReader(content)}, "hash-object", "-w", "-t", kind.String(), "--stdin")
	return strings.TrimSpace(out), err
}

// treeOf returns the hash of a commit's tree.
func (m *Mirror) treeOf(ctx context.Context, commit string) (string, error) {
	content, err := m.read(ctx, plumbing.CommitObject, commit)
	if err != nil {
		return "", err
	}
	var tree string
	if _, err := fmt.Fscanf(bytes.NewReader(content), "tree %s", &tree); err != nil {
		return "", fmt.Errorf("commit %s has no tree: %w", plain.Short(commit), err)
	}
	return tree, nil
}
