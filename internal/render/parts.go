package render

import (
	"fmt"
	"regexp"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/plain"
)

// The most that is listed of a culprit's parts.
const (
	mostParts = 12
	mostHunks = 4
)

// Split says how much of a culprit shows its change, or nothing if it was not split.
func Split(c api.Culprit) string {
	if c.Split == nil {
		return ""
	}
	hunks := 0
	for _, part := range c.Parts {
		hunks += len(part.Hunks)
	}
	text := fmt.Sprintf("%d of %s", len(c.Parts), Count(c.Split.Files, "file"))
	if c.Split.Hunks > c.Split.Files {
		text += fmt.Sprintf(", and %d of %s", hunks, Count(c.Split.Hunks, "hunk"))
	}
	if !c.Split.Finished {
		text += ", so far"
	}
	return text
}

// Parts gives each of a culprit's first few parts a line.
func Parts(c api.Culprit) (lines []string) {
	for _, part := range c.Parts[:min(len(c.Parts), mostParts)] {
		var hunks []string
		shown := part.Hunks[:min(len(part.Hunks), mostHunks)]
		for i, hunk := range shown {
			if i+1 < len(shown) && shown[i+1].Heading == hunk.Heading {
				hunk.Heading = "" // It is given once, after the last that has it.
			}
			hunks = append(hunks, describeHunk(part, hunk))
		}
		if more := len(part.Hunks) - len(hunks); more > 0 {
			hunks = append(hunks, fmt.Sprintf("%d more", more))
		}
		lines = append(lines, plain.Line(part.Path+": "+strings.Join(hunks, ", ")))
	}
	if more := len(c.Parts) - len(lines); more > 0 {
		lines = append(lines, "and "+Count(more, "more file"))
	}
	return lines
}

// functionName finds it in the line that git gives as a hunk's heading.
var functionName = regexp.MustCompile(`^(?:func (?:\(.*?\) )?)?.*?(\w+) ?\(.`)

// describeHunk counts lines as the culprit has them.
func describeHunk(part api.Part, h api.Hunk) (text string) {
	switch {
	case h.Kind == "renamed":
		return "renamed from " + part.RenamedFrom
	case h.Kind == "mode", h.Kind == "binary", h.Kind == "submodule":
		return h.Kind + " changed"
	case h.Kind != "lines":
		return h.Kind
	case h.NewLines == 0:
		text = fmt.Sprintf("%s removed before line %d", Count(h.OldLines, "line"), h.NewStart+1)
	case h.NewLines == 1:
		text = fmt.Sprint("line ", h.NewStart)
	default:
		text = fmt.Sprintf("lines %d to %d", h.NewStart, h.NewStart+h.NewLines-1)
	}
	if name := functionName.FindStringSubmatch(h.Heading); name != nil {
		text += " (below " + name[1] + ")"
	}
	return text
}

// Splittable says that a culprit of a bisection could be split, and has not been.
func Splittable(b api.Bisection, c api.Culprit) bool {
	return !b.Spec.Split && !b.Spec.PlainOnly() && c.Setting == nil && c.RevertedBy == nil
}

func firstOf(paths []string) string {
	if len(paths) > 2 {
		return fmt.Sprintf("%s and %d more", plain.Line(paths[0]), len(paths)-1)
	}
	return plain.Line(strings.Join(paths, " and "))
}

// withOnly says how much of its commit a run had.
func withOnly(hunks, files int) string {
	if hunks == 0 {
		return "with none of its changes"
	}
	return fmt.Sprintf("with %d of its hunks, in %s", hunks, Count(files, "file"))
}
