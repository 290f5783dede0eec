package remote

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bisectd/internal/runner/remote/chunked"
)

const (
	// MaxBuild is the size, compressed, of the largest build that is shared.
	MaxBuild = 2 << 30
	// Past this size or number, the least recently used builds are removed.
	maxStored, mostStored = 10 << 30, 1000
	// leastFree is what builds leave of their disk, which may be the database's too.
	leastFree = 1 << 30
	// uploadLifetime is how long an upload may rest before it is taken for that of a dead attempt.
	uploadLifetime = time.Hour

	uploadPrefix = "upload-"
	archiveFile  = "archive"
	aboutFile    = "about"
	indexFile    = "index"
)

var (
	buildID      = regexp.MustCompile(`^[0-9a-f]+-[A-Z2-7]+$`)
	errBuildGone = errors.New("bisectd no longer has that build")
)

// build describes one that is stored.
type build struct {
	// ID is its family and a random part, which only those learn who may use it.
	ID     string   `json:"id"`
	Run    int64    `json:"run"`
	Commit string   `json:"commit"`
	Tree   string   `json:"tree"`
	Fresh  int64    `json:"fresh,omitempty"`
	Keep   []string `json:"keep,omitempty"`
	product
}

// product is what its builder tells of a build.
type product struct {
	// Home is the folder in which it was made, if its files name that. It then works nowhere else.
	Home string `json:"home,omitempty"`
	// Env is what it wrote to BISECTD_ENV.
	Env []string `json:"env,omitempty"`
	// Incremental says that it may hold files of another tree's build.
	Incremental bool `json:"incremental,omitempty"`
	// CheckedOut is the time of the tracked files for which its archive gives none, and Newest that of its newest file.
	CheckedOut time.Time `json:"checked_out"`
	Newest     time.Time `json:"newest"`
}

// shelf is the folder of stored builds, which several processes may share. It is a
// cache. A build has a folder there, which gets its name only once it is whole.
type shelf string

func (s shelf) join(names ...string) string {
	return filepath.Join(append([]string{string(s)}, names...)...)
}

// list returns the builds of a family, the most recently used first.
func (s shelf) list(family string) (builds []build) {
	for _, entry := range s.entries(family + "-") {
		if b := (build{}); readJSON(s.join(entry.Name(), aboutFile), &b) == nil {
			builds = append(builds, b)
		}
	}
	return builds
}

func (s shelf) entries(prefix string) (found []os.FileInfo) {
	entries, _ := os.ReadDir(string(s)) // There may be none yet.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			found = append(found, info)
		}
	}
	slices.SortFunc(found, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return found
}

func (s shelf) open(id string) (Archive, error) {
	var index chunked.Index
	if !buildID.MatchString(id) || readJSON(s.join(id, indexFile), &index) != nil {
		return Archive{}, errBuildGone
	}
	file, err := os.Open(s.join(id, archiveFile))
	if err != nil {
		return Archive{}, errBuildGone
	}
	_ = os.Chtimes(s.join(id), time.Time{}, time.Now()) // Otherwise it is removed sooner.
	return Archive{io.NewSectionReader(file, 0, index.Size()), index, func() { _ = file.Close() }}, nil
}

// remove leaves a download that is under way its open file.
func (s shelf) remove(id string) {
	_ = os.Remove(s.join(id, aboutFile))
	_ = os.RemoveAll(s.join(id)) // The next sweep tries again.
}

// receive adds a part to an attempt's upload.
func (s shelf) receive(attempt string, offset int64, part io.Reader) error {
	folder := s.join(uploadPrefix + attempt)
	var disk unix.Statfs_t
	if err := cmp.Or(os.MkdirAll(folder, 0o700), os.Chtimes(folder, time.Time{}, time.Now()), unix.Statfs(folder, &disk)); err != nil {
		return err
	}
	if float64(disk.Bavail)*float64(disk.Bsize) < leastFree {
		return fmt.Errorf("the disk of bisectd's data folder has less than %d GiB free", leastFree>>30)
	}
	file, err := os.OpenFile(filepath.Join(folder, archiveFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.NewOffsetWriter(file, offset), part)
	return errors.Join(err, file.Close())
}

// store makes a build of an attempt's upload, if that is all there.
func (s shelf) store(attempt, family string, b build, index chunked.Index) error {
	upload := uploadPrefix + attempt
	defer s.remove(upload)
	file, err := os.Open(s.join(upload, archiveFile))
	if err != nil {
		return errors.New("its upload did not reach this bisectd")
	}
	defer file.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	if err == nil && (size != index.Size() || !index.Valid() || hex.EncodeToString(sum.Sum(nil)) != index.Digest) {
		err = errors.New("its upload did not reach this bisectd whole")
	}
	b.ID = family + "-" + rand.Text()
	if err = cmp.Or(err, writeJSON(s.join(upload, indexFile), index), writeJSON(s.join(upload, aboutFile), b)); err != nil {
		return err
	}
	defer s.sweep(maxStored)
	return os.Rename(s.join(upload), s.join(b.ID))
}

// sweep brings the builds within a size, and removes the uploads that were given up.
func (s shelf) sweep(limit int64) {
	var total int64
	for rank, entry := range s.entries("") {
		if strings.HasPrefix(entry.Name(), uploadPrefix) {
			if time.Since(entry.ModTime()) > uploadLifetime {
				s.remove(entry.Name())
			}
			continue
		}
		if info, err := os.Stat(s.join(entry.Name(), archiveFile)); err == nil {
			total += info.Size()
		}
		if total > limit || rank >= mostStored {
			s.remove(entry.Name())
		}
	}
}
