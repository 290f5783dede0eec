package table

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/araddon/dateparse"
)

// dateOrder says how a date such as 03/04/25 is to be read.
type dateOrder int

const (
	dayFirst dateOrder = iota
	monthFirst
	yearFirst
)

var (
	// numericDate matches a date that does not show its order, and what follows it.
	numericDate = regexp.MustCompile(`^(?:\pL+\.?,? )?(\d\d?)([./-]) ?(\d\d?)[./-] ?(\d{4}|\d\d)\.?(?:[ ,T]+(.*))?$`)
	// timeOfDay matches the end of a date: the clock, the half of the day and the zone.
	timeOfDay = regexp.MustCompile(`(?i)^(.*?)(?:,? at |[ ,T_]+)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:([ap])\.?m\.?)? ?(Z|[A-Z]{3,5})?( \d{4})? ?([+-]\d\d?(?::?\d\d)?)?(?: [A-Z]{3,5}| ?[(\[].*[)\]])?( \d{4})?$`)
	// inFileName matches a time as it is written where colons are not allowed.
	inFileName = regexp.MustCompile(`^(\d{4})-?(\d\d)-?(\d\d)[T_-](\d\d)-?(\d\d)-?(\d\d)`)
	datePart   = regexp.MustCompile(`(\d+)(?:st|nd|rd|th)?|[A-Za-z]+`)
	weekday    = regexp.MustCompile(`(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +`)
)

// zoneHours holds the offsets of zones that are written by name. Go knows only UTC and the machine's own.
var zoneHours = map[string]int{
	"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "HST": -10, "AKST": -9, "AKDT": -8, "BRT": -3,
	"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
	"WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
	"SAST": 2, "ICT": 7, "WIB": 7, "AWST": 8, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}

// parseTime reads a date with or without a time of day, or a number that stands
// for one. A time with no zone is in UTC. It gives the zero time for anything else.
func parseTime(text string, order dateOrder) time.Time {
	for _, layout := range [...]string{time.RFC3339, time.DateOnly, time.DateTime} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	if number, ok := Number(text); ok {
		return timeOfNumber(number)
	}
	const longest = 100
	if len(text) > longest {
		return time.Time{}
	}
	text = inFileName.ReplaceAllString(text, "$1-$2-$3 $4:$5:$6")
	date, clock := cutTimeOfDay(weekday.ReplaceAllString(strings.Join(strings.Fields(text), " "), ""))
	if m := numericDate.FindStringSubmatch(date); m != nil {
		day, month, year := m[1], m[3], m[4]
		switch order {
		case monthFirst:
			day, month = month, day
		case yearFirst:
			day, year = year, day
		case dayFirst:
		}
		if len(year) == 2 {
			year = "20" + year
		}
		date = strings.TrimSpace(fmt.Sprintf("%s-%02s-%02s %s", year, month, day, m[5]))
	} else if parts := datePart.FindAllStringSubmatch(date, 4); len(parts) == 3 {
		// The library knows each order of year, month and day with only some marks between them.
		first, second, third := cmp.Or(parts[0][1], parts[0][0]), cmp.Or(parts[1][1], parts[1][0]), cmp.Or(parts[2][1], parts[2][0])
		switch {
		case parts[0][1] == "":
			date = fmt.Sprintf("%.3s %s, %s", first, second, third)
		case len(first) == len("2006") || parts[1][1] == "":
			date = fmt.Sprintf("%02s-%02.3s-%02s", first, second, third)
		}
	}
	t := parseDate(date)
	if t.IsZero() {
		return t
	}
	return t.Add(clock)
}

// parseDate gives a text to the library, which panics on some that are no dates.
func parseDate(text string) (t time.Time) {
	defer func() { _ = recover() }()
	const firstYear = 1970 // A date without a year is given the year 0.
	if parsed, err := dateparse.ParseIn(text, time.UTC); err == nil && parsed.Year() >= firstYear {
		return parsed
	}
	return time.Time{}
}

// cutTimeOfDay returns a date, and how long after its midnight in UTC the time is.
// The library reads a zone's name as UTC, and knows a clock only after some kinds of date.
func cutTimeOfDay(text string) (date string, clock time.Duration) {
	m := timeOfDay.FindStringSubmatch(text)
	if m == nil {
		return text, 0
	}
	date, written, half, zone, offset, year := m[1], m[2], m[3], m[4], m[6], m[5]+m[7]
	layout := "15:04:05"
	if strings.Count(written, ":") == 1 {
		layout = "15:04"
	}
	if half != "" {
		layout, written = "3"+layout[2:]+"PM", written+strings.ToUpper(half)+"M"
	}
	t, err := time.Parse(layout, written)
	if err != nil {
		return "", 0
	}
	clock = t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))
	if offset == "" {
		return date + year, clock - time.Duration(zoneHours[strings.ToUpper(zone)])*time.Hour
	}
	hours, minutes := strings.ReplaceAll(offset[1:], ":", ""), "0"
	if n := len(hours); n > 2 {
		hours, minutes = hours[:n-2], hours[n-2:]
	}
	ahead, _ := time.ParseDuration(offset[:1] + hours + "h" + minutes + "m") // The expression let only digits through.
	return date + year, clock - ahead
}

// zoneOf returns the name of a time's zone, where it has no offset beside it.
func zoneOf(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) && r != 'T' && r != 'Z' }) {
		return ""
	}
	if m := timeOfDay.FindStringSubmatch(strings.Join(strings.Fields(text), " ")); m != nil && m[6] == "" {
		return strings.ToUpper(m[4])
	}
	return ""
}

// timeOfNumber reads a time of this century: Unix time in any precision, a
// spreadsheet's count of days, or digits such as 20250324.
func timeOfNumber(number float64) time.Time {
	const day2000, day2100, day1970 = 36526, 73051, 25569
	if number >= day2000 && number < day2100 {
		return time.Unix(int64(math.Round((number-day1970)*24*60*60)), 0).UTC()
	}
	if t := unixTime(number); !t.IsZero() {
		return t
	}
	const layout = "20060102150405"
	if digits := strconv.FormatFloat(number, 'f', -1, 64); strings.HasPrefix(digits, "20") && len(digits) >= len("20060102") && len(digits) <= len(layout) {
		t, _ := time.Parse(layout[:len(digits)], digits) // Other digits give the zero time.
		return t
	}
	return time.Time{}
}

func unixTime(seconds float64) time.Time {
	const year2000, year2100 = 946684800, 4102444800
	for range 4 {
		if seconds >= year2000 && seconds < year2100 {
			return time.UnixMilli(int64(seconds * 1000)).UTC()
		}
		seconds /= 1000
	}
	return time.Time{}
}

// isTime reports whether a text is a time in some order of day and month.
func isTime(text string) bool {
	return !parseTime(text, dayFirst).IsZero() || !parseTime(text, monthFirst).IsZero()
}

// sinceMidnight reads a cell that holds only a time of day.
func sinceMidnight(text string) (time.Duration, bool) {
	date, clock := cutTimeOfDay("day " + text)
	return clock, date == "day"
}
