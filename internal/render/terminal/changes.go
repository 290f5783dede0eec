package terminal

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"bisectd/internal/detect"
	"bisectd/internal/measure"
	"bisectd/internal/measure/table"
	"bisectd/internal/plain"
	"bisectd/internal/render/plot"
)

// plotsOfSteady is the most series for which those with no change are plotted too.
const plotsOfSteady = 3

// Changes describes what was detected in a table, with plots that fit a terminal's width.
func Changes(r *detect.Result, width int) string {
	var b strings.Builder
	var steady []string
	for _, s := range r.Series {
		if len(s.Changes) == 0 && len(r.Series) > plotsOfSteady {
			steady = append(steady, s.Name)
			continue
		}
		writeChanges(&b, r.Rows, s, width)
	}
	if len(steady) > 0 {
		const listed = 10
		names := strings.Join(steady[:min(len(steady), listed)], ", ")
		if len(steady) > listed {
			names += fmt.Sprintf(" and %d more", len(steady)-listed)
		}
		fmt.Fprintf(&b, "No change in %s.\n\n", names)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "Note: %s.\n\n", note)
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func writeChanges(b *strings.Builder, rows []detect.Row, s *detect.Series, width int) {
	fmt.Fprintf(b, "%s: %s", s.Name, english.Plural(s.Points, "point", ""))
	if s.Gaps > 0 {
		fmt.Fprintf(b, ", %s", english.Plural(s.Gaps, "gap", ""))
	}
	fmt.Fprintf(b, ", %s is worse\n", s.Worse)
	human := func(value float64) string {
		if s.Unit == table.Failures {
			return fmt.Sprintf("%.0f%% fail", 100*value)
		}
		return measure.Human(value, s.Unit)
	}
	picture := plot.Plot{
		Values: s.Values, Marks: map[int]rune{}, Label: human,
		First: rowName(rows, int(s.Indexes[0])), Last: rowName(rows, int(s.Indexes[len(s.Indexes)-1])),
	}
	for _, c := range s.Changes {
		picture.Marks[c.At] = changeMark(c)
	}
	b.WriteString(picture.Draw(width))
	columns := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, c := range s.Changes {
		fmt.Fprintf(columns, "  %c %s %s\t%s\t%s → %s\t%s\n", changeMark(c), c.Status, c.Direction, changePlace(rows, c), human(c.Before), human(c.After), changeSize(s, c))
	}
	_ = columns.Flush() // A Builder cannot fail.
	if len(s.Changes) == 0 {
		b.WriteString("  no change\n")
	}
	b.WriteString("\n")
}

func changeMark(c detect.Change) rune {
	switch {
	case c.Status == detect.Suspect:
		return '?'
	case c.After > c.Before:
		return '▲'
	}
	return '▼'
}

func rowName(rows []detect.Row, index int) string {
	return cmp.Or(shortIfHash(rows[index].Commit), rows[index].When, fmt.Sprint("row ", index))
}

// changePlace names where a change is: as a range of commits, if the table has them.
func changePlace(rows []detect.Row, c detect.Change) string {
	parts := []string{fmt.Sprint("row ", c.Index), rows[c.Index].When, shortIfHash(c.Commit)}
	if c.Previous != "" && c.Commit != "" && c.Previous != c.Commit {
		parts[2] = shortIfHash(c.Previous) + ".." + parts[2]
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  ")
}

// shortIfHash abbreviates a full hash, and leaves a tag or a version as it is.
func shortIfHash(commit string) string {
	if len(commit) >= 40 {
		return plain.Short(commit)
	}
	return commit
}

func changeSize(s *detect.Series, c detect.Change) string {
	if s.Unit == table.Failures || c.Before == 0 {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*(c.After-c.Before)/math.Abs(c.Before))
}
