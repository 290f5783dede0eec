package render

import (
	"cmp"
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/record"
)

// mostExplaining is how many files, metrics or functions are shown beside a culprit.
const mostExplaining = 5

// firstFew gives a line for each of the first items, and one that counts the rest of all.
func firstFew[T any](items []T, all int, noun string, say func(T) string) (lines []string) {
	for _, item := range items[:min(len(items), mostExplaining)] {
		lines = append(lines, plain.Line(say(item)))
	}
	if more := all - len(lines); more > 0 {
		lines = append(lines, "and "+Count(more, "more "+noun))
	}
	return lines
}

// ChangedFiles lists those of a culprit that has not been split.
func ChangedFiles(c api.Culprit) []string {
	if c.Split != nil {
		return nil
	}
	return firstFew(c.Files, c.FileCount, "file", func(f record.ChangedFile) string {
		if f.Added+f.Removed == 0 {
			return f.Path
		}
		return fmt.Sprintf("%s +%d −%d", f.Path, f.Added, f.Removed)
	})
}

// AlsoMoved lists the metrics that are not judged, and moved at a culprit.
func AlsoMoved(c api.Culprit) []string {
	return firstFew(c.AlsoMoved, len(c.AlsoMoved), "metric", func(m api.Moved) string {
		effect := api.Effect{Before: m.Before, After: m.After}
		if m.Before != 0 {
			effect.Size = new(m.After/m.Before - 1)
		}
		return Change(&m.Metric, effect)
	})
}

// ProfileTotal says "cpu in cpu.pprof: 1 s good, 3.5 s bad".
func ProfileTotal(p record.ProfileDiff) string {
	return plain.Line(fmt.Sprintf("%s in %s: %s good, %s bad", p.Kind, cmp.Or(p.Path, "the output"), measure.Human(p.Good, p.Unit), measure.Human(p.Bad, p.Unit)))
}

// Grown lists the functions that grew most in a profile.
func Grown(p record.ProfileDiff) []string {
	if len(p.Grown) == 0 {
		return []string{"no function grew by more than the sampling varies"}
	}
	lines := firstFew(p.Grown, min(len(p.Grown), mostExplaining), "", func(g record.Growth) string {
		text := fmt.Sprintf("%s %s → %s", g.Function, measure.Human(g.Good, p.Unit), measure.Human(g.Bad, p.Unit))
		if len(g.Callers) > 0 {
			text += ", called from " + strings.Join(g.Callers, " ← ")
		}
		return text
	})
	if p.Unsure {
		lines = append(lines, "chance may explain that; a longer profile would tell")
	}
	return lines
}

// KeptBy names the artifacts of a culprit's good or bad run, and returns that run if it has any.
func KeptBy(c api.Culprit, side string) (names string, run int64) {
	var paths []string
	for _, a := range c.Artifacts {
		if a.Side == side {
			paths, run = append(paths, a.Path), a.Run
		}
	}
	return firstOf(paths), run
}
