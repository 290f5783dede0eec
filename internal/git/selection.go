package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Selection is some of what the commits from First to Last change.
type Selection struct {
	First, Last string
	// Hunks holds their numbers among those that Mirror.Hunks lists, in order.
	Hunks []int
}

// Patch returns a selection as a patch that git apply takes, and the commit to which it applies.
func (m *Mirror) Patch(ctx context.Context, s Selection) (patch []byte, base string, err error) {
	if err := m.Ensure(ctx, s.Last); err != nil {
		return nil, "", err
	}
	base, tree, err := m.selected(ctx, s)
	if err != nil {
		return nil, "", err
	}
	out, err := m.run(ctx, command{}, slices.Concat(diffTree, []string{"--patch", "--binary", base, tree})...)
	return []byte(out), base, err
}

func (m *Mirror) selectOnly(ctx context.Context, r Recipe, tree *Tree) (err error) {
	if r.Only != nil {
		_, tree.Hash, err = m.selected(ctx, *r.Only)
	}
	return err
}

// selected returns the commit before a selection, and its tree with just those changes.
func (m *Mirror) selected(ctx context.Context, s Selection) (base, tree string, err error) {
	base, files, err := m.diff(ctx, s.First, s.Last, 0)
	if err != nil {
		return "", "", err
	}
	var gone, made []entry
	number := 0
	for _, file := range files {
		var chosen []wordedHunk
		for _, h := range file.hunks {
			if _, found := slices.BinarySearch(s.Hunks, number); found {
				chosen = append(chosen, h)
			}
			number++
		}
		if len(chosen) == 0 {
			continue
		}
		changed, err := m.withHunks(ctx, file, chosen)
		if err != nil {
			return "", "", err
		}
		gone, made = append(gone, entry{name: file.before.name}), append(made, changed)
	}
	tree, err = m.withEntries(ctx, base, append(gone, made...))
	return base, tree, err
}

// withHunks returns what some of its hunks make of a file.
func (m *Mirror) withHunks(ctx context.Context, file fileDiff, chosen []wordedHunk) (entry, error) {
	if len(chosen) == len(file.hunks) {
		return file.after, nil
	}
	changed := file.before
	var lines []wordedHunk
	for _, h := range chosen {
		switch h.Kind {
		case renamedHunk:
			changed.name = file.after.name
		case modeHunk:
			changed.mode = file.after.mode
		case linesHunk:
			lines = append(lines, h)
		default:
			changed.hash = file.after.hash
		}
	}
	if len(lines) == 0 {
		return changed, nil
	}
	var sides [2][][]byte
	for i, side := range []entry{file.before, file.after} {
		content, err := m.read(ctx, plumbing.BlobObject, side.hash)
		if err != nil {
			return entry{}, err
		}
		sides[i] = slices.Collect(bytes.Lines(content))
	}
	var content [][]byte
	kept := 0
	for _, h := range lines {
		// A side without lines gives the number of the line before.
		from, to := h.OldStart-min(h.OldLines, 1), h.NewStart-min(h.NewLines, 1)
		content = append(append(content, sides[0][kept:from]...), sides[1][to:to+h.NewLines]...)
		kept = from + h.OldLines
	}
	var err error
	changed.hash, err = m.write(ctx, formatOf(changed.hash), plumbing.BlobObject, bytes.Join(append(content, sides[0][kept:]...), nil))
	return changed, err
}

// withEntries returns a tree with entries put at their paths, in order. One without a mode removes what is there.
func (m *Mirror) withEntries(ctx context.Context, tree string, entries []entry) (changed string, err error) {
	var list bytes.Buffer
	for _, e := range entries {
		if e.mode == "" {
			e.mode, e.hash = "0", strings.Repeat("0", len(tree))
		}
		fmt.Fprintf(&list, "%s %s\t%s\x00", e.mode, e.hash, e.name)
	}
	err = m.withIndex(ctx, tree, func(c command) error {
		c.stdin = &list
		if _, err := m.run(ctx, c, "update-index", "--add", "--replace", "-z", "--index-info"); err != nil {
			return err
		}
		changed, err = m.run(ctx, c, "write-tree", "--missing-ok")
		return err
	})
	return strings.TrimSpace(changed), err
}

// overrule settles the conflicts of a merge of the trees ours and theirs in favour of theirs. It returns two trees that merge to that.
func (m *Mirror) overrule(ctx context.Context, ours, base, theirs string, conflicts []string) (settled, rest string, err error) {
	var won, unchanged []entry
	for _, path := range conflicts {
		var sides [3]entry
		for i, tree := range []string{ours, base, theirs} {
			if sides[i], err = m.find(ctx, tree, path); err != nil {
				return "", "", err
			}
			if sides[i].name = path; sides[i].mode == folderMode {
				return ours, theirs, nil // It stays a conflict.
			}
		}
		winner := sides[2]
		if sides[0].isFile() && sides[1].isFile() && winner.isFile() {
			if winner.hash, err = m.mergeLines(ctx, sides); err != nil {
				return "", "", err
			}
		}
		won, unchanged = append(won, winner), append(unchanged, sides[1])
	}
	if settled, err = m.withEntries(ctx, ours, won); err != nil {
		return "", "", err
	}
	rest, err = m.withEntries(ctx, theirs, unchanged)
	return settled, rest, err
}

// mergeLines merges our, the base's and their version of a file, with their lines wherever those conflict.
func (m *Mirror) mergeLines(ctx context.Context, sides [3]entry) (hash string, err error) {
	err = m.mirrors.inScratch(func(dir string) error {
		args := []string{"merge-file", "--stdout", "--theirs"}
		for i, side := range sides {
			content, err := m.read(ctx, plumbing.BlobObject, side.hash)
			if err != nil || bytes.IndexByte(content, 0) >= 0 {
				hash = sides[2].hash
				return err
			}
			args = append(args, filepath.Join(dir, fmt.Sprint(i)))
			if err := os.WriteFile(args[len(args)-1], content, 0o600); err != nil {
				return err
			}
		}
		merged, err := m.run(ctx, command{}, args...)
		if err == nil {
			hash, err = m.write(ctx, formatOf(sides[2].hash), plumbing.BlobObject, []byte(merged))
		}
		return err
	})
	return hash, err
}
