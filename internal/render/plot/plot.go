// Package plot draws a series in a terminal, in Braille dots.
package plot

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// A character holds two columns of four dots.
	dotsAcross, dotsDown = 2, 4
	rows                 = 8
	blankBraille         = '\u2800'
)

// dotBits holds each dot's bit in a Braille character, by row and column.
var dotBits = [dotsDown][dotsAcross]rune{{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}}

// Plot is a series with marks on its axis.
type Plot struct {
	// Values are drawn from left to right. NaN leaves a gap.
	Values []float64
	// Marks holds the sign to put on the axis below a value, by its index.
	Marks map[int]rune
	// Label prints a value for the scale.
	Label func(float64) string
	// First and Last name the ends of the axis.
	First, Last string
}

// Draw returns lines of at most width characters, or "" if there is no value.
func (p Plot) Draw(width int) string {
	low, high, ok := scale(p.Values)
	if !ok {
		return ""
	}
	labels := make([]string, rows)
	labels[0], labels[rows-1] = p.Label(high), p.Label(low)
	margin := max(utf8.RuneCountInString(labels[0]), utf8.RuneCountInString(labels[rows-1]))
	columns := max(1, min(width-margin-len(" |"), 2*len(p.Values)))
	across := func(i int) int { return i * (columns*dotsAcross - 1) / max(1, len(p.Values)-1) }

	grid := make([][]rune, rows)
	for i := range grid {
		grid[i] = slices.Repeat([]rune{' '}, columns)
	}
	for i, v := range p.Values {
		if math.IsNaN(v) {
			continue
		}
		x, y := across(i), rows*dotsDown-1
		if high > low {
			y = int(math.Round((high/2 - min(max(v, low), high)/2) / (high/2 - low/2) * float64(y)))
		}
		cell := &grid[y/dotsDown][x/dotsAcross]
		*cell = max(*cell, blankBraille) | dotBits[y%dotsDown][x%dotsAcross]
	}
	axis := slices.Repeat([]rune{'─'}, columns)
	for i := range p.Values {
		if mark, ok := p.Marks[i]; ok {
			axis[across(i)/dotsAcross] = mark
		}
	}

	var b strings.Builder
	for i, row := range grid {
		fmt.Fprintf(&b, "%*s │%s\n", margin, labels[i], strings.TrimRight(string(row), " "))
	}
	fmt.Fprintf(&b, "%*s └%s\n", margin, "", string(axis))
	if room := columns - utf8.RuneCountInString(p.First); room > utf8.RuneCountInString(p.Last) {
		fmt.Fprintf(&b, "%*s  %s%*s\n", margin, "", p.First, room, p.Last)
	}
	return b.String()
}

// scale returns the range to show. Rare spikes are drawn at its edge, so that they do not flatten the rest.
func scale(values []float64) (low, high float64, ok bool) {
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(sorted) == 0 {
		return 0, 0, false
	}
	slices.Sort(sorted)
	last, rare := len(sorted)-1, len(sorted)/50
	reach := sorted[last-rare] - sorted[rare]
	if reach == 0 {
		return sorted[0], sorted[last], true
	}
	return max(sorted[0], sorted[rare]-reach), min(sorted[last], sorted[last-rare]+reach), true
}
