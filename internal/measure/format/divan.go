package format

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"bisectd/internal/measure"
)

const formatDivan = "divan"

var divanFormat = format{title: "divan", lines: func(s *scanner) lineReader { return &divanReader{scanner: s} }}

var (
	divanHeader = regexp.MustCompile(`^(.+?)\s+fastest\s+│ slowest\s+│ median\s+│ mean\s+│ samples\s+│ iters$`)
	divanBranch = regexp.MustCompile(`^([│ ]*)[├╰]─ (.+?)(?:\s{2,}(\S+ \S+|\(ignored\)))?$`)
	divanRate   = regexp.MustCompile(`^([\d.]+) ([KMGTP]?)(item/s|char/s|Hz)$`)
)

// divanReader reads divan's tree. A benchmark's time is its median.
type divanReader struct {
	scanner *scanner
	// path has the whole name of each node from the crate to the one in hand, and indent is the crate's.
	path   []string
	indent int
	// tally is the kind of allocation whose rows follow.
	tally    string
	counters int
}

func (d *divanReader) read(text []byte) bool {
	if endsWith(text, "│ iters") {
		if m := divanHeader.FindSubmatch(text); m != nil {
			*d = divanReader{scanner: d.scanner, path: []string{measure.TidyName(string(m[1]))}, indent: d.scanner.indent}
			return true
		}
	}
	if startsWith(text, "Timer precision: ") {
		return true
	}
	if d.path == nil || !holds(text, "│") && !holds(text, "─ ") {
		return false
	}
	// The tree is drawn with the bar that parts the cells, so they are counted from the right.
	const cellsAfterFirst = 5
	parts := strings.Split(string(text), "│")
	first, cells := string(text), []string(nil)
	if at := len(parts) - cellsAfterFirst; at > 0 && !strings.Contains(strings.Join(parts[at:], ""), "─ ") {
		first, cells = strings.TrimSpace(strings.Join(parts[:at], "│")), cellsOf("│"+strings.Join(parts[at:], "│")+"│", "│")
	}
	m := divanBranch.FindStringSubmatch(first)
	if m != nil {
		depth := 1 + max(0, d.scanner.indent-d.indent+utf8.RuneCountInString(m[1]))/len("|- ")
		above := d.path[:min(depth, len(d.path), maxDepth)]
		d.path, d.tally, d.counters = append(above, measure.TidyName(above[len(above)-1]+"::"+m[2])), "", 0
		first = m[3]
	}
	if cells != nil {
		d.readCells(strings.Trim(first, "│ "), cells)
	} else if d.scanner.atEnd || m != nil && m[3] != "" && m[3] != "(ignored)" {
		d.scanner.fault(d.scanner.line, "the benchmark's result is cut short")
	}
	return m != nil || cells != nil
}

func (d *divanReader) readCells(fastest string, cells []string) {
	c, name := d.scanner.collector(formatDivan), d.path[len(d.path)-1]
	slowest, median, mean, samples := cells[0], cells[1], cells[2], cells[3]
	switch q, isNumber := measure.ParseQuantity(median); {
	case fastest == "(ignored)":
		c.addTest(name, measure.Skipped)
	case samples != "":
		c.add(name, inSeconds, printedSeconds(median))
		c.add(name+" mean", inSeconds, printedSeconds(mean))
		c.add(name+" fastest", inSeconds, printedSeconds(fastest))
		c.add(name+" slowest", inSeconds, printedSeconds(slowest))
	case strings.HasSuffix(fastest, ":"):
		d.tally = measure.TidyName(strings.TrimSuffix(fastest, ":"))
	case !isNumber:
	case d.tally != "" && q.Unit.Base == "":
		c.add(spaced(name, d.tally, "count"), unitless, q.Value(measure.DecimalPoint))
	case d.tally != "":
		c.add(spaced(name, d.tally, "bytes"), q.Unit, q.Value(measure.DecimalPoint))
	default:
		unit, value := q.Unit, q.Value(measure.DecimalPoint)
		if m := divanRate.FindStringSubmatch(median); m != nil {
			unit, value = measure.UnitOf(m[3]), pointNumber(m[1]+m[2])
		}
		if name += " throughput"; d.counters > 0 {
			name += " " + unit.Base
		}
		d.counters++
		d.scanner.section(formatDivan, "").addRate(name, unit, value)
	}
}
