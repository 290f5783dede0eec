package detect

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"bisectd/internal/measure"
	"bisectd/internal/measure/table"
	"bisectd/internal/plain"
	"bisectd/internal/render/plot"
)

// plotsOfSteady is the most series for which those with no change are plotted too.
const plotsOfSteady = 3

// Text describes the result for people, with plots that fit a terminal's width.
func (r *Result) Text(width int) string {
	var b strings.Builder
	var steady []string
	for _, s := range r.Series {
		if len(s.Changes) == 0 && len(r.Series) > plotsOfSteady {
			steady = append(steady, s.Name)
			continue
		}
		r.writeSeries(&b, s, width)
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

func (r *Result) writeSeries(b *strings.Builder, s *Series, width int) {
	fmt.Fprintf(b, "%s: %s", s.Name, english.Plural(s.Points, "point", ""))
	if s.Gaps > 0 {
		fmt.Fprintf(b, ", %s", english.Plural(s.Gaps, "gap", ""))
	}
	fmt.Fprintf(b, ", %s is worse\n", s.Worse)
	picture := plot.Plot{
		Values: s.values, Marks: map[int]rune{}, Label: s.human,
		First: r.rowName(int(s.indexes[0])), Last: r.rowName(int(s.indexes[len(s.indexes)-1])),
	}
	for _, c := range s.Changes {
		picture.Marks[c.at] = c.mark()
	}
	b.WriteString(picture.Draw(width))
	columns := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, c := range s.Changes {
		fmt.Fprintf(columns, "  %c %s %s\t%s\t%s → %s\t%s\n", c.mark(), c.Status, c.Direction, r.place(c), s.human(c.Before), s.human(c.After), s.size(c))
	}
	_ = columns.Flush() // A Builder cannot fail.
	if len(s.Changes) == 0 {
		b.WriteString("  no change\n")
	}
	b.WriteString("\n")
}

func (c Change) mark() rune {
	switch {
	case c.Status == Suspect:
		return '?'
	case c.After > c.Before:
		return '▲'
	}
	return '▼'
}

func (r *Result) rowName(index int) string {
	return cmp.Or(short(r.rows[index].commit), r.rows[index].when, fmt.Sprint("row ", index))
}

// place names where a change is: as a range of commits, if the table has them.
func (r *Result) place(c Change) string {
	parts := []string{fmt.Sprint("row ", c.Index), r.rows[c.Index].when, short(c.Commit)}
	if c.Previous != "" && c.Commit != "" && c.Previous != c.Commit {
		parts[2] = short(c.Previous) + ".." + parts[2]
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  ")
}

// short abbreviates a full hash, and leaves a tag or a version as it is.
func short(commit string) string {
	if len(commit) >= 40 {
		return plain.Short(commit)
	}
	return commit
}

func (s *Series) human(value float64) string {
	if s.Unit == table.Failures {
		return fmt.Sprintf("%.0f%% fail", 100*value)
	}
	return measure.Human(value, s.Unit)
}

func (s *Series) size(c Change) string {
	if s.Unit == table.Failures || c.Before == 0 {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*(c.After-c.Before)/math.Abs(c.Before))
}
