package format

import (
	"cmp"
	"regexp"
	"strings"

	"bisectd/internal/measure"
)

var (
	// libtestStart may follow what another thread printed without a line end.
	libtestStart   = regexp.MustCompile(`test (\S.*?)(?: - should panic)?\s+\.\.\.(?: |$)(.*)`)
	libtestRunning = regexp.MustCompile(`^running \d+ tests?$`)
	libtestBench   = regexp.MustCompile(`^bench:\s+([\d,.]+ \S+) \(\+/- [\d,.]+\)(?: = ([\d,.]+ \S+))?`)
	libtestVerdict = regexp.MustCompile(`^ignored(?:, .*)?$|(?:ok|FAILED)(?: \(time limit exceeded\))?(?: <[\d.]+s>)?$`)
)

// libtestReader reads the lines of Rust's own harness, for benchmarks and for tests.
// With --nocapture, what a test prints stands between its name and its verdict.
type libtestReader struct {
	scanner *scanner
	inRun   bool
	test    string
	// status is the last verdict that had a line to itself, and joined one at the end of the latest line.
	status, joined measure.Status
}

func (l *libtestReader) read(text []byte) bool {
	switch {
	case startsWith(text, "running ") && libtestRunning.Match(text):
		l.finish()
		l.inRun = true
		return false
	case l.inRun && (startsWith(text, "test result: ") || string(text) == "failures:" || string(text) == "successes:"):
		l.endTest(l.joined)
		l.inRun = false
		return true
	case startsWith(text, "test ") || l.inRun && holds(text, " ... "):
		if m := libtestStart.FindSubmatch(text); m != nil {
			return l.start(string(m[1]), m[2])
		}
	}
	return l.test != "" && l.inRun && l.readRest(text)
}

func (l *libtestReader) start(test string, rest []byte) bool {
	l.endTest(l.joined)
	l.test = test
	if l.readRest(rest) {
		return true
	}
	if l.scanner.atEnd && startsWith(rest, "bench:") {
		l.scanner.fault(l.scanner.line, "the benchmark's result is cut short")
	}
	if !l.inRun {
		l.test = ""
		return false
	}
	l.scanner.lines.headings.enter(test)
	if len(rest) > 0 {
		l.scanner.lines.read(rest)
	}
	return true
}

// readRest reports whether the text is the result of the test in hand, and nothing else.
func (l *libtestReader) readRest(text []byte) bool {
	if m := libtestBench.FindSubmatch(text); m != nil {
		l.scanner.addWritten(formatCargo, l.test, m[1])
		l.scanner.addWritten(formatCargo, l.test+" throughput", m[2])
		l.test, l.status, l.joined = "", "", ""
		return true
	}
	verdict := string(libtestVerdict.Find(text))
	switch {
	case verdict == "":
		l.joined = ""
	case strings.HasPrefix(verdict, "ok"):
		l.joined = measure.Passed
	case strings.HasPrefix(verdict, "FAILED"):
		l.joined = measure.Failed
	default:
		l.joined = measure.Skipped
	}
	if verdict == "" || len(verdict) < len(text) {
		// Text after a verdict comes from another thread, and does not change it.
		if l.status != "" && l.joined != measure.Failed {
			l.joined = ""
		}
		return false
	}
	if l.status == "" || l.status == measure.Passed && l.joined == measure.Failed {
		l.status = l.joined
	}
	l.joined = ""
	return true
}

// endTest records the test in hand. One without a verdict aborted or hung.
func (l *libtestReader) endTest(joined measure.Status) {
	if l.test != "" {
		l.scanner.collector(formatCargo).addTest(l.test, cmp.Or(joined, l.status, measure.Failed))
		l.scanner.lines.headings.enter("")
	}
	l.test, l.status, l.joined = "", "", ""
}

// finish does not take the end of a last line for a verdict, since the harness never went on.
func (l *libtestReader) finish() { l.endTest("") }
