package measure

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The base units. A rate's base unit ends in PerSecond.
const (
	Seconds   = "s"
	Bytes     = "B"
	PerSecond = "/s"
)

// Unit is a written unit, resolved to its base.
type Unit struct {
	// Base is the unit of converted values. A unit that is not known is its own base.
	Base   string
	factor float64
}

// known maps each spelling to its unit. Those with capitals must match exactly.
var known = func() map[string]Unit {
	units := map[string]Unit{}
	for _, u := range []struct {
		base      string
		factor    float64
		spellings string
	}{
		{Seconds, 1e-12, "ps picosecond picoseconds"},
		{Seconds, 1e-9, "ns nsec nsecs nanos nanosecond nanoseconds"},
		{Seconds, 1e-6, "us µs μs usec usecs µsec micros microsecond microseconds"},
		{Seconds, 1e-3, "ms msec msecs millis millisecond milliseconds"},
		{Seconds, 1, "s sec secs second seconds"},
		{Seconds, 60, "min mins minute minutes"},
		{Seconds, 3600, "h hr hrs hour hours"},
		{Seconds, 86400, "day days"},
		{Bytes, 1, "b byte bytes"},
		{Bytes, 1e3, "kb kbyte kbytes kilobyte kilobytes"},
		{Bytes, 1e6, "mb mbyte mbytes megabyte megabytes"},
		{Bytes, 1e9, "gb gbyte gbytes gigabyte gigabytes"},
		{Bytes, 1e12, "tb tbyte tbytes terabyte terabytes"},
		{Bytes, 1 << 10, "Ki kib kibibytes"},
		{Bytes, 1 << 20, "Mi mib mebibytes"},
		{Bytes, 1 << 30, "Gi gib gibibytes"},
		{Bytes, 1 << 40, "Ti tib tebibytes"},
		{Bytes, 1e3 / 8, "kbit kbits"},
		{Bytes, 1e6 / 8, "Mb mbit mbits"},
		{Bytes, 1e9 / 8, "Gb gbit gbits"},
		{"B/s", 1e3 / 8, "kbps"},
		{"B/s", 1e6 / 8, "mbps"},
		{"B/s", 1e9 / 8, "gbps"},
		{"B/s", 1e3, "KBps kBps"},
		{"B/s", 1e6, "MBps"},
		{"B/s", 1e9, "GBps"},
		{"ops", 1, "op ops operations"},
		{"ops", 1e3, "kops"},
		{"ops", 1e6, "Mops"},
		{"elem", 1e3, "Kelem"},
		{"elem", 1e6, "Melem"},
		{"elem", 1e9, "Gelem"},
		{"req", 1, "req reqs requests"},
		{"req/s", 1, "rps"},
		{"queries/s", 1, "qps"},
		{"transactions/s", 1, "tps"},
		{"frames/s", 1, "fps"},
		{"ops/s", 1, "iops"},
		{PerSecond, 1, "hz"},
		{PerSecond, 1e3, "khz"},
		{"%", 1, "% percent pct"},
	} {
		for spelling := range strings.FieldsSeq(u.spellings) {
			units[spelling] = Unit{u.base, u.factor}
		}
	}
	return units
}()

// lookup reports whether a word is a known unit. If not, it is its own base.
func lookup(word string) (Unit, bool) {
	if u, ok := known[word]; ok {
		return u, true
	}
	if u, ok := known[strings.ToLower(strings.TrimSuffix(word, "."))]; ok {
		return u, true
	}
	return Unit{word, 1}, false
}

var perWord = regexp.MustCompile(`(?i)(^|[ _-])per[ _-]`)

// ParseUnit resolves a unit such as "ms", "MiB/s", "ns/op" or "pods per minute".
// It reports whether it knew the unit; any other is kept as it was written.
func ParseUnit(text string) (Unit, bool) {
	if strings.Contains(text, "per") || strings.Contains(text, "Per") {
		text = perWord.ReplaceAllString(text, "/")
	}
	above, below, isRatio := strings.Cut(text, "/")
	u, ok := lookup(strings.TrimSpace(above))
	if !isRatio {
		return u, ok
	}
	below = strings.TrimSpace(below)
	if per, _ := lookup(below); per.Base == Seconds {
		if above == "MS" {
			u = Unit{above, 1} // Megasamples.
		}
		return Unit{strings.TrimPrefix(u.Base+PerSecond, "1"), u.factor / per.factor}, true
	}
	perOperation := below == "op" || below == "iter" || below == "iteration"
	if !perOperation || u.Base != Seconds && u.Base != Bytes {
		u.Base += "/" + below
	}
	return u, ok
}

// UnitOf is ParseUnit for a format that says which of its fields is the unit.
func UnitOf(text string) Unit {
	u, _ := ParseUnit(text)
	return u
}

// Convert returns the value in the base unit.
func (u Unit) Convert(value float64) float64 {
	if cmp.Or(u.factor, 1) == 1 {
		return value
	}
	// Fifteen digits drop the rounding error, so that 44.6 ns is exactly 4.46e-8.
	var digits [32]byte
	value, _ = strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], value*u.factor, 'e', 14, 64)), 64)
	return value
}

// UnitFromName returns the unit that a name gives, and the name without it where it
// stands apart: "latency (ms)" is "latency", and "latency_ms" stays as it is.
func UnitFromName(name string) (string, Unit) {
	if strings.HasSuffix(name, ")") || strings.HasSuffix(name, "]") {
		open := strings.LastIndexAny(name, "([")
		if open <= 0 {
			return name, Unit{}
		}
		// In "latency (min)", min is the least and not minutes.
		if written := name[open+1 : len(name)-1]; written != "min" && len(written) > 0 {
			if u, ok := ParseUnit(written); ok {
				return strings.TrimSpace(name[:open]), u
			}
		}
		return name, Unit{}
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == ' ' || r == '.' || r == ',' })
	n := len(words)
	if n >= 3 && words[n-2] == "per" {
		u, _ := ParseUnit(words[n-3] + "/" + words[n-1])
		if u.isPhysical() {
			return name, u
		}
	} else if n >= 2 || strings.Contains(name, "/") && n == 1 {
		// Short words that are also something else: minimum, height, variant B, country.
		last := words[n-1]
		if u, _ := ParseUnit(strings.ToLower(last)); u.isPhysical() && !slices.Contains([]string{"min", "h", "b", "B", "S", "US", "day", "second"}, last) {
			return name, u
		}
	}
	return name, Unit{}
}

func (u Unit) isPhysical() bool {
	return u.Base == Seconds || u.Base == Bytes || strings.HasSuffix(u.Base, PerSecond)
}
