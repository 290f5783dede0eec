package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/measure"
	"bisectd/internal/stats/panel"
)

// A table is a suite's runs as numbers: a column for each metric, and a row for
// each run that has a judged value or timed out.
type table struct {
	*panel.Design
	// commits holds the commit of each site, and rows the index of each row's run.
	commits, rows  []int
	judged, others []*column
}

// A column is one metric, on a scale that is higher when worse and on which a
// step of the same factor is the same distance everywhere.
type column struct {
	SuiteMetric
	// values are as they were reported, and positions on the scale. NaN is absent.
	values, positions []float64
	// unit is a typical magnitude. sign is that of all values, or 0 if they hold
	// zeros or both signs, which have no logarithm.
	unit, sign float64
	// shared is the part of each position that the other metrics foretell, or nil.
	shared []float64
	// raw screens the positions, and quiet, if any is shared, what is left of them.
	raw, quiet *panel.Series
}

// newTable takes the runs at the commits that count.
func newTable(metrics []SuiteMetric, runs []Run, counts func(at int) bool) *table {
	t, judged := &table{}, Judged(metrics)
	for i, r := range runs {
		reports := func(m SuiteMetric) bool { return isNumber(m.valueIn(r.Sample)) }
		if !r.Skip && counts(r.At) && (r.TimedOut || slices.ContainsFunc(judged, reports)) {
			t.rows, t.commits = append(t.rows, i), append(t.commits, r.At)
		}
	}
	slices.Sort(t.commits)
	t.commits = slices.Compact(t.commits)

	type machine struct {
		member string
		reused bool
	}
	groups, design := map[machine]int{}, make([]panel.Run, len(t.rows))
	columns := make([]*column, len(metrics))
	for j, m := range metrics {
		columns[j] = &column{SuiteMetric: m, values: make([]float64, len(t.rows))}
		if m.Judged || len(judged) == len(metrics) {
			t.judged = append(t.judged, columns[j])
		} else {
			t.others = append(t.others, columns[j])
		}
	}
	for row, i := range t.rows {
		r := runs[i]
		key := machine{r.Member, r.Reused}
		if _, ok := groups[key]; !ok {
			groups[key] = len(groups)
		}
		site, _ := slices.BinarySearch(t.commits, r.At)
		design[row] = panel.Run{Site: site, Group: groups[key]}
		for _, c := range columns {
			if c.values[row] = c.valueIn(r.Sample); r.TimedOut || !isNumber(c.values[row]) {
				c.values[row] = math.NaN()
			}
		}
	}
	t.Design = panel.NewDesign(design)

	logarithms := make([][]float64, len(columns))
	for j, c := range columns {
		if c.place(t.Design); c.sign != 0 {
			logarithms[j] = c.positions
		}
	}
	// A metric that is judged alone stays out of the level, so that the others' steps are their own.
	for j, shared := range t.SharedNoise(logarithms, func(j int) bool { return len(t.judged) > 1 || columns[j] != t.judged[0] }) {
		columns[j].shared = shared
	}
	var siblings []*panel.Series
	for _, c := range t.others {
		if c.shared != nil {
			c.quiet = t.Series(c.less(c.shared))
			siblings = append(siblings, c.quiet)
		}
	}
	if c := t.judged[0]; len(t.judged) == 1 && c.shared != nil {
		floats.Add(c.shared, t.Series(c.less(c.shared)).SharedWithSiblings(siblings))
	}
	return t
}

func isNumber(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// place chooses the column's scale, and puts its values on it.
func (c *column) place(d *panel.Design) {
	var positive, negative, zero bool
	c.positions = make([]float64, len(c.values))
	for row, value := range c.values {
		positive, negative, zero = positive || value > 0, negative || value < 0, zero || value == 0
		if c.positions[row] = math.Abs(value); value == 0 {
			c.positions[row] = math.NaN()
		}
	}
	if c.unit = d.Middle(c.positions); !(c.unit > 0 && isNumber(c.unit)) {
		c.unit = 1
	}
	if !zero && positive != negative {
		if c.sign = 1; negative {
			c.sign = -1
		}
	}
	for row, value := range c.values {
		c.positions[row] = c.position(value)
	}
}

func (c *column) direction() float64 {
	if c.Worse == measure.Lower {
		return -1
	}
	return 1
}

func (c *column) position(value float64) float64 {
	var position float64
	if c.sign == 0 {
		position = math.Asinh(value / c.unit)
	} else {
		position = c.sign * math.Log(max(0, c.sign*value/c.unit))
	}
	return c.direction() * max(-farthest, min(farthest, position))
}

// worsened returns the value that lies a distance further along the scale.
func (c *column) worsened(value, distance float64) float64 {
	if c.sign == 0 {
		value = c.unit * math.Sinh(math.Asinh(value/c.unit)+c.direction()*distance)
	} else {
		value *= math.Exp(c.direction() * c.sign * distance)
	}
	return max(-math.MaxFloat64, min(math.MaxFloat64, value))
}

// distance is how far it is from a value to one that is worse by a share of it.
func (c *column) distance(from, share float64) float64 {
	return c.position(from+c.direction()*share*math.Abs(from)) - c.position(from)
}

// shareOf is the inverse of distance. From 0, it is a share of a typical value.
func (c *column) shareOf(from, distance float64) float64 {
	if from == 0 {
		return math.Abs(c.worsened(0, distance)) / c.unit
	}
	return min(math.MaxFloat64, math.Abs(c.worsened(from, distance)/from-1))
}

// less returns the positions with another column taken off.
func (c *column) less(other []float64) []float64 {
	rest := slices.Clone(c.positions)
	for row := range rest {
		rest[row] -= other[row]
	}
	return rest
}

// valuesIn returns what a column has at some sites.
func (t *table) valuesIn(c *column, sites panel.Stretch) []float64 {
	var values []float64
	for site := sites.From; site <= sites.To; site++ {
		for _, row := range t.RunsAt(site) {
			if !math.IsNaN(c.values[row]) {
				values = append(values, c.values[row])
			}
		}
	}
	return values
}

// quieten takes the shared noise off the runs that [SuiteMetric.Alone] gave.
// Where a run has no other metric it keeps its value, unless it is reused and so can be spared.
func (t *table) quieten(c *column, runs []Run) {
	for row, shared := range c.shared {
		switch r := &runs[t.rows[row]]; {
		case r.TimedOut:
		case !math.IsNaN(shared):
			r.Value = c.worsened(r.Value, -shared)
		case r.Reused:
			r.Value = math.NaN()
		}
	}
}

// WithoutSharedNoise returns the runs of one metric, as [SuiteMetric.Alone]
// does, less the noise that it shares with the rest of its suite. A change in
// most of the others then shows as its opposite, so the values say how this
// metric changed only where [MetricChange.StandsOut] has shown that they stay.
func WithoutSharedNoise(metric SuiteMetric, suite []SuiteMetric, runs []Run) []Run {
	metric.Judged = true
	metrics := []SuiteMetric{metric}
	for _, m := range suite {
		if m.Judged = false; m.Name != metric.Name {
			metrics = append(metrics, m)
		}
	}
	t := newTable(metrics, runs, func(int) bool { return true })
	_, alone := metric.Alone(Settings{}, runs)
	t.quieten(t.judged[0], alone)
	return alone
}
