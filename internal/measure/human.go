package measure

import (
	"math"
	"strconv"
	"strings"
)

// multiple is a unit in which to print values from a size upward.
type multiple struct {
	from, size float64
	name       string
}

var (
	ofSeconds = []multiple{{0, 1e-12, "ps"}, {1e-9, 1e-9, "ns"}, {1e-6, 1e-6, "µs"}, {1e-3, 1e-3, "ms"}, {1, 1, "s"}, {300, 60, "min"}, {7200, 3600, "h"}}
	ofBytes   = []multiple{{0, 1, "B"}, {1e3, 1e3, "kB"}, {1e6, 1e6, "MB"}, {1e9, 1e9, "GB"}, {1e12, 1e12, "TB"}}
	ofCounts  = []multiple{{0, 1, ""}, {1e5, 1e3, "k"}, {1e6, 1e6, "M"}, {1e9, 1e9, "G"}, {1e12, 1e12, "T"}}
)

// Human prints a value of a base unit to three digits, in the multiple that
// people would use: "2.63 s", "870 ns", "1.2 MB", "95 pods/s".
func Human(value float64, base string) string {
	if value == 0 || math.IsNaN(value) || math.IsInf(value, 0) {
		return join(strconv.FormatFloat(value, 'g', -1, 64), base)
	}
	size, suffix := Multiple(value, base)
	value /= size
	if size = math.Abs(value); size >= 1000 && size < 1e6 {
		return strconv.FormatFloat(value, 'f', 0, 64) + suffix
	}
	return strconv.FormatFloat(threeDigits(value), 'g', -1, 64) + suffix
}

// Multiple returns the size of the multiple in which Human prints a value, and
// what it puts after the number, so that an axis can keep to one.
func Multiple(value float64, base string) (size float64, suffix string) {
	above, _, _ := strings.Cut(base, "/")
	multiples, named := map[string][]multiple{Seconds: ofSeconds, Bytes: ofBytes}[above]
	if value == 0 {
		return 1, join("", base)
	}
	if !named {
		m := chooseMultiple(value, ofCounts)
		return m.size, join(m.name, base)
	}
	m := chooseMultiple(value, multiples)
	return m.size, join("", m.name+base[len(above):])
}

func chooseMultiple(value float64, multiples []multiple) multiple {
	// Rounding first makes 999.7 ms "1 s".
	size := math.Abs(threeDigits(value))
	chosen := multiples[0]
	for _, m := range multiples {
		if size >= m.from {
			chosen = m
		}
	}
	return chosen
}

func threeDigits(value float64) float64 {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	return value
}

func join(number, unit string) string {
	if unit == "" || unit == "%" || unit[0] == '/' {
		return number + unit
	}
	return number + " " + unit
}
