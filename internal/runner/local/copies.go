package local

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
)

// copiesFile holds, for a job and by its path, each copy of a tracked file that its runs have put outside.
const copiesFile = "copies"

// copied is a copy of a tracked file.
type copied struct {
	Blob string `json:"blob"`
	// Below is its path below the place that the job names, and empty if the job names the file itself.
	Below string `json:"below,omitempty"`
	// Commit is the one whose run made it.
	Commit string `json:"commit,omitempty"`
}

// hashInName marks a file that is one commit's own.
var hashInName = regexp.MustCompile(`[0-9a-f]{7}`)

// inspect looks at what the attempt that began at start has left outside its checkout. It fails
// one during which code was written there while another slot ran, since it may have tested the
// other's. The job's attempts take turns from then on.
func (c *checkout) inspect(ctx context.Context, start time.Time, result *attempt.Result) error {
	s, alone := c.sharing, c.sharing.aloneSince(start)
	result.InheritedCache = s.inheritsCache()
	copies := map[string]copied{}
	listed, _ := os.ReadFile(filepath.Join(s.jobFolder(), copiesFile))
	_ = json.Unmarshal(listed, &copies) // Mostly there are none.
	known := maps.Clone(copies)
	if !alone || c.followsAnother {
		for f, below := range c.writtenSince(start) {
			blob := c.blobOf(f.Path)
			tracked := blob != "" && c.launch.Mirror.HasBlob(ctx, blob)
			if !alone && (tracked || f.Executable) {
				return cmp.Or(os.WriteFile(filepath.Join(s.jobFolder(), sharedFile), nil, 0o666),
					fmt.Errorf("two slots ran at once, and both use %s; from now on they take turns", f.Path))
			}
			if delete(copies, f.Path); tracked && c.has(below) {
				copies[f.Path] = copied{blob, below, c.launch.Order.Commit}
			}
		}
	}
	result.StaleCopy = c.staleCopy(ctx, copies)
	if maps.Equal(copies, known) {
		return nil
	}
	listed, _ = json.Marshal(copies) // Text cannot fail.
	return os.WriteFile(filepath.Join(s.jobFolder(), copiesFile), listed, 0o666)
}

// has says that the checkout has a counterpart to a path below a place, so that the job evidently means that file.
func (c *checkout) has(below string) bool { return filestat.Exists(filepath.Join(c.dir(), below)) }

// writtenSince returns the files that changed at the places outside the cache, each with its path below the nearest.
func (c *checkout) writtenSince(start time.Time) map[outside.File]string {
	written := map[outside.File]string{}
	for _, place := range c.places {
		if outside.Within(place, c.sharing.cache.path) {
			continue
		}
		for _, f := range outside.FilesIn(place) {
			if below := strings.TrimPrefix(f.Path, place); f.ChangedAfter(start) && !hashInName.MatchString(below) {
				written[f] = below // The places are sorted.
			}
		}
	}
	return written
}

// staleCopy returns one that is as an earlier run left it, and that this tree has otherwise or has deleted.
func (c *checkout) staleCopy(ctx context.Context, copies map[string]copied) string {
	var own map[string]bool
	for _, path := range slices.Sorted(maps.Keys(copies)) {
		if c.blobOf(path) != copies[path].Blob {
			continue
		}
		if !c.has(copies[path].Below) {
			// One that a later commit adds is left too, but by runs that follow this commit's first.
			if deleted, _ := c.launch.Mirror.IsAncestor(ctx, copies[path].Commit, c.launch.Order.Commit); deleted {
				return path
			}
			continue
		}
		if own == nil {
			own = c.launch.Mirror.Blobs(ctx, c.launch.Order.Tree)
		}
		if len(own) > 0 && !own[copies[path].Blob] {
			return path
		}
	}
	return ""
}

// blobOf is empty for a file that is empty or large.
func (c *checkout) blobOf(path string) string {
	if content, _ := outside.ReadSmall(path); len(content) > 0 {
		return git.BlobID(content, c.launch.Order.Commit)
	}
	return ""
}
