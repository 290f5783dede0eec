package git

import (
	"bytes"
	"context"
	"strings"
)

// change is what a commit did to one path.
type change struct {
	path string
	// before and after each hold a mode and a hash.
	before, after string
}

// changes calls each for every path that differs. A request is a commit, or a
// commit and the parent to compare it with.
func (m *Mirror) changes(ctx context.Context, requests, flags, env []string, each func(commit string, c change)) error {
	var commit string
	var fields []string
	read := func(record []byte) {
		switch {
		case len(fields) > 0:
			each(commit, change{string(record), fields[0] + fields[2], fields[1] + fields[3]})
			fields = nil
		case bytes.HasPrefix(record, []byte(":")):
			fields = strings.Fields(string(record[1:]))
		default:
			commit = string(record)
		}
	}
	args := append([]string{"diff-tree", "--stdin", "-z", "-r", "--raw", "--root", "--no-renames", "--no-abbrev", "--ignore-submodules=none"}, flags...)
	_, err := m.run(ctx, command{stdin: input(requests), each: read, env: env}, args...)
	return err
}
