package git

import (
	"context"
	"path"
	"slices"
	"strings"
)

// Difference is how two trees differ. Both lists are sorted.
type Difference struct {
	// Files holds those that were changed, added or removed, and Folders those that gained or lost one.
	Files, Folders []string
}

// Difference compares two commits or trees.
func (m *Mirror) Difference(ctx context.Context, a, b string) (d Difference, err error) {
	out, err := m.run(ctx, command{}, "diff-tree", "-r", "-z", "--no-renames", "--name-status", a, b)
	for pair := range slices.Chunk(strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), 2) {
		status, name := pair[0], pair[len(pair)-1]
		if d.Files = append(d.Files, name); status != "M" {
			d.Folders = append(d.Folders, path.Dir(name))
		}
	}
	slices.Sort(d.Files)
	slices.Sort(d.Folders)
	d.Folders = slices.Compact(d.Folders)
	return d, err
}
