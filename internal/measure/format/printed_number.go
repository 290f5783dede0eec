package format

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"bisectd/internal/measure"
)

var (
	unitless       = measure.Unit{}
	inSeconds      = measure.UnitOf(measure.Seconds)
	inBytes        = measure.UnitOf(measure.Bytes)
	inPercent      = measure.UnitOf("%")
	inMilliseconds = measure.UnitOf("ms")
	inNanoseconds  = measure.UnitOf("ns")
	inOpsPerSecond = measure.UnitOf("ops/s")
)

// pointNumber reads a number from a tool that always prints a decimal point,
// such as 1,234.5 or 10.7k. Anything else is NaN.
func pointNumber(text string) float64 {
	text = strings.ReplaceAll(strings.TrimSpace(text), ",", "")
	if n := len(text) - 1; n > 0 {
		if at := strings.IndexByte("kKMGTP", text[n]); at >= 0 {
			text = text[:n] + "e" + strconv.Itoa(3*max(at, 1))
		}
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// localCount reads a number in any locale that never has exactly three decimals, so that 1.234 is a thousand.
func localCount(text string) float64 {
	q, ok := measure.ParseQuantity(text)
	if !ok {
		return math.NaN()
	}
	return q.Value(0)
}

// localDecimal reads a number in any locale whose digits are not grouped, so that 1,234 is a little over one.
func localDecimal(text string) float64 { return pointNumber(strings.Replace(text, ",", ".", 1)) }

var printedTimeParts = regexp.MustCompile(`^([\d.e+-]+) ?([pnuµμm]?s|[mhd])$`)

// printedSeconds reads a time from a tool whose m means minutes. Anything else is NaN.
func printedSeconds(text string) float64 {
	m := printedTimeParts.FindStringSubmatch(text)
	if m == nil {
		return math.NaN()
	}
	unit := m[2]
	if long, ok := map[string]string{"m": "min", "d": "day"}[unit]; ok {
		unit = long
	}
	return measure.UnitOf(unit).Convert(pointNumber(m[1]))
}

// binaryUnit resolves a unit from a tool whose KB is 1,024 bytes.
func binaryUnit(text string) measure.Unit {
	if len(text) >= 2 && text[1] == 'B' {
		text = text[:1] + "i" + text[1:]
	}
	return measure.UnitOf(text)
}

// percentile names one, without the zeros that a tool pads it with: p99.9.
func percentile(text string) string { return "p" + strconv.FormatFloat(pointNumber(text), 'f', -1, 64) }
