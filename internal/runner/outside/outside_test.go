package outside

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFilesInListsTheTopmostFirstAndNoBookkeeping(t *testing.T) {
	dir := t.TempDir()
	for name := range strings.FieldsSeq(`lib/deep/b lib/a app run.log package-lock.json yarn.lock README .git/HEAD go.sum logic README.md
		cache/0a/x cache/1b/x cache/2c/x cache/3d/x cache/kept`) {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.WriteFile(path, nil, 0o666) != nil {
			t.Fatal("cannot write", path)
		}
	}
	link := filepath.Join(dir, "link")
	if err := os.Symlink("lib", link); err != nil {
		t.Fatal(err)
	}
	for place, want := range map[string]string{dir: "README.md app link logic cache/kept lib/a lib/deep/b", link: "link link/a link/deep/b"} {
		var names []string
		for _, f := range FilesIn(place) {
			names = append(names, strings.TrimPrefix(f.Path, dir+"/"))
		}
		if !slices.Equal(names, strings.Fields(want)) {
			t.Errorf("%s holds %q, want %s", place, names, want)
		}
	}
}

// BenchmarkFilesIn walks the folder that most Makefiles name.
func BenchmarkFilesIn(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(len(FilesIn("/usr/local"))), "files")
	}
}
