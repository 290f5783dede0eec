package remote

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
)

const checkoutTimeout = time.Hour

func isBelowRoot(path string) bool { return filepath.IsLocal(path) && path != "." }

// checkOut downloads the tree, checks its digest and only then unpacks it.
func checkOut(ctx context.Context, l *link, order attempt.Order, place executor.Place) error {
	limit := cmp.Or(order.Timeouts[attempt.Checkout], checkoutTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than %s", limit))
	defer cancel()
	l.announce(ctx, attempt.Checkout)
	path := filepath.Join(place.Scratch, "tree.tar.gz")
	defer os.Remove(path)
	err := l.persist(ctx, l.patience, func() error {
		return l.once(ctx, http.MethodGet, "tree", nil, func(header http.Header, body io.Reader) error {
			return download(body, header.Get(digestHeader), path)
		})
	})
	if err != nil {
		return err
	}
	if err := unpack(path, place.Dir); err != nil {
		return err
	}
	git.Settle(ctx, place.Dir)
	return nil
}

func download(body io.Reader, digest, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return final{err}
	}
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, sum), body)
	err = cmp.Or(err, file.Close())
	if _, disk := errors.AsType[*fs.PathError](err); disk {
		return final{err}
	} else if err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != digest {
		return final{fmt.Errorf("the download has SHA-256 %s, not %q; a proxy may have changed it", got, digest)}
	}
	return nil
}

// unpack gives files the present time, as git does: with their commit's, a
// build that keeps a cache would take an older commit's files for unchanged.
func unpack(path, dir string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	plain, err := gzip.NewReader(bufio.NewReader(file))
	if err != nil {
		return err
	}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := unpackEntry(root, header, archive); err != nil {
			return err
		}
	}
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(header.Name, 0o777)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	}
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
