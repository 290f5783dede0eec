package regression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/measure"
	"bisectd/internal/stats"
	"bisectd/internal/stats/changepoint"
)

// seldomFails is the highest rate at which a failure is a surprise.
const seldomFails = 0.25

// analysis is a series split into levels. Its values are turned so that higher is worse.
type analysis struct {
	Series
	values []float64
	// changes holds the lasting steps, and then perhaps a suspect.
	changes []changepoint.ChangePoint
	// noise is the standard deviation around the levels.
	noise float64
	// surprises holds, for each point, how far above its level it lies: a z score
	// for a metric, and 1 for the failure of a test that seldom fails.
	surprises []float64
	// isSteady says that a quick test has spared it the search for changes.
	isSteady bool
	// own, if set, is the analysis of the same metric less the noise that it shares with others.
	// There, shared holds what was taken from each value, as its peers showed it.
	own    *analysis
	shared []float64
	peers  []*analysis
}

func analyze(s Series) *analysis {
	c := &analysis{Series: s, values: make([]float64, len(s.Points))}
	for i, p := range s.Points {
		c.values[i] = c.turn(p.Value)
	}
	c.measure()
	if c.isSteady = c.steady(); !c.isSteady {
		c.changes = changepoint.Detect(c.values)
		c.measure()
	}
	return c
}

// turn converts between a series' own values and those in which higher is worse.
func (c *analysis) turn(value float64) float64 {
	if c.Worse == measure.Lower {
		return -value
	}
	return value
}

// measure sets the noise and the surprises from the lasting changes.
func (c *analysis) measure() {
	bounds := []int{0}
	for _, change := range c.changes {
		if change.Confirmed {
			bounds = append(bounds, change.Index)
		}
	}
	bounds = append(bounds, len(c.values))
	c.surprises = make([]float64, len(c.values))
	for i := 1; i < len(bounds); i++ {
		level, surprises := c.values[bounds[i-1]:bounds[i]], c.surprises[bounds[i-1]:bounds[i]]
		usual := c.level(level)
		for j, value := range level {
			if c.Kind == Metric {
				surprises[j] = value - usual
			} else if usual <= seldomFails {
				surprises[j] = value
			}
		}
	}
	if c.Kind != Metric {
		return
	}
	c.noise = spread(c.surprises)
	for i, residual := range c.surprises {
		if residual != 0 {
			c.surprises[i] = residual / c.noise
		}
	}
}

// level returns a metric's median, or a failure rate.
func (c *analysis) level(values []float64) float64 {
	if c.Kind != Metric {
		return stat.Mean(values, nil)
	}
	return stats.Median(values)
}

// steady is a quick test that spares most of thousands of series the search for
// changes: no split of the series comes near a change, nor does its last point.
func (c *analysis) steady() bool {
	const near = 2.5
	if c.Kind != Metric {
		return slices.Min(c.values) == slices.Max(c.values)
	}
	if c.surprises[len(c.surprises)-1] > near {
		return false
	}
	var total, sum float64
	for _, z := range c.surprises {
		total += clipped(z)
	}
	n := float64(len(c.surprises))
	var squares float64
	for _, z := range c.surprises {
		squares += (clipped(z) - total/n) * (clipped(z) - total/n) / n
	}
	for i, z := range c.surprises[:len(c.surprises)-1] {
		sum += clipped(z) - total/n
		if k := float64(i + 1); math.Abs(sum) > near*math.Sqrt(squares*k*(n-k)/n) {
			return false
		}
	}
	return true
}

// clipped keeps a spike from counting for more than a few values do.
func clipped(z float64) float64 { return min(max(z, -3), 3) }

// from returns the index of the first point at or after a commit.
func (c *analysis) from(commit Commit) int {
	at, _ := slices.BinarySearchFunc(c.Points, commit.Position, func(p Point, position int) int { return p.Position - position })
	return at
}

// certainty is how sure it must be that a series is back: the fewest points, and
// the chance that a test which still fails at times would pass so often in a row.
type certainty struct {
	points int
	chance float64
}

// A suspect ends once its series is likely back. A confirmed regression is asked about again and again.
var (
	likely = certainty{1, 0.25}
	surely = certainty{3, 0.0005}
)

// isBack says whether the newest points, all of them at or after an index, are on the old level of a step again.
func (c *analysis) isBack(index int, before, after float64, wanted certainty) bool {
	if c.own != nil && c.own.peersStayed(0, index, len(c.values), after-before) && c.own.isBack(index, before, after, wanted) {
		return true
	}
	since := c.values[index:]
	needed, within := c.pointsToTell(after-before), (after-before)/3
	if c.Kind != Metric {
		failures := floats.Sum(since)
		rise := (after - before) * max(failures, 1) / (max(failures, 1) + 1) // A few failures overstate their rate.
		if failures > 0 {
			failing := len(since)
			for since[failing-1] == 0 {
				failing--
			}
			rise = min(rise, failures/float64(failing+1)) // The passes among them tell of it too.
		}
		needed, within = math.Log(wanted.chance)/math.Log(1-rise), before/2+0.01
	}
	needed = math.Ceil(max(needed, float64(wanted.points)))
	return needed <= float64(len(since)) && c.level(since[len(since)-int(needed):]) < before+within
}

// pointsToTell is how many tell a step's two levels apart. A small step takes more, or noise alone would soon undo it.
func (c *analysis) pointsToTell(step float64) float64 {
	blur := 8 * c.noise / step
	return blur * blur
}

// stays says that the newest points, all of them at or after an index, are plainly on the new level of a step.
func (c *analysis) stays(index int, before, after float64) bool {
	since, needed := c.values[index:], float64(surely.points)
	if c.Kind == Metric {
		needed = math.Ceil(max(needed, c.pointsToTell(after-before)))
	}
	return needed <= float64(len(since)) && c.level(since[len(since)-int(needed):]) > after-(after-before)/3
}

// keepsUpWith says that a series has a point as new as one of another's last few.
func (c *analysis) keepsUpWith(other *analysis) bool {
	return c.from(other.Points[max(0, len(other.Points)-surely.points)].Commit) < len(c.Points)
}

// firstReturn returns how many points the series had when it was first back
// from a step at an index, if that was within so many points.
func (c *analysis) firstReturn(index, within int, before, after float64) (end int, ok bool) {
	then := *c
	then.own = nil
	for end = index + 2; end <= min(index+within, len(c.values)); end++ {
		if then.values = c.values[:end]; then.isBack(index, before, after, likely) {
			return end, true
		}
	}
	return 0, false
}

// spread estimates the standard deviation of residuals in a way that spikes do not move.
func spread(residuals []float64) float64 {
	sizes := make([]float64, len(residuals))
	for i, residual := range residuals {
		sizes[i] = math.Abs(residual)
	}
	if typical := stats.Median(sizes); typical > 0 {
		return 1.4826 * typical
	}
	return 1.2533 * stat.Mean(sizes, nil) // Most values of a coarse metric are equal.
}

// zFor returns the z score with this upper tail.
func zFor(p float64) float64 { return -distuv.UnitNormal.Quantile(p) }
