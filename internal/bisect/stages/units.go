package stages

import (
	"slices"
)

// Select returns the selection of some hunks, whose numbers are in order.
func (d Diff) Select(of Stretch, hunks []int) Selection {
	s := Selection{Stretch: of}
	for i, number := range hunks {
		if s.Hunks = joinSpan(s.Hunks, number); i == 0 || !d.sameFile(number, hunks[i-1]) {
			s.Files++
		}
	}
	return s
}

func (d Diff) sameFile(a, b int) bool { return d.Hunks[a].FileRank == d.Hunks[b].FileRank }

// allBut returns the numbers of all hunks but some, which are in order.
func (d Diff) allBut(some []int) (others []int) {
	for number := range d.Hunks {
		if _, found := slices.BinarySearch(some, number); !found {
			others = append(others, number)
		}
	}
	return others
}

// units makes one of each file among some hunks, or of each hunk.
func (d Diff) units(hunks []int, noun string) (units []unit) {
	for i, number := range hunks {
		if i == 0 || noun != "file" || !d.sameFile(number, hunks[i-1]) {
			units = append(units, unit{})
		}
		units[len(units)-1].hunks = append(units[len(units)-1].hunks, number)
	}
	return units
}

// lineUp makes neighbours of the units that may need each other. Too many are bunched by their paths.
func (d Diff) lineUp(units []unit, noun string) (line []unit) {
	if len(units) > longestSplit {
		for bunch := range slices.Chunk(units, (len(units)-1)/longestSplit+1) {
			line = append(line, unit{hunks: hunksOf(bunch)})
		}
		return line
	}
	return slices.SortedFunc(slices.Values(units), func(a, b unit) int {
		x, y := d.Hunks[a.hunks[0]], d.Hunks[b.hunks[0]]
		if noun == "file" {
			return x.FileRank - y.FileRank
		}
		return x.Rank - y.Rank
	})
}

// hunksOf returns the hunks of some units, in order.
func hunksOf(lists ...[]unit) (hunks []int) {
	for _, u := range slices.Concat(lists...) {
		hunks = append(hunks, u.hunks...)
	}
	slices.Sort(hunks)
	return hunks
}
