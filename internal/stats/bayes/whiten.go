package bayes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A whitened line has had a drift taken out by a Kalman filter. The filter is
// linear, so it is applied alike to the values and to each column of a
// regression: column s is 1 for the runs at site s or later, and column 0 is
// the constant. What is left has independent noise.
type whitened struct {
	// The inner products of each column with itself, the constant and the values.
	self, constant, values []float64
	// crossed, if it was asked for, holds those of each with the earlier ones.
	crossed [][]float64
	// squares is that of the values with themselves.
	squares        float64
	logDeterminant float64
	// runs counts those that it holds.
	runs float64
	// nextColumns and nextValue are the offset that each foretells for the next run.
	nextColumns             []float64
	nextValue, nextVariance float64
	// luck, if any, is the variance of each build's offset that was taken out of the plain line too.
	luck  float64
	plain *whitened
}

func (d *drift) whiten(line *Line, origin float64, crossed bool) *whitened {
	sites, groups := line.sites(), 1
	if d.byMember {
		groups = line.members()
	}
	sums, room := table(3, sites), make([]float64, sites)
	w := &whitened{self: sums[0], constant: sums[1], values: sums[2], runs: float64(line.fittedRuns())}
	columns, value, variance := table(groups, sites), make([]float64, groups), slices.Repeat([]float64{d.initial}, groups)
	if crossed {
		w.crossed = table(sites, sites)
	}
	for i, r := range line.Runs {
		g := r.Member % groups
		if i == d.shiftAt {
			variance[g] += d.shift
		}
		precision := 0.0
		if !r.stray {
			precision = 1 / (1 + variance[g])
			w.logDeterminant -= math.Log(precision)
		}
		gain := variance[g] * precision
		surprise, constant := r.Value-origin-value[g], 1-columns[g][0]
		if crossed {
			w.cross(columns[g], r.Site, precision, room)
		}
		// Local slices of one length spare the loop its bounds checks.
		keep, row := d.keep, columns[g]
		self, withConstant, withValues := w.self[:len(row)], w.constant[:len(row)], w.values[:len(row)]
		for s, expected := range row {
			column := -expected
			if s <= r.Site {
				column++
			}
			weighted := column * precision
			self[s] += weighted * column
			withConstant[s] += weighted * constant
			withValues[s] += weighted * surprise
			row[s] = keep * (expected + gain*column)
		}
		w.squares += precision * surprise * surprise
		value[g] = d.keep * (value[g] + gain*surprise)
		variance[g] = d.keep*d.keep*variance[g]*(1-gain) + d.fresh
	}
	next := line.nextMember() % groups
	w.nextColumns, w.nextValue, w.nextVariance = columns[next], value[next], variance[next]
	return w
}

// cross adds one run's part to the columns' products, given what each foretold of it. It overwrites room.
func (w *whitened) cross(expected []float64, site int, precision float64, room []float64) {
	columns := floats.ScaleTo(room, -1, expected)
	floats.AddConst(1, columns[:site+1])
	for s, column := range columns {
		floats.AddScaled(w.crossed[s][:s], precision*column, columns[:s])
	}
}
