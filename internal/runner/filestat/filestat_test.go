package filestat_test

import (
	"os"
	"path/filepath"
	"testing"

	"bisectd/internal/runner/filestat"
)

func TestNoFileIsStampedBeforeNow(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "file")
	for range 200 {
		now := filestat.Now(folder)
		if err := os.WriteFile(path, []byte("x"), 0o600); err != nil {
			t.Fatal(err)
		}
		if times, ok := filestat.Of(path); !ok || times.Written.Before(now) {
			t.Fatalf("a file written after %v has the times %+v", now, times)
		}
	}
	if entries, _ := os.ReadDir(folder); len(entries) != 1 {
		t.Errorf("the folder holds %v, want only the test's file", entries)
	}
}

func TestALinkToNothingExists(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink("nowhere", link); err != nil {
		t.Fatal(err)
	}
	if s, _ := filestat.Of(link); !s.Link || s.Regular || !filestat.Exists(link) || filestat.Exists(link+"2") {
		t.Error("want a link that exists, and nothing beside it")
	}
}
