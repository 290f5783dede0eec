package remote

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"bisectd/internal/runner/attempt"
)

const checkoutTimeout = time.Hour

func isBelowRoot(path string) bool { return filepath.IsLocal(path) && path != "." }

// checkOut downloads the tree. Its files get the present time, as git gives them: with
// their commit's, a build that keeps a cache would take an older commit's files for unchanged.
func checkOut(ctx context.Context, d downloader, order attempt.Order, dir string) error {
	ctx, cancel := withinCheckoutTime(ctx, order)
	defer cancel()
	d.announce(ctx, attempt.Checkout)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return d.fetch(ctx, "tree", "", func(archive io.Reader) error {
		return eachEntry(archive, func(header *tar.Header, content io.Reader) error { return unpackEntry(root, header, content) })
	})
}

func withinCheckoutTime(ctx context.Context, order attempt.Order) (context.Context, context.CancelFunc) {
	limit := cmp.Or(order.Timeouts[attempt.Checkout], checkoutTimeout)
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than %s", limit))
}

// eachEntry reads a tar.gz.
func eachEntry(compressed io.Reader, visit func(*tar.Header, io.Reader) error) error {
	plain, err := gzip.NewReader(bufio.NewReaderSize(compressed, 64<<10))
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
		if !isBelowRoot(header.Name) {
			return fmt.Errorf("the archive names %.200q, which is not inside the checkout", header.Name)
		}
		if err := visit(header, archive); err != nil {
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
