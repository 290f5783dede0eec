package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"bisectd/internal/runner/remote/chunked"
)

const (
	// downloadsFolder holds, in a cache, the last archive of each kind. It is named like the files of the slots, which are no part of the cache.
	downloadsFolder = slotPrefix + "downloads"
	// largestKept is the size past which an archive is not kept for the next attempt.
	largestKept = 4 << 30
)

// downloader fetches an attempt's archives.
type downloader struct {
	*link
	scratch string
	// kept is empty where no folder outlasts the attempt.
	kept string
}

// fetch downloads the archive of a kind, such as "tree", checks it, and only then hands it to use.
// Where the last one of that kind was kept, it downloads only the chunks which that lacks.
func (d downloader) fetch(ctx context.Context, kind, query string, use func(io.Reader) error) error {
	if d.kept != "" && os.MkdirAll(d.kept, 0o777) == nil {
		err := d.fetchChanges(ctx, kind, query, use)
		if !errors.Is(err, errNotKept) {
			return err
		}
		d.note("downloading the whole %s: %v", kind, err)
	}
	file, err := os.CreateTemp(d.scratch, kind)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	var size int64
	err = d.persist(ctx, d.patience, func() error {
		return d.once(ctx, http.MethodGet, kind+query, nil, func(header http.Header, body io.Reader) (err error) {
			sum := sha256.New()
			size, err = io.Copy(io.MultiWriter(io.NewOffsetWriter(file, 0), sum), body)
			if got, want := hex.EncodeToString(sum.Sum(nil)), header.Get(digestHeader); err == nil && got != want {
				return final{fmt.Errorf("the download has SHA-256 %s, not %q; a proxy may have changed it", got, want)}
			}
			return finalIfOnDisk(err)
		})
	})
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(file, 0, size))
}

func finalIfOnDisk(err error) error {
	if _, disk := errors.AsType[*fs.PathError](err); disk || errors.Is(err, chunked.ErrDamaged) {
		return final{err}
	}
	return err
}

// errNotKept marks a failure that a plain download may not have.
var errNotKept = errors.New("it cannot be put together in $BISECTD_CACHE")

func (d downloader) fetchChanges(ctx context.Context, kind, query string, use func(io.Reader) error) error {
	var index chunked.Index
	err := d.persist(ctx, d.patience, func() error { return d.once(ctx, http.MethodGet, kind+"/index"+query, nil, decodeInto(&index)) })
	if err != nil {
		return err
	}
	if index.Size() > largestKept {
		return fmt.Errorf("%w, being larger than %d GiB", errNotKept, largestKept>>30)
	}
	// What a killed attempt left is written over. Where files cannot be locked, another's is only unlinked.
	path := filepath.Join(d.kept, kind)
	_ = os.Remove(path + ".new")
	file, err := os.OpenFile(path+".new", os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("%w: %w", errNotKept, err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	var atHand map[string]*io.SectionReader
	if last, err := os.Open(path); err == nil {
		defer last.Close()
		var lastIndex chunked.Index
		_ = readJSON(path+".json", &lastIndex) // Each chunk is checked as it is used.
		atHand = lastIndex.Sections(last)
	}
	err = index.Assemble(file, atHand, func(ids []string, read func(io.Reader) error) error {
		body, _ := json.Marshal(ids) // Text cannot fail.
		return d.persist(ctx, d.patience, func() error {
			return d.exchange(ctx, http.MethodPost, kind+"/chunks"+query, body, func(_ http.Header, chunks io.Reader) error { return finalIfOnDisk(read(chunks)) })
		})
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return fmt.Errorf("%w: %w", errNotKept, err)
	}
	if os.Rename(file.Name(), path) == nil {
		_ = writeJSON(path+".json", index) // Otherwise the next attempt downloads all.
	}
	return use(io.NewSectionReader(file, 0, index.Size()))
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}
