package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/job"
)

// creeping says "latency went from 2.5 s to 3.6 s (+43%) in the 90 commits from 3f2a91c to 77ab282".
func creeping(b api.Bisection) string {
	return wentFrom(article(b.Inquiry), b.Metric, b.Creep.Effect) + " " + rangeOf(b.Creep.Range, SuspectNoun(b))
}

// wentFrom says "latency went from 2.5 s to 3.6 s (+43%)".
func wentFrom(subject string, metric *api.Metric, e api.Effect) string {
	change := fmt.Sprintf("%s went from %s to %s", subject, Level(metric, e.Before), Level(metric, e.After))
	if e.Size != nil {
		change += " (" + Size(metric, *e.Size) + ")"
	}
	return change
}

// CreepNote tells of a creep beside the culprits, or what to make of one that has none.
func CreepNote(b api.Bisection) string {
	pace := ""
	if c := b.Creep; c.Size != nil && b.Metric != nil && *c.Size > -1 {
		pace = Size(b.Metric, math.Expm1(math.Log1p(*c.Size)/float64(c.Commits)))
	}
	switch {
	case len(b.Culprits) > 0:
		return fmt.Sprintf("The level also changes gradually: apart from the commits named, %s. No revert takes that away.", creeping(b))
	case pace != "":
		return fmt.Sprintf("That is %s for each commit, on average. Look for something that many commits add to, such as the size of the code or of its data.", pace)
	}
	return "Look for something that many commits add to, such as the size of the code or of its data."
}

// UnplacedNote tells of the further metrics that change at no commit that is named.
func UnplacedNote(b api.Bisection) string {
	const most = 5
	var changes []string
	for _, m := range b.Unplaced[:min(most, len(b.Unplaced))] {
		changes = append(changes, wentFrom(m.Name, &m.Metric, m.Effect))
	}
	if more := len(b.Unplaced) - most; more > 0 {
		changes = append(changes, Count(more, "more metric")+" changed")
	}
	return fmt.Sprintf("Gradually, or at least at no commit that the runs can name, %s.", strings.Join(changes, "; "))
}

// Slope draws a creep's levels along the range in a line of text, between the first and the last of them.
func Slope(b api.Bisection) string {
	if b.Creep == nil {
		return ""
	}
	return slope(b.Metric, b.Creep.Levels)
}

// UnplacedSlope draws those of a further metric, if it has any.
func UnplacedSlope(m api.Unplaced) string {
	var levels []api.CreepLevel
	for _, l := range m.Levels {
		levels = append(levels, api.CreepLevel{At: l.At, Level: l.Level})
	}
	return slope(&m.Metric, levels)
}

// Slopes gives a line for each metric that has a slope. Of several judged metrics, each has its name and its total.
func Slopes(b api.Bisection) (lines []string) {
	add := func(metric *api.Metric, total api.Effect, line string) {
		if line == "" {
			return
		}
		if b.JudgedMetrics > 1 {
			line = metric.Name + " " + line + inAll(b, metric, total)
		}
		lines = append(lines, line)
	}
	if b.Creep != nil {
		add(b.Metric, b.Creep.Effect, Slope(b))
	}
	for _, m := range b.Unplaced {
		add(&m.Metric, m.Effect, UnplacedSlope(m))
	}
	return lines
}

// inAll gives a slope's total after a comma. Its levels hold the steps of the culprits, and the total does not.
func inAll(b api.Bisection, metric *api.Metric, total api.Effect) string {
	switch {
	case total.Size == nil:
		return ""
	case len(b.Culprits) > 0:
		return ", " + Size(metric, *total.Size) + " apart from the commits named"
	}
	return ", " + Size(metric, *total.Size) + " in all"
}

func slope(metric *api.Metric, levels []api.CreepLevel) string {
	const cells = 32
	if len(levels) < 2 {
		return ""
	}
	bars := []rune("▁▂▃▄▅▆▇█")
	byLevel := func(a, b api.CreepLevel) int { return cmp.Compare(a.Level, b.Level) }
	low, high := slices.MinFunc(levels, byLevel).Level, slices.MaxFunc(levels, byLevel).Level
	first, last := levels[0], levels[len(levels)-1]
	if low == high {
		return ""
	}
	var line strings.Builder
	for cell := range cells {
		at := float64(first.At) + float64(cell*(last.At-first.At))/(cells-1)
		next := max(1, slices.IndexFunc(levels, func(l api.CreepLevel) bool { return float64(l.At) >= at }))
		from, to := levels[next-1], levels[next]
		level := from.Level + (to.Level-from.Level)*(at-float64(from.At))/float64(to.At-from.At)
		line.WriteRune(bars[int(math.Round((level-low)/(high-low)*float64(len(bars)-1)))])
	}
	return fmt.Sprintf("%s %s %s", Level(metric, first.Level), line.String(), Level(metric, last.Level))
}

// noisier says, after a space, how the runs of a range that has no step vary more at its end.
func noisier(b api.Bisection) string {
	s := b.Scatter
	if s == nil {
		return ""
	}
	how, newer := "vary more", "bad"
	if s.SecondMode {
		how = "fall in two groups"
	}
	if b.Spec.Find == job.Fix {
		newer = "good"
	}
	return fmt.Sprintf(" But the %s commit's runs of %s %s: their standard deviation went from %s to %s.",
		newer, article(b.Inquiry), how, Level(b.Metric, s.Before), Level(b.Metric, s.After))
}

// CouldMiss says how large a further step the runs leave room for, or nothing if they set no bound.
func CouldMiss(b api.Bisection) string {
	if b.CouldMiss == nil {
		return ""
	}
	return fmt.Sprintf("A further step of up to %s could have gone unseen.", strings.TrimPrefix(Size(b.Metric, roundUp(*b.CouldMiss)), "+"))
}
