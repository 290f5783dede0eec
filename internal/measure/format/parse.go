package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bisectd/internal/measure/profile"
	"bisectd/internal/refusal"
)

// MaxFile is the size of the largest result file, in bytes.
const MaxFile = 256 << 20

// FileMemory is a soft memory limit (see debug.SetMemoryLimit) for a process that
// only parses. Without one, the collector lets the heap grow to twice what is in use.
const FileMemory = 400 << 20

var fileLimits = limits{names: 1_000_000, values: 10_000_000, document: MaxFile}

// Parse reads one result file in any known format. A file that is unknown, cut
// short, ambiguous or too large is refused.
func Parse(r io.Reader) (Report, error) {
	text := bufio.NewReaderSize(transform.NewReader(&sizeLimiter{r, MaxFile}, unicode.BOMOverride(transform.Nop)), headSize)
	head, err := text.Peek(headSize)
	if err == nil && !profile.Packed(head) {
		head = head[:bytes.LastIndexAny(head, "\r\n")+1]
	} else if err != nil && !errors.Is(err, io.EOF) {
		return Report{}, err
	} else if len(bytes.TrimSpace(head)) == 0 {
		return Report{}, refusal.Invalid("", "the file is empty; check that the tool finished writing it")
	}
	isXML := startsWith(bytes.TrimSpace(head), "<?xml")
	var report Report
	switch {
	case profile.Packed(head), profile.Folded(head):
		report, err = readProfile(text, newCollector(fileLimits))
	case isTable(head):
		report, err = readTable(text, newCollector(fileLimits))
	default:
		report, err = scan(text)
	}
	// What looks like results in another tool's XML is the text of its messages.
	if isXML && report.Format == formatLines {
		err = refusal.Invalid("", "this XML is in no known format; have the tool write JUnit XML")
	} else if err == nil {
		err = refuseMixedUnits(report.Measurements)
	}
	if err != nil {
		return Report{}, err
	}
	return report, nil
}

// scan reads a file as Output would, but stops at the first thing that it cannot read.
func scan(text io.Reader) (Report, error) {
	s := newScanner(fileLimits, nil)
	s.lines.numbers.oneWriter = true
	for !s.atEnd {
		if _, err := io.CopyN(s, text, 1<<20); errors.Is(err, io.EOF) {
			s.end()
		} else if err != nil {
			return Report{}, err
		}
		if s.overflowed() {
			s.fail(refuseNames(fileLimits))
		}
		if s.err != nil {
			return Report{}, s.err
		}
	}
	report := s.report()
	// Beside another format, lines are only its log, where a guess does no harm.
	if q := s.lines.numbers.guessed; q != nil && report.Format == formatLines {
		s.fault(q.line, "%v", q.Ambiguity())
	}
	if report.Format == "" {
		s.fail(refusal.Invalid("", "%s; the known formats are %s", cmp.Or(s.hint, "no results were found"), Known))
	}
	return report, s.err
}

func refuseNames(l limits) error {
	return refusal.TooLarge("", "the file holds more than %d metrics or tests; split it, or keep ids and times out of the names", l.names)
}

// sizeLimiter refuses a file past its limit, where io.LimitReader would cut it silently.
type sizeLimiter struct {
	r    io.Reader
	left int
}

func (l *sizeLimiter) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if l.left -= n; l.left < 0 {
		return 0, refusal.TooLarge("", "the file is larger than %d MiB; split it into several", MaxFile>>20)
	}
	return n, err
}
