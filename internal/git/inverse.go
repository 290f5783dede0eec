package git

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"strings"
)

const (
	// maxCompared is how many of a line's newest commits are compared by content.
	maxCompared = 5000
	// maxComparedFiles is the size of the largest commit that is compared file by
	// file. A larger one counts as a single edit.
	maxComparedFiles = 200
	// maxGaps is how many commits may lack a file before lines are no longer read.
	maxGaps = 20
)

// A fingerprint is the sum of the hashes of what is added, less those of what
// is removed. So that of a revert is the negative of its original's, however
// the two diffs are aligned, and 0 is no change.
type fingerprint uint64

var fingerprintSeed = maphash.MakeSeed()

func fingerprintOf(path, content string) fingerprint {
	return fingerprint(maphash.Comparable(fingerprintSeed, [2]string{path, content}))
}

// edit is what a commit did to one file, against its first parent.
type edit struct {
	path fingerprint
	// whole finds the inverse if nothing else changed the file in between, and
	// lines, where it was worth reading them, finds the others.
	whole, lines fingerprint
}

func sum(edits []edit) (total edit) {
	for _, e := range edits {
		total.path += e.path
		total.whole += e.whole
	}
	return total
}

// edits returns those of each commit, by hash. It makes do with what a partial
// clone holds, since git would fetch the rest commit by commit.
func (m *Mirror) edits(ctx context.Context, commits []Commit) (map[string][]edit, error) {
	commits = slices.DeleteFunc(slices.Clone(commits), func(c Commit) bool { return len(c.Parents) == 0 })
	edits := make(map[string][]edit, len(commits))
	if len(commits) < 2 {
		return edits, nil
	}
	large := map[string]bool{}
	err := m.changes(ctx, againstFirstParents(commits), nil, offline, func(commit string, c change) {
		all := append(edits[commit], edit{path: fingerprintOf(c.path, ""), whole: fingerprintOf(c.path, c.after.String()) - fingerprintOf(c.path, c.before.String())})
		if len(all) > maxComparedFiles || large[commit] {
			all, large[commit] = []edit{sum(all)}, true
		}
		edits[commit] = all
	})
	if exited(err, statusFatal) {
		return nil, nil
	}
	commits = worthReading(slices.DeleteFunc(commits, func(c Commit) bool { return large[c.Hash] }), edits)
	for gaps := 0; err == nil && len(commits) > 0 && gaps < maxGaps; gaps++ {
		commits, err = m.readLines(ctx, commits, edits)
	}
	return edits, err
}

// worthReading keeps the commits that change the same files as another, or a
// file that one which speaks of reverting changes.
func worthReading(commits []Commit, edits map[string][]edit) []Commit {
	alike, reverted := map[fingerprint]int{}, map[fingerprint]bool{}
	for _, c := range commits {
		alike[sum(edits[c.Hash]).path]++
		if c.speaksOfReverting() {
			for _, e := range edits[c.Hash] {
				reverted[e.path] = true
			}
		}
	}
	return slices.DeleteFunc(commits, func(c Commit) bool {
		return alike[sum(edits[c.Hash]).path] < 2 && !slices.ContainsFunc(edits[c.Hash], func(e edit) bool { return reverted[e.path] })
	})
}

func (c Commit) speaksOfReverting() bool {
	return len(c.Undoes) > 0 || strings.Contains(strings.ToLower(c.Subject), "revert")
}

// readLines fills in the lines of the commits' edits. Git lists the files in
// the same order as before. If a file is missing, it returns the commits that
// are left to read.
func (m *Mirror) readLines(ctx context.Context, commits []Commit, edits map[string][]edit) ([]Commit, error) {
	var waiting []edit
	var commit, header string
	current, inHunk := &edit{}, false
	read := func(record []byte) {
		switch line := string(record); {
		case inHunk && strings.HasPrefix(line, "+"):
			current.lines += fingerprintOf(header, line[1:])
		case inHunk && strings.HasPrefix(line, "-"):
			current.lines -= fingerprintOf(header, line[1:])
		case strings.HasPrefix(line, "@@"):
			inHunk = true
		case strings.HasPrefix(line, "diff "):
			if line != header && len(waiting) > 0 { // A file that became a link comes twice.
				current, waiting = &waiting[0], waiting[1:]
			}
			header, inHunk = line, false
		case fullHash.MatchString(line):
			commit, waiting, header = line, edits[line], ""
		}
	}
	_, err := m.run(ctx, command{stdin: input(againstFirstParents(commits)), each: read, separator: '\n', env: offline},
		"diff-tree", "--stdin", "-r", "--unified=0", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
	if exited(err, statusFatal) {
		return commits[1+max(0, slices.IndexFunc(commits, func(c Commit) bool { return c.Hash == commit })):], nil
	}
	return nil, err
}

func againstFirstParents(commits []Commit) []string {
	requests := make([]string, len(commits))
	for i, c := range commits {
		requests[i] = c.Hash + " " + c.firstParent()
	}
	return requests
}

// placedEdit is an edit of the commit at a position of a line.
type placedEdit struct {
	edit
	at int
	// inverse is the earlier edit that this one undid.
	inverse *placedEdit
}

// revertsByContent pairs each commit with the one that undid the last of its
// edits; people also revert in steps. A commit undoes edits only if that is all
// it does, or if it speaks of reverting. Otherwise a rename would count as the
// revert of whatever added the file.
func revertsByContent(line []Commit, edits map[string][]edit) []Revert {
	var pairs []Revert
	latest := map[fingerprint]*placedEdit{}
	standing := map[int]int{}
	for by, c := range line {
		own := make([]*placedEdit, len(edits[c.Hash]))
		for i, e := range edits[c.Hash] {
			own[i] = &placedEdit{e, by, cmp.Or(latest[-e.whole], latest[-e.lines])}
		}
		if len(own) == 0 {
			continue
		}
		undoes := c.speaksOfReverting() || !slices.ContainsFunc(own, func(e *placedEdit) bool { return e.inverse == nil })
		for _, e := range own {
			if !undoes {
				e.inverse = nil
			}
			if of := e.inverse; of != nil {
				delete(latest, of.whole)
				delete(latest, of.lines)
				if standing[of.at]--; standing[of.at] == 0 {
					pairs = append(pairs, Revert{Of: of.at, By: by})
				}
				if of.inverse != nil { // A step of a revert was taken back.
					standing[of.inverse.at]++
				}
			}
			latest[e.whole], latest[e.lines] = e, e
			delete(latest, 0)
		}
		standing[by] = len(own)
	}
	return pairs
}
