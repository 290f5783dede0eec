package git

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
)

// ChangedFile is a file with the lines that it gained and lost, which are 0 for one that is no text.
type ChangedFile struct {
	Path           string
	Added, Removed int
}

// ChangedFiles lists what a stretch of commits changes, both ends included, the largest change first.
func (m *Mirror) ChangedFiles(ctx context.Context, first, last string) (files []ChangedFile, err error) {
	out, err := m.run(ctx, command{}, "diff-tree", "-r", "-z", "--numstat", "--no-renames", "--no-textconv", "--ignore-submodules=none", first+"^", last)
	for _, record := range records(out) {
		if fields := strings.SplitN(record, "\t", 3); len(fields) == 3 {
			added, _ := strconv.Atoi(fields[0])
			removed, _ := strconv.Atoi(fields[1])
			files = append(files, ChangedFile{fields[2], added, removed})
		}
	}
	slices.SortStableFunc(files, func(a, b ChangedFile) int { return cmp.Compare(b.Added+b.Removed, a.Added+a.Removed) })
	return files, err
}
