package git

import (
	"context"
	"path"
	"slices"
)

// Difference is how two trees differ. Both lists are sorted.
type Difference struct {
	// Files holds those that were changed, added or removed, and Folders those that gained or lost one.
	Files, Folders []string
}

// Difference compares two commits or trees.
func (m *Mirror) Difference(ctx context.Context, a, b string) (d Difference, err error) {
	changes, err := m.differences(ctx, command{}, "diff-tree", "-r", a, b)
	for _, each := range changes {
		if d.Files = append(d.Files, each.path); each.before.mode == "" || each.after.mode == "" {
			d.Folders = append(d.Folders, path.Dir(each.path))
		}
	}
	slices.Sort(d.Files)
	slices.Sort(d.Folders)
	d.Folders = slices.Compact(d.Folders)
	return d, err
}
