package git

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Archive writes what Checkout would give as a tar file. Its .git holds only what stamping
// a version takes. It has no times, so that two archives differ only where their trees do.
func (m *Mirror) Archive(ctx context.Context, commit, tree string, w io.Writer) error {
	// git archive would obey export-ignore and export-subst, and skip submodules.
	return m.mirrors.inScratch(func(dir string) error {
		files, err := m.newCheckout(ctx, dir, commit, tree)
		if err != nil {
			return err
		}
		if err := files.create(ctx, checkout.furnishForArchive); err != nil {
			return err
		}
		return writeArchive(ctx, w, dir)
	})
}

func writeArchive(ctx context.Context, w io.Writer, dir string) error {
	archive := tar.NewWriter(w)
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || ctx.Err() != nil || path == dir {
			return errors.Join(err, ctx.Err())
		}
		return addToArchive(archive, path, &tar.Header{Name: path[len(dir)+1:], Mode: 0o755})
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

// addToArchive completes the header with all that git keeps of a file, and no more.
func addToArchive(archive *tar.Writer, path string, header *tar.Header) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	switch {
	case info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
		return archive.WriteHeader(header)
	case info.Mode()&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(path); err != nil {
			return err
		}
		return archive.WriteHeader(header)
	case info.Mode()&0o100 == 0:
		header.Mode = 0o644
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return errors.Join(err, file.Close())
}
