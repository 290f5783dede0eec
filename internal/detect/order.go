package detect

import (
	"cmp"
	"slices"

	"bisectd/internal/measure/table"
)

// direction says how the rows of a table stand in time.
type direction int

const (
	oldestFirst direction = iota
	newestFirst
	unordered
)

// putInOrder puts each series oldest first, by the rows' times or else by their numbers.
func (r *Result) putInOrder(stamps []table.Stamp, numbers []float64) error {
	readings, err := table.Readings(stamps)
	if err != nil {
		return err
	}
	keys := keysOf(readings[0])
	found := r.directionBy(keys)
	// Whether the day or the month comes first matters here only for the order.
	if len(readings) > 1 {
		if other := keysOf(readings[1]); found != r.directionBy(other) || found == unordered {
			return table.RefuseUnsettled(stamps, readings)
		}
	}
	what := "times"
	if !slices.ContainsFunc(keys, func(key float64) bool { return key != keys[0] }) && r.directionBy(numbers) == newestFirst {
		found, what = newestFirst, "run numbers"
	}
	switch found {
	case newestFirst:
		r.Notes = append(r.Notes, "the table's "+what+" run backwards, so it was read from its last row up")
		for _, s := range r.Series {
			slices.Reverse(s.Values)
			slices.Reverse(s.Indexes)
		}
	case unordered:
		r.Notes = append(r.Notes, "the table's rows are not in the order of their times, so they were sorted")
		for _, s := range r.Series {
			s.sortBy(keys)
		}
	case oldestFirst:
	}
	return nil
}

// keysOf gives a row without a time that of the row above, as merged cells mean.
func keysOf(reading table.Reading) []float64 {
	keys := make([]float64, len(reading))
	for i, t := range reading {
		if !t.IsZero() {
			keys[i] = float64(t.UnixMicro())
		} else if i > 0 {
			keys[i] = keys[i-1]
		}
	}
	return keys
}

// directionBy lets some steps go the other way, as the dates of a branch's commits do. A key of 0 is none.
func (r *Result) directionBy(keys []float64) direction {
	var forwards, backwards int
	for _, s := range r.Series {
		for i := 1; i < len(s.Indexes); i++ {
			switch from, to := keys[s.Indexes[i-1]], keys[s.Indexes[i]]; {
			case from == 0 || to == 0:
			case to > from:
				forwards++
			case to < from:
				backwards++
			}
		}
	}
	const majority = 3
	switch {
	case forwards >= majority*backwards:
		return oldestFirst
	case backwards >= majority*forwards:
		return newestFirst
	}
	return unordered
}

func (s *Series) sortBy(keys []float64) {
	values := make(map[int32]float64, len(s.Values))
	for i, index := range s.Indexes {
		values[index] = s.Values[i]
	}
	slices.SortStableFunc(s.Indexes, func(a, b int32) int { return cmp.Compare(keys[a], keys[b]) })
	for i, index := range s.Indexes {
		s.Values[i] = values[index]
	}
}
