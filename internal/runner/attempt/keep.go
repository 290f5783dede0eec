package attempt

import (
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// Keeps says that one of the order's Keep globs names a clean path, or a folder above it.
func (o Order) Keeps(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if slices.ContainsFunc(o.Keep, func(glob string) bool { return glob == name || doublestar.MatchUnvalidated(glob, name) }) {
			return true
		}
	}
	return slices.Contains(o.Keep, ".")
}
