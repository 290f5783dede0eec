package remote

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bisectd/internal/runner/outside"
)

// founderFile names the tree that found a cache empty. It is named like bisectd's other files there, which are no part of the cache.
const founderFile = slotPrefix + "founder"

// cachedFiles returns what jobs have put into a cache.
func cachedFiles(cache string) []outside.File {
	return outside.FilesIn(slices.DeleteFunc(outside.Children(cache), func(path string) bool { return strings.HasPrefix(filepath.Base(path), slotPrefix) })...)
}

// watchCache returns a test for whether an attempt has left a file in its cache as another tree's made it.
func watchCache(cache, tree string) (inherited func() bool) {
	before, founder := map[outside.File]bool{}, filepath.Join(cache, founderFile)
	for _, f := range cachedFiles(cache) {
		before[f] = true
	}
	if named, _ := os.ReadFile(founder); len(before) == 0 {
		_ = os.WriteFile(founder, []byte(tree), 0o666) // Otherwise this tree is checked too.
	} else if string(named) == tree {
		clear(before)
	}
	return func() bool {
		return len(before) > 0 && slices.ContainsFunc(cachedFiles(cache), func(f outside.File) bool { return before[f] })
	}
}
