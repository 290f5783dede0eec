package remote

import (
	"bytes"
	"io"
	"os"
	"testing"
	"time"

	"bisectd/internal/runner/remote/chunked"
)

func TestOnlyAWholeUploadIsStoredAndTheOldestGoFirst(t *testing.T) {
	var archive bytes.Buffer
	index, _ := chunked.Write(&archive, func(w io.Writer) error { _, err := io.WriteString(w, "a build"); return err })
	s := shelf(t.TempDir())
	for run, sent := range [][]byte{archive.Bytes()[:10], make([]byte, archive.Len()), archive.Bytes(), archive.Bytes()} {
		if err := s.receive("attempt", 0, bytes.NewReader(sent)); err != nil {
			t.Fatal(err)
		}
		if err := s.store("attempt", "f", build{Run: int64(run)}, index); (err == nil) != (run >= 2) {
			t.Errorf("upload %d gave %v", run, err)
		}
	}
	builds := s.list("f")
	if len(builds) != 2 {
		t.Fatalf("it holds %+v", builds)
	}
	if err := os.Chtimes(s.join(builds[0].ID), time.Time{}, time.Now().Add(-time.Minute)); err != nil {
		t.Fatal(err)
	}
	s.sweep(index.Size())
	if left := s.list("f"); len(left) != 1 || left[0].ID != builds[1].ID {
		t.Errorf("the sweep left %+v", left)
	}
	if _, err := s.open("../" + builds[1].ID); err == nil {
		t.Error("a path passes for an ID")
	}
}
