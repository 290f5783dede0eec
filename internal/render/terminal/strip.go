package terminal

import (
	"math"
	"slices"
	"strings"

	"bisectd/internal/api"
)

var bars = []rune("▁▂▃▄▅▆▇█")

// strip draws a stage's line in so many cells: bars for the probability of the
// culprit within the range that holds it, and a rule where it is ruled out.
// The second row points at the runs in flight.
func (s Screen) strip(stage api.Stage, cells int) (line, pointers string) {
	first, commits := stage.Span.First+1, stage.Span.Last-stage.Span.First
	if commits < 1 || cells < 1 {
		return "", ""
	}
	perCell := float64(commits) / float64(cells)
	// edge gives the cell, with its fraction, at which a commit begins.
	edge := func(commit int) float64 { return float64(commit-first) / perCell }

	mass := make([]float64, cells)
	for _, gap := range stage.Gaps {
		from, to := edge(gap.First), edge(gap.Last+1)
		for cell := max(0, int(from)); cell < min(cells, int(math.Ceil(to))); cell++ {
			mass[cell] += gap.Probability * (min(to, float64(cell+1)) - max(from, float64(cell))) / (to - from)
		}
	}
	from := min(cells-1, max(0, int(edge(stage.Range.First))))
	to := max(from+1, min(cells, int(math.Ceil(edge(stage.Range.Last+1)))))
	peak := slices.Max(mass[from:to])
	var open strings.Builder
	for _, m := range mass[from:to] {
		height := 0
		if peak > 0 {
			height = int(m / peak * float64(len(bars)-1))
		}
		open.WriteRune(bars[height])
	}

	marks := []rune(strings.Repeat(" ", cells))
	for _, point := range stage.Points {
		if point.InFlight > 0 {
			marks[min(cells-1, max(0, int(edge(point.At)+0.5/perCell)))] = '▲'
		}
	}
	line = s.paint(faint, strings.Repeat("─", from)) + s.paint(yellow, open.String()) + s.paint(faint, strings.Repeat("─", cells-to))
	return line, s.paint(cyan, strings.TrimRight(string(marks), " "))
}
