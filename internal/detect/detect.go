// Package detect finds the changes in a table of runs.
package detect

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"bisectd/internal/measure"
	"bisectd/internal/measure/table"
	"bisectd/internal/refusal"
	"bisectd/internal/stats/changepoint"
)

// The limits of a table, which is held whole.
const (
	maxRows   = 2_000_000
	maxValues = 20_000_000
)

// Result holds a series for each metric of a table.
type Result struct {
	Series []*Series `json:"series"`
	// Notes says what was assumed, a sentence each.
	Notes []string `json:"notes,omitempty"`
	Rows  []Row    `json:"-"`
}

// Row is what names a data row.
type Row struct{ Commit, When string }

// Series is one metric, with its changes, oldest first.
type Series struct {
	Name  string            `json:"name"`
	Unit  string            `json:"unit"`
	Worse measure.Direction `json:"worse"`
	// Points counts the values, and Gaps the cells that held none.
	Points  int      `json:"points"`
	Gaps    int      `json:"gaps"`
	Changes []Change `json:"changes"`
	// Values has NaN for a gap.
	Values []float64 `json:"-"`
	// Indexes holds each value's data row.
	Indexes []int32 `json:"-"`
}

// Status says whether a change has lasted long enough to be sure of.
type Status string

// The statuses of a change.
const (
	Confirmed Status = "confirmed"
	Suspect   Status = "suspect"
)

// Direction says whether a change is for the worse.
type Direction string

// The directions of a change.
const (
	Regression  Direction = "regression"
	Improvement Direction = "improvement"
)

// Change is a step in a series.
type Change struct {
	// Index counts data rows from 0, and is that of the first on the new level.
	Index  int    `json:"index"`
	Commit string `json:"commit"`
	// Previous is the commit of the last value on the old level.
	Previous  string    `json:"previous"`
	Status    Status    `json:"status"`
	Direction Direction `json:"direction"`
	Before    float64   `json:"before"`
	After     float64   `json:"after"`
	// Strength is the evidence as a z score.
	Strength float64 `json:"strength"`
	// At is the position among the series' values.
	At int `json:"-"`
}

// Options narrow what is examined. The zero value takes every metric as its unit implies.
type Options struct {
	// Metric is a whole name, or a part that fits only one.
	Metric string
	Worse  measure.Direction
}

// Table reads a table with a row for each run, oldest first unless it says otherwise, and finds each metric's changes.
func Table(r io.Reader, options Options) (*Result, error) {
	if w := options.Worse; w != "" && w != measure.Higher && w != measure.Lower {
		return nil, refusal.Invalid("worse", "worse is %q; it must be higher or lower", w)
	}
	result, err := read(r)
	if err != nil {
		return nil, err
	}
	if options.Metric != "" {
		if err := result.keepOnly(options.Metric); err != nil {
			return nil, err
		}
	}
	for _, s := range result.Series {
		s.Worse = cmp.Or(options.Worse, s.Worse)
		s.findChanges(result.Rows)
	}
	return result, nil
}

func read(r io.Reader) (*Result, error) {
	rows, err := table.NewReader(r)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	byName := map[string]*Series{}
	var stamps []table.Stamp
	var numbers []float64
	values := 0
	for {
		next, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return result, result.putInOrder(stamps, numbers)
		} else if err != nil {
			return nil, err
		}
		if values += len(next.Cells); values > maxValues || len(result.Rows) == maxRows {
			return nil, refusal.TooLarge("", "the table has more than %d rows or %d values; split it by columns or by years", maxRows, maxValues)
		}
		for _, cell := range next.Cells {
			s := byName[cell.Name]
			if s == nil {
				s = &Series{Name: cell.Name, Unit: cell.Unit, Worse: cell.Worse, Changes: []Change{}}
				byName[cell.Name], result.Series = s, append(result.Series, s)
			}
			if err := s.add(cell, len(result.Rows), next.Line); err != nil {
				return nil, err
			}
		}
		next.When = strings.Clone(next.When)
		number, _ := table.Number(cmp.Or(next.Counter, strings.TrimPrefix(next.Run, "#")))
		stamps, numbers = append(stamps, next.Stamp), append(numbers, number)
		result.Rows = append(result.Rows, Row{strings.Clone(next.Commit), cmp.Or(next.When, strings.Clone(next.Counter))})
	}
}

func (s *Series) add(cell table.Cell, index, line int) error {
	switch {
	case math.IsNaN(cell.Value):
		s.Gaps++
	case s.Points > 0 && cell.Unit != s.Unit:
		return refusal.Invalid("", "line %d: %q is in %q here and in %q above, which do not convert; use one unit, or two names", line, s.Name, cell.Unit, s.Unit)
	default:
		s.Points, s.Unit, s.Worse = s.Points+1, cell.Unit, cell.Worse
	}
	s.Values, s.Indexes = append(s.Values, cell.Value), append(s.Indexes, int32(index))
	return nil
}

func (r *Result) keepOnly(metric string) error {
	names := make([]measure.Measurement, len(r.Series))
	for i, s := range r.Series {
		names[i].Name = s.Name
	}
	found, err := measure.Find(names, metric)
	r.Series = slices.DeleteFunc(r.Series, func(s *Series) bool { return s.Name != found.Name })
	return err
}

func (s *Series) findChanges(rows []Row) {
	for _, point := range changepoint.Detect(s.Values) {
		previous := point.Index - 1
		for math.IsNaN(s.Values[previous]) {
			previous--
		}
		index := int(s.Indexes[point.Index])
		change := Change{
			Index: index, Commit: rows[index].Commit, Previous: rows[s.Indexes[previous]].Commit,
			Status: Suspect, Direction: Improvement,
			Before: point.Before, After: point.After, Strength: math.Round(point.Strength*10) / 10, At: point.Index,
		}
		if point.Confirmed {
			change.Status = Confirmed
		}
		if (point.After > point.Before) == (s.Worse == measure.Higher) {
			change.Direction = Regression
		}
		s.Changes = append(s.Changes, change)
	}
}
