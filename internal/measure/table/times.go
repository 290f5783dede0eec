package table

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"bisectd/internal/refusal"
)

// Stamp is a row's time as it was written. What 03/04/2025 means depends on the rest of its column.
type Stamp struct {
	Line int
	When string
	// Clock is the time of day, where that has a column of its own.
	Clock time.Duration
}

// Reading gives each stamp of a column its time, or the zero time if it is empty.
type Reading []time.Time

const dateRemedy = "write the dates as 2025-03-24, with or without a time"

// ReadTimes returns the one reading of a whole column, and refuses a column that nothing settles.
func ReadTimes(stamps []Stamp) (Reading, error) {
	readings, err := Readings(stamps)
	if err != nil {
		return nil, err
	}
	if len(readings) > 1 {
		return nil, RefuseUnsettled(stamps, readings)
	}
	if at := slices.IndexFunc(stamps, Stamp.hasUnknownZone); at >= 0 {
		return nil, refuseZone(stamps[at])
	}
	return readings[0], nil
}

func (s Stamp) hasUnknownZone() bool {
	zone := zoneOf(s.When)
	_, isKnown := zoneHours[zone]
	return zone != "" && !isKnown
}

func refuseZone(s Stamp) error {
	return refusal.Invalid("", "line %d: the time zone %s is not known, or is the name of several; write its offset instead, such as +05:30", s.Line, zoneOf(s.When))
}

// Readings returns the ways in which a whole column can be read: one, or
// two if no cell shows whether the day or the month comes first. They give the order
// of the rows, so one zone throughout need not be known.
func Readings(stamps []Stamp) ([]Reading, error) {
	first := slices.IndexFunc(stamps, func(s Stamp) bool { return numericDate.MatchString(s.When) })
	orders, isDotted := []dateOrder{dayFirst}, false
	if first >= 0 {
		orders, isDotted = []dateOrder{dayFirst, monthFirst, yearFirst}, numericDate.FindStringSubmatch(stamps[first].When)[2] == "."
	}
	var readings []Reading
	var unread []Stamp
	for _, order := range orders {
		reading, stop := readIn(order, stamps)
		switch {
		case reading == nil:
			unread = append(unread, stop)
		case len(readings) == 0:
			readings = []Reading{reading}
		case order == yearFirst:
			// Read from the wrong end, 25/03/01 and 25/03/02 lie a year apart.
			if reading.years() < readings[0].years() {
				readings = []Reading{reading}
			}
		// Those who write dots put the day first.
		case !isDotted && !slices.EqualFunc(reading, readings[0], time.Time.Equal):
			readings = append(readings, reading)
		}
	}
	if len(readings) == 0 {
		return nil, refuseUnread(stamps, unread)
	}
	if at := slices.IndexFunc(stamps, Stamp.hasUnknownZone); at >= 0 {
		zone := zoneOf(stamps[at].When)
		if slices.ContainsFunc(stamps, func(s Stamp) bool { return s.When != "" && zoneOf(s.When) != zone }) {
			return nil, refuseZone(stamps[at])
		}
	}
	return readings, nil
}

// readIn returns a reading, or else the first stamp that has none in this order.
func readIn(order dateOrder, stamps []Stamp) (Reading, Stamp) {
	reading := make(Reading, len(stamps))
	var last Stamp
	var t time.Time
	for i, s := range stamps {
		if s.When == "" {
			continue
		}
		if s.When != last.When {
			t = parseTime(s.When, order)
		}
		if t.IsZero() {
			return nil, s
		}
		reading[i], last = t.Add(s.Clock), s
	}
	return reading, Stamp{}
}

func (r Reading) years() int {
	years := map[int]bool{}
	for _, t := range r {
		years[t.Year()] = true
	}
	return len(years)
}

// refuseUnread takes the stamp at which each order stopped.
func refuseUnread(stamps, stops []Stamp) error {
	if at := slices.IndexFunc(stamps, func(s Stamp) bool { return s.When != "" && !isTime(s.When) }); at >= 0 {
		return refusal.Invalid("", "line %d: %.60q is not a date; %s, or rename the column if it holds none", stamps[at].Line, stamps[at].When, dateRemedy)
	}
	month, day := stops[dayFirst], stops[monthFirst]
	return refusal.Invalid("", "line %d has the month first (%.60s) and line %d the day (%.60s); %s", month.Line, month.When, day.Line, day.When, dateRemedy)
}

// RefuseUnsettled explains why a column with two readings cannot be used.
func RefuseUnsettled(stamps []Stamp, readings []Reading) error {
	at := 0
	for readings[0][at].Equal(readings[1][at]) {
		at++
	}
	const layout = "2 January"
	return refusal.Invalid("", "line %d: %.60s may be %s or %s, and no other date shows which; %s",
		stamps[at].Line, stamps[at].When, readings[0][at].Format(layout), readings[1][at].Format(layout), dateRemedy)
}

// timeRole says what a column with a name such as "date" or "time" holds.
func timeRole(name string, texts []string) role {
	isClock := func(text string) bool { _, ok := sinceMidnight(text); return ok }
	switch numbers := share(texts, isNumber); {
	case len(texts) == 0:
		return roleTime
	case share(texts, isClock) > 0.5:
		return roleClock
	case share(texts, func(text string) bool { return strings.ContainsAny(text, "0123456789") }) == 0:
		return roleOther // Days of the week.
	case numbers < 0.5:
		return roleTime
	case isOneOf(name, "time") && !areTimesOfRows(texts):
		return roleBlank
	case share(texts, isTime) < 0.5:
		return roleCounter
	}
	return roleTime
}

// areTimesOfRows tells times from durations. Any duration may look like a
// spreadsheet's count of days, but many of them are not in order.
func areTimesOfRows(texts []string) bool {
	const fewest = 6
	var numbers []float64
	unix := 0
	for _, text := range texts {
		if number, ok := Number(text); ok {
			if numbers = append(numbers, number); !unixTime(number).IsZero() {
				unix++
			}
		}
	}
	numbers = slices.Compact(numbers)
	isSorted := slices.IsSorted(numbers) || slices.IsSortedFunc(numbers, func(a, b float64) int { return cmp.Compare(b, a) })
	return 2*unix >= len(texts) || len(numbers) >= fewest && isSorted && share(texts, isTime) == 1
}

// areDates reports whether a column of any name holds dates, and not numbers or versions such as 1.2.10.
func areDates(texts []string) bool {
	return len(texts) > 0 && !slices.ContainsFunc(texts, func(text string) bool {
		return isNumber(text) || strings.Contains(text, ".") && !strings.Contains(text, "20") || len(text) < len("1/1/25") || !isTime(text)
	})
}
