package api

import (
	"fmt"

	"bisectd/internal/bisect/stages"
)

// Part is a file of a culprit, with those of its hunks that are needed.
type Part struct {
	Path        string `json:"path"`
	RenamedFrom string `json:"renamed_from,omitempty"`
	Whole       bool   `json:"whole" doc:"The culprit changes nothing else in it"`
	Hunks       []Hunk `json:"hunks"`
}

// Hunk is the smallest change that can be made alone. Its lines are counted as git diff -U0 does.
type Hunk struct {
	Kind     string `json:"kind" enum:"lines,added,deleted,renamed,mode,binary,submodule,replaced" doc:"Only lines has the other keys"`
	OldStart int    `json:"old_start"`
	OldLines int    `json:"old_lines"`
	NewStart int    `json:"new_start"`
	NewLines int    `json:"new_lines"`
	Heading  string `json:"heading,omitempty" doc:"The line that git shows beside it, such as a function's first"`
}

// Split says how far a culprit was taken apart.
type Split struct {
	Files    int  `json:"files" doc:"How many the culprit changes in all"`
	Hunks    int  `json:"hunks"`
	Finished bool `json:"finished" doc:"If false, fewer parts may do; a note says why the search ended"`
}

// PartsOf puts a split, which may be nil, in its wire form.
func PartsOf(s *stages.Split) (parts []Part, split *Split) {
	if s == nil {
		return nil, nil
	}
	for _, p := range s.Parts {
		part := Part{Path: p.Hunks[0].Path, RenamedFrom: p.Hunks[0].From, Whole: p.Whole}
		for _, h := range p.Hunks {
			part.Hunks = append(part.Hunks, Hunk{h.Kind, h.OldStart, h.OldLines, h.NewStart, h.NewLines, h.Heading})
		}
		parts = append(parts, part)
	}
	return parts, &Split{Files: s.Files, Hunks: s.Hunks, Finished: s.Finished}
}

// PartsPatch names the patch that holds the parts of a bisection's culprits.
func PartsPatch(id int64) string { return fmt.Sprintf("bisection-%d.patch", id) }
