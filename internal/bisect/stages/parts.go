package stages

import "bisectd/internal/bisect"

// Stretch is one commit, or several that follow each other.
type Stretch struct {
	First string `json:"first"`
	Last  string `json:"last"`
}

// Key is that of the stretch in History.Diffs.
func (s Stretch) Key() string { return s.First + ".." + s.Last }

// Diff is what a stretch of commits changes.
type Diff struct {
	// Hunks are in git's order, which numbers them from 0.
	Hunks []Hunk `json:"hunks,omitempty"`
	// Obstacle says why they cannot be listed.
	Obstacle string `json:"obstacle,omitempty"`
}

// Hunk is the smallest change that can be made alone: some adjacent lines, or else what Kind says.
type Hunk struct {
	Path string `json:"path"`
	// From is the older path of a file that was renamed.
	From     string `json:"from,omitempty"`
	Kind     string `json:"kind"`
	OldStart int    `json:"old_start,omitempty"`
	OldLines int    `json:"old_lines,omitempty"`
	NewStart int    `json:"new_start,omitempty"`
	NewLines int    `json:"new_lines,omitempty"`
	Heading  string `json:"heading,omitempty"`
	// FileRank and Rank order the files and the hunks so that those which may need each other are neighbours.
	FileRank int `json:"file_rank,omitempty"`
	Rank     int `json:"rank,omitempty"`
}

// Selection is some of the hunks of a diff.
type Selection struct {
	Stretch
	Hunks []bisect.Span `json:"hunks,omitempty" doc:"Their numbers in the diff without context, from 0"`
	Files int           `json:"files,omitempty" doc:"How many files they lie in"`
}

// Count is the number of its hunks.
func (s Selection) Count() (count int) {
	for _, span := range s.Hunks {
		count += span.Last - span.First + 1
	}
	return count
}

// Split is the parts of a culprit that show its change on its parent.
type Split struct {
	Selection Selection `json:"selection"`
	Parts     []Part    `json:"parts"`
	// Files and Hunks count all that the culprit has.
	Files int `json:"files"`
	Hunks int `json:"hunks"`
	// Finished says that no run could make them fewer.
	Finished bool `json:"finished,omitempty"`
}

// Part is a file with those of its hunks that are needed.
type Part struct {
	Hunks []Hunk `json:"hunks"`
	// Whole says that the file has no others.
	Whole bool `json:"whole,omitempty"`
}

// Undoing is what git says of a candidate's reverts.
type Undoing struct {
	// Conflict says why they cannot be made.
	Conflict string `json:"conflict,omitempty"`
	// Spared is what they must leave in place so as not to conflict: only documents, whose paths Documents holds.
	Spared    []Selection `json:"spared,omitempty"`
	Documents []string    `json:"documents,omitempty"`
}
