package remote

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnAttemptSaysWhetherItKeptAnotherTreesFilesInTheCache(t *testing.T) {
	cache := t.TempDir()
	for i, c := range []struct {
		tree, writes string
		inherited    bool
	}{{"a", "first", false}, {"b", "", true}, {"a", "", false}, {"b", "the second", false}} {
		inherited := watchCache(cache, c.tree)
		if c.writes != "" {
			if err := os.WriteFile(filepath.Join(cache, "app"), []byte(c.writes), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		if inherited() != c.inherited {
			t.Errorf("attempt %d: want %v", i, c.inherited)
		}
	}
}
