package git

import (
	"bytes"
	"context"
	"slices"
	"strings"
)

// change is what a commit did to one path.
type change struct {
	path          string
	before, after version
}

// version is what a path holds. Its mode is empty where that is nothing.
type version struct {
	mode Mode
	hash string
}

func (v version) String() string { return string(v.mode) + v.hash }

// parseChange reads a line of git's raw format, less its colon.
func parseChange(fields []string, path string) change {
	at := func(i int) version { return version{Mode(strings.TrimLeft(fields[i], "0")), fields[i+2]} }
	return change{path, at(0), at(1)}
}

func (c change) movesSubmodule() bool {
	return c.before.mode == submoduleMode && c.after.mode == submoduleMode
}

func changedPaths(changes []change) []string {
	paths := make([]string, len(changes))
	for i, each := range changes {
		paths[i] = each.path
	}
	return paths
}

// differences runs one of git's diff commands, and returns the changes that it lists.
func (m *Mirror) differences(ctx context.Context, c command, diff string, args ...string) (changes []change, err error) {
	out, err := m.run(ctx, c, append([]string{diff, "-z", "--raw", "--no-renames", "--no-abbrev"}, args...)...)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(records(out), 2) {
		changes = append(changes, parseChange(strings.Fields(pair[0][1:]), pair[1]))
	}
	return changes, nil
}

// changes calls each for every path that differs. A request is a commit, or a
// commit and the parent to compare it with.
func (m *Mirror) changes(ctx context.Context, requests, flags, env []string, each func(commit string, c change)) error {
	var commit string
	var fields []string
	read := func(record []byte) {
		switch {
		case len(fields) > 0:
			each(commit, parseChange(fields, string(record)))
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
