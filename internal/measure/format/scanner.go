package format

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

// maxLine is the longest line that can be a result. A longer one is taken in
// pieces, which only documents and patterns read.
const maxLine = 60 << 10

const noBreakSpace = "\u00a0"

// scanner finds results in a stream of text. It holds one line, or one JSON or
// XML document, at a time.
type scanner struct {
	limits  limits
	readers []lineReader
	// The readers that others call on.
	goBench    goBenchReader
	goTest     goTestReader
	goTestJSON goEventReader
	lines      linesReader
	patterns   patternReader

	json jsonLexer
	xml  xmlLexer
	// open is the document being gathered, or nil, and openedAt its first line.
	open     document
	openedAt int
	// inComment says that an XML comment outside any document has not ended.
	inComment bool

	partial []byte
	line    int
	// indent counts the spaces and tabs that were trimmed from the start of the row in hand.
	indent int
	// midLine says that partial continues a line that was too long.
	midLine bool
	// atEnd says that the line in hand is the last, and has no line end.
	atEnd bool

	collectors map[string]*collector
	sections   map[string]*sectionNames
	// err is the first result that could not be read.
	err error
	// hint may explain why no results were found.
	hint string
}

func newScanner(l limits, patterns []measure.Pattern) *scanner {
	s := &scanner{limits: l, line: 1, collectors: map[string]*collector{}, sections: map[string]*sectionNames{}}
	s.goBench = goBenchReader{scanner: s, worse: map[string]measure.Direction{}}
	s.goTest = goTestReader{scanner: s, open: map[string]*goOpenTest{}}
	s.goTestJSON = goEventReader{scanner: s, packages: map[string]*goPackage{}}
	s.lines = linesReader{scanner: s, numbers: numberQueue{into: newCollector(l)}}
	s.patterns = patternReader{patterns: patterns, numbers: numberQueue{into: newCollector(l)}, unread: map[string]string{}}
	for _, f := range formats {
		if f.lines != nil {
			s.readers = append(s.readers, f.lines(s))
		}
	}
	return s
}

// collector returns that of a format, which from then on counts as recognised.
func (s *scanner) collector(format string) *collector {
	c := s.collectors[format]
	if c == nil {
		c = newCollector(s.limits)
		s.collectors[format] = c
	}
	return c
}

// addWritten records a number and unit as a tool prints them, with a decimal point.
func (s *scanner) addWritten(format, name string, text []byte) {
	if q, ok := measure.ParseQuantity(string(text)); ok {
		s.collector(format).add(name, q.Unit, q.Value(measure.DecimalPoint))
	}
}

func (s *scanner) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *scanner) fault(line int, format string, args ...any) {
	if s.err == nil {
		s.err = refusal.Invalid("", "line %d: %s", line, fmt.Sprintf(format, args...))
	}
}

func (s *scanner) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		room := rest[:min(len(rest), maxLine-len(s.partial))]
		text, _, ended := bytes.Cut(room, []byte("\n"))
		s.partial, rest = append(s.partial, text...), rest[len(text):]
		if ended {
			s.endLine()
			rest = rest[1:]
		} else if len(s.partial) == maxLine {
			s.splitLine()
		}
	}
	return len(p), nil
}

func (s *scanner) endLine() {
	s.take(s.partial, true)
	s.partial, s.midLine = s.partial[:0], false
	s.line++
}

// splitLine passes on most of a long line, cut where no number or tag is split.
func (s *scanner) splitLine() {
	const slack = 4 << 10
	cut, endsRow := len(s.partial), false
	if at := bytes.LastIndexByte(s.partial, '\r'); at >= 0 {
		cut, endsRow = at+1, true
	} else if at := bytes.LastIndexAny(s.partial[cut-slack:], ",>"); at >= 0 {
		cut += at + 1 - slack
	}
	s.take(s.partial[:cut], endsRow)
	s.partial, s.midLine = s.partial[:copy(s.partial, s.partial[cut:])], !endsRow
}

// take reads a line, or a piece of one. A carriage return starts a new row
// within it, as it does for a progress bar.
func (s *scanner) take(text []byte, ends bool) {
	for starts := !s.midLine; ; starts = true {
		row, rest, more := bytes.Cut(text, []byte("\r"))
		if bytes.IndexByte(row, ansi.ESC) >= 0 {
			row = []byte(ansi.Strip(string(row)))
		}
		if len(row) > 0 {
			s.patterns.read(row, s.line)
		}
		// A report that was pasted from a page has no-break spaces.
		if bytes.IndexByte(row, noBreakSpace[0]) >= 0 {
			row = bytes.ReplaceAll(row, []byte(noBreakSpace), []byte(" "))
		}
		if starts {
			// A command that prints a file brings that file's byte order mark along.
			indented := withoutTimestamp(bytes.TrimPrefix(row, []byte("\uFEFF")))
			row = bytes.TrimLeft(indented, " \t")
			s.indent = len(indented) - len(row)
		}
		if ends || more {
			row = bytes.TrimRight(row, " \t")
		}
		s.takeRow(row, starts, ends || more)
		if text = rest; len(rest) == 0 {
			return
		}
	}
}

func (s *scanner) takeRow(row []byte, starts, ends bool) {
	if row = s.gather(row, starts, ends); len(row) == 0 || !starts || !ends {
		return
	}
	for _, r := range s.readers {
		if r.read(row) {
			return
		}
	}
}

// readerOf returns the scanner's reader of a type, for a format whose lines and JSON share what they have read.
func readerOf[R lineReader](s *scanner) (reader R) {
	for _, r := range s.readers {
		if found, ok := r.(R); ok {
			reader = found
		}
	}
	return reader
}

// withoutTimestamp drops the RFC 3339 time that CI and container logs put before each line.
func withoutTimestamp(text []byte) []byte {
	if len(text) < len("2006-01-02T15:04:05Z") || text[4] != '-' || text[10] != 'T' || text[13] != ':' {
		return text
	}
	return bytes.TrimPrefix(bytes.TrimLeft(text, "0123456789-+:.TZ"), []byte(" "))
}

// end takes the last line, and what the readers hold back.
func (s *scanner) end() {
	s.atEnd = true
	last := s.line
	if len(s.partial) == 0 {
		last--
	}
	s.endLine()
	if s.open != nil {
		s.fault(last, "the %s that starts on line %d is cut short", s.open.language(), s.openedAt)
	}
	for _, r := range s.readers {
		if f, ok := r.(finisher); ok {
			f.finish()
		}
	}
	s.goTestJSON.finish(last)
	s.lines.numbers.flush()
}

// report follows end. Its format is the one with the most to say, and a name
// may still come with several units.
func (s *scanner) report() Report {
	if c := s.lines.numbers.into; c.measurements.len() > 0 {
		s.collectors[formatLines] = c
	}
	var reports []Report
	for format, c := range s.collectors {
		r := s.sections[format].qualify(c.report(format))
		switch format {
		case formatGoBench:
			s.goBench.dropProcs(r)
		case formatLines:
			if r = s.lines.headings.untag(r); len(s.collectors) > 1 {
				separateMixedUnits(r.Measurements)
			}
		}
		reports = append(reports, r)
	}
	if len(reports) == 1 {
		return reports[0]
	}
	// A log beside another format yields lines, and those do not name the format.
	weight := func(r Report) int {
		if r.Format == formatLines {
			return -1
		}
		return len(r.Measurements)
	}
	slices.SortFunc(reports, func(a, b Report) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.Format, b.Format))
	})
	if last := len(reports) - 1; last > 0 && reports[last].Format == formatLines {
		keepDurationsApart(reports[:last], reports[last])
	}
	return join(reports)
}

func (s *scanner) overflowed() bool {
	for _, c := range s.collectors {
		if c.overflowed() {
			return true
		}
	}
	return s.lines.numbers.into.overflowed()
}
