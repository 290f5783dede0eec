package git

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bisectd/internal/plain"
)

// MostHunks is the size of the largest diff that is taken apart.
const MostHunks = 50_000

// ErrTooManyHunks says that a diff has more than MostHunks.
var ErrTooManyHunks = fmt.Errorf("it has more than %d hunks", MostHunks)

// Hunk is the smallest change that can be made alone: some adjacent lines, or else what Kind says.
type Hunk struct {
	Path string
	// From is the older path of a file that was renamed.
	From string
	Kind string
	// The lines are counted as in a diff without context.
	OldStart, OldLines, NewStart, NewLines int
	Heading                                string
	// FileRank and Rank order the files and the hunks so that those which may need each other are neighbours.
	FileRank, Rank int
}

// The kinds of hunk. A link that changes, or a path that becomes another kind of thing, is replaced.
const (
	linesHunk     = "lines"
	addedHunk     = "added"
	deletedHunk   = "deleted"
	renamedHunk   = "renamed"
	modeHunk      = "mode"
	binaryHunk    = "binary"
	submoduleHunk = "submodule"
	replacedHunk  = "replaced"
)

// fileDiff is the change of one file. The entries' names are paths.
type fileDiff struct {
	before, after entry
	hunks         []wordedHunk
}

type wordedHunk struct {
	Hunk
	words words
}

// diffTree has every flag that decides what the hunks are, so that they have the same numbers for everybody.
var diffTree = []string{
	"diff-tree", "-r", "--find-renames", "-l7000", "--full-index", "--no-abbrev", "--no-ext-diff", "--no-textconv",
	"--ignore-submodules=none", "--diff-algorithm=myers", "--indent-heuristic",
}

// Hunks lists what the commits from first to last change together, against the first parent of first.
func (m *Mirror) Hunks(ctx context.Context, first, last string) ([]Hunk, error) {
	_, files, err := m.diff(ctx, first, last, mostWords)
	if err != nil {
		return nil, err
	}
	var hunks []Hunk
	var ofHunks []words
	ofFiles := make([]words, len(files))
	for i, file := range files {
		for j, h := range file.hunks {
			h.FileRank, h.Path, h.From = i, text(h.Path), text(h.From)
			if IsDocument(h.Path) {
				h.words = nil // Documents mention everything, and need nothing.
			} else if j == 0 {
				h.words = slices.Concat(h.words, wordsOfPath(h.Path))
			}
			hunks, ofHunks, ofFiles[i] = append(hunks, h.Hunk), append(ofHunks, h.words), append(ofFiles[i], h.words...)
		}
	}
	ranks, fileRanks := rankByWords(ofHunks), rankByWords(ofFiles)
	for i, h := range hunks {
		hunks[i].Rank, hunks[i].FileRank = ranks[i], fileRanks[h.FileRank]
	}
	return hunks, nil
}

// diff returns the first parent of first, and how last differs from it. It collects up to so many words.
func (m *Mirror) diff(ctx context.Context, first, last string, room int) (base string, files []fileDiff, err error) {
	c, err := m.commit(ctx, first)
	if err != nil {
		return "", nil, err
	}
	if base = c.firstParent(); base == "" {
		return "", nil, &ConflictError{Reason: "the parent of " + plain.Short(first) + " is not in the repository"}
	}
	raw, err := m.git(ctx, slices.Concat(diffTree, []string{"-z", "--raw", base, last})...)
	if err != nil {
		return "", nil, err
	}
	if files = parseRaw(records(raw)); len(files) > MostHunks {
		return "", nil, ErrTooManyHunks
	}
	lines, err := m.changedLines(ctx, base, last, room)
	count := 0
	for i, file := range files {
		files[i].hunks = file.hunksOf(lines[file.before.hash+".."+file.after.hash])
		count += len(files[i].hunks)
	}
	if count > MostHunks {
		return "", nil, ErrTooManyHunks
	}
	return base, files, err
}

func parseRaw(fields []string) (files []fileDiff) {
	for len(fields) > 1 {
		status := strings.Fields(fields[0][1:])
		paths := 1
		if status[4][0] == 'R' {
			paths = 2
		}
		files = append(files, fileDiff{
			before: entry{fields[1], Mode(strings.TrimLeft(status[0], "0")), status[2]},
			after:  entry{fields[paths], Mode(strings.TrimLeft(status[1], "0")), status[3]},
		})
		fields = fields[1+paths:]
	}
	return files
}

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@(.*)`)

// changedLines returns the hunks of text, by the two hashes of their file as git joins them.
func (m *Mirror) changedLines(ctx context.Context, base, last string, room int) (map[string][]wordedHunk, error) {
	all := map[string][]wordedHunk{}
	var blobs string
	read := func(record []byte) {
		line, own := string(record), all[blobs]
		if strings.HasPrefix(line, "diff ") {
			blobs = ""
		} else if index, found := strings.CutPrefix(line, "index "); found {
			blobs, _, _ = strings.Cut(index, " ")
			delete(all, blobs) // Two files may change alike.
		} else if len(own) > 0 && strings.IndexAny(line, "+-") == 0 && room > 0 {
			found := wordsOf(line)
			own[len(own)-1].words, room = append(own[len(own)-1].words, found...), room-len(found)
		} else if header := hunkHeader.FindStringSubmatch(line); header != nil {
			number := func(group int) int {
				n, _ := strconv.Atoi(cmp.Or(header[group], "1")) // It is digits.
				return n
			}
			all[blobs] = append(own, wordedHunk{Hunk: Hunk{
				Kind: linesHunk, OldStart: number(1), OldLines: number(2), NewStart: number(3), NewLines: number(4), Heading: text(strings.TrimSpace(header[5])),
			}})
		}
	}
	_, err := m.run(ctx, command{each: read, separator: '\n'}, slices.Concat(diffTree, []string{"--unified=0", "--inter-hunk-context=0", base, last})...)
	return all, err
}

func (e entry) isFile() bool { return e.mode == Regular || e.mode == Executable }

// hunksOf divides the change of a file, given its changed lines.
func (f fileDiff) hunksOf(lines []wordedHunk) (hunks []wordedHunk) {
	whole := func(kind string) {
		h := wordedHunk{Hunk: Hunk{Kind: kind}}
		for _, each := range lines {
			if kind != renamedHunk && kind != modeHunk {
				h.words = append(h.words, each.words...)
			}
		}
		hunks = append(hunks, h)
	}
	renamed, files := f.before.name != f.after.name, f.before.isFile() && f.after.isFile()
	if renamed {
		whole(renamedHunk)
	}
	if files && f.before.mode != f.after.mode {
		whole(modeHunk)
	}
	switch {
	case f.before.mode == "":
		whole(addedHunk)
	case f.after.mode == "":
		whole(deletedHunk)
	case f.before.hash == f.after.hash && (files || f.before.mode == f.after.mode):
	case files && len(lines) > 0:
		hunks = append(hunks, lines...)
	case files:
		whole(binaryHunk)
	case f.before.mode == submoduleMode && f.after.mode == submoduleMode:
		whole(submoduleHunk)
	default:
		whole(replacedHunk)
	}
	for i := range hunks {
		if hunks[i].Path = f.after.name; renamed {
			hunks[i].From = f.before.name
		}
	}
	return hunks
}
