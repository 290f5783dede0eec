package format

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"bisectd/internal/measure"
)

// limits bound the memory that reading takes.
type limits struct {
	names    int // measurements, and tests
	values   int // past this many, each measurement keeps a random sample
	document int // bytes of one JSON or XML document
}

// minSample is how many values a measurement may always keep.
const minSample = 15

// collector gathers the results of one format, pooling those of one name.
type collector struct {
	limits       limits
	measurements boundedMap[metricKey, sample]
	tests        boundedMap[string, measure.Test]
	commit       string
	named        []string
	notes        []string
	held         int
	sampled      bool
	random       *rand.Rand
}

// metricKey keeps the units of one name apart, and its gaps from its values.
type metricKey struct {
	name, unit string
	isGap      bool
}

type sample struct {
	measure.Measurement
	seen int
}

func newCollector(l limits) *collector {
	return &collector{
		limits:       l,
		measurements: boundedMap[metricKey, sample]{limit: l.names},
		tests:        boundedMap[string, measure.Test]{limit: l.names},
		random:       rand.New(rand.NewPCG(1, 1)), // The same output gives the same sample.
	}
}

// add records values that are worse in the direction that their unit implies.
func (c *collector) add(name string, unit measure.Unit, values ...float64) {
	c.addWorse(name, unit, "", values...)
}

// addWorse records values for a format that says which direction is worse.
func (c *collector) addWorse(name string, unit measure.Unit, worse measure.Direction, values ...float64) {
	name, base := cmp.Or(measure.TidyName(name), "value"), measure.TidyName(unit.Base)
	for _, value := range values {
		value = unit.Convert(value)
		isGap := math.IsNaN(value) || math.IsInf(value, 0)
		s, isNew := c.measurements.at(metricKey{name, base, isGap})
		if isNew {
			if worse == "" {
				worse = measure.WorseFor(name, base)
			}
			s.Measurement = measure.Measurement{Name: name, Unit: base, Worse: worse}
		}
		if !isGap {
			c.keep(s, value)
		}
	}
}

// keep adds a value, by reservoir sampling once the limit is reached.
func (c *collector) keep(s *sample, value float64) {
	s.seen++
	if c.held < c.limits.values || len(s.Values) < minSample {
		c.held++
		s.Values = append(s.Values, value)
		return
	}
	c.sampled = true
	if i := c.random.IntN(s.seen); i < len(s.Values) {
		s.Values[i] = value
	}
}

// addTest records an outcome. A skipped test took no time worth comparing.
func (c *collector) addTest(name string, status measure.Status, seconds ...float64) {
	name = cmp.Or(measure.TidyName(name), "unnamed")
	test, isNew := c.tests.at(name)
	if isNew {
		*test = measure.Test{Name: name, Status: status}
	}
	test.Status = test.Status.And(status)
	if status != measure.Skipped {
		c.add(name, inSeconds, seconds...)
	}
}

// note says what a reader had to leave out. The first few are enough.
func (c *collector) note(text string) {
	const most = 10
	if len(c.notes) < most && !slices.Contains(c.notes, text) {
		c.notes = append(c.notes, text)
	}
}

func (c *collector) overflowed() bool { return c.measurements.dropped || c.tests.dropped }

// report empties the collector. A name may still come with several units.
func (c *collector) report(format string) Report {
	r := Report{Format: format, Commit: c.commit, Named: c.named, Notes: c.notes}
	if c.overflowed() {
		r.Notes = append(r.Notes, fmt.Sprintf("more than %d names of format %s: the first and the last were kept", c.limits.names, format))
	}
	if c.sampled {
		r.Notes = append(r.Notes, fmt.Sprintf("more than %d values of format %s: a random sample was kept", c.limits.values, format))
	}
	r.Tests = slices.AppendSeq(make([]measure.Test, 0, c.tests.len()), c.tests.drain())
	r.Measurements = make([]measure.Measurement, 0, c.measurements.len())
	for s := range c.measurements.drain() {
		if len(s.Values) == 0 {
			r.Gaps = append(r.Gaps, s.Name)
		} else {
			r.Measurements = append(r.Measurements, s.Measurement)
		}
	}
	return r
}
