package chunked_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"bisectd/internal/runner/remote/chunked"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// smallFiles is a tar file that is mostly padding, with a longer file at one place.
func smallFiles(t *testing.T, longer int) (plain, compressed []byte, index chunked.Index) {
	var whole, out bytes.Buffer
	index, err := chunked.Write(&out, func(w io.Writer) error {
		archive := tar.NewWriter(io.MultiWriter(w, &whole))
		for i := range 3000 {
			content := bytes.Repeat(fmt.Appendln(nil, "file", i), map[bool]int{true: 200, false: 2}[i == longer])
			check(t, archive.WriteHeader(&tar.Header{Name: fmt.Sprint(i), Size: int64(len(content))}))
			_, err := archive.Write(content)
			check(t, err)
		}
		return archive.Close()
	})
	check(t, err)
	return whole.Bytes(), out.Bytes(), index
}

func TestOnlyChangedAndDamagedChunksAreFetched(t *testing.T) {
	_, old, oldIndex := smallFiles(t, -1)
	plain, compressed, index := smallFiles(t, 100)
	old[len(old)-10] ^= 1
	file, err := os.Create(filepath.Join(t.TempDir(), "assembled"))
	check(t, err)
	defer file.Close()
	var fetched []string
	check(t, index.Assemble(file, oldIndex.Sections(bytes.NewReader(old)), func(ids []string, read func(io.Reader) error) error {
		var chunks []io.Reader
		for _, id := range ids {
			fetched, chunks = append(fetched, id), append(chunks, index.Sections(bytes.NewReader(compressed))[id])
		}
		return read(io.MultiReader(chunks...))
	}))
	if len(fetched) < 2 || len(fetched) > 3 || len(index.Chunks) < 10 {
		t.Errorf("fetched %d of %d chunks", len(fetched), len(index.Chunks))
	}
	unzipped, err := gzip.NewReader(file)
	check(t, err)
	if got, err := io.ReadAll(unzipped); err != nil || !slices.Equal(got, plain) {
		t.Errorf("it holds %d other bytes: %v", len(got), err)
	}
	err = index.Assemble(file, nil, func(_ []string, read func(io.Reader) error) error { return read(bytes.NewReader(old)) })
	if !errors.Is(err, chunked.ErrDamaged) {
		t.Errorf("other chunks gave %v", err)
	}
}
