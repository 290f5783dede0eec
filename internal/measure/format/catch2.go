package format

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

const formatCatch2 = "catch2"

var catch2Format = format{
	title: "Catch2",
	lines: func(s *scanner) lineReader { return &catch2Reader{scanner: s} },
	xml:   []xmlFormat{{title: "Catch2", root: "<Catch2TestRun", read: readCatch2}, {title: "Catch2", root: "<Catch ", read: readCatch2}},
}

// readCatch2 reads the XML reporter. Sections are subtests.
func readCatch2(s *scanner, decoder *xml.Decoder) error {
	var (
		c            = s.collector(formatCatch2)
		path         = []string{""} // The whole name of each open test and section.
		benchmark    string
		benchmarks   namesakes
		hasBenchmark bool
	)
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if tag, ok := token.(xml.EndElement); ok && (tag.Name.Local == "TestCase" || tag.Name.Local == "Section") {
			path = path[:len(path)-1]
		}
		tag, ok := token.(xml.StartElement)
		if !ok {
			continue
		}
		switch test := path[len(path)-1]; tag.Name.Local {
		case "TestCase":
			path, hasBenchmark = append(path, measure.TidyName(attribute(tag, "name"))), false
		case "Section":
			path = append(path, measure.TidyName(test+"/"+attribute(tag, "name")))
		case "BenchmarkResults":
			benchmark, hasBenchmark = catch2Name(&benchmarks, test, attribute(tag, "name"), s.limits), true
		case "mean":
			s.section(formatCatch2, test).add(benchmark, inNanoseconds, pointNumber(attribute(tag, "value")))
		case "failed":
			c.addTest(benchmark, measure.Failed)
		case "OverallResult", "OverallResults":
			// A case that runs benchmarks takes as long as they are set to, and may share their name.
			if seconds := attribute(tag, "durationInSeconds"); seconds != "" && len(path) == 2 && !hasBenchmark {
				c.addTest(test, catch2Status(tag), pointNumber(seconds))
			} else if len(path) > 1 {
				c.addTest(test, catch2Status(tag))
			}
		}
	}
}

func catch2Status(tag xml.StartElement) measure.Status {
	switch {
	case attribute(tag, "success") == "false" || pointNumber(attribute(tag, "failures")) > 0:
		return measure.Failed
	case attribute(tag, "skipped") == "true" || pointNumber(attribute(tag, "skips")) > 0:
		return measure.Skipped
	}
	return measure.Passed
}

// catch2Name numbers the benchmarks of one name in one test, as GENERATE makes them.
func catch2Name(seen *namesakes, test, name string, l limits) string {
	whole := measure.TidyName(test + " " + name)
	return name + strings.TrimPrefix(seen.apart(whole, l), whole)
}

const catch2Time = `[\d.e+-]+ (?:[num]?s|m)`

var (
	catch2Counts = regexp.MustCompile(`^(?:(.*\S)\s+)?\d+\s+\d+\s+(` + catch2Time + `)(?: |$)`)
	catch2Times  = regexp.MustCompile(`^(?:(.*?)\s+)??(` + catch2Time + `)\s+` + catch2Time + `\s+` + catch2Time + `$`)
)

// catch2Reader reads the console reporter, which names only the tests that do not pass.
type catch2Reader struct {
	scanner *scanner
	// title is the test and its sections. They stand between two rules, and dots follow.
	title, lastBlock, block []string
	// titleLines is how many more lines may belong to the block.
	titleLines, ruleIndent int

	// nameWidth is where the table in hand wraps names, or 0 outside one.
	nameWidth int
	// meanOnly says that a benchmark has one row, under --benchmark-no-analysis.
	meanOnly bool
	// wrapped holds the lines before a row, which may start its name.
	wrapped []string
	// name is the benchmark whose mean comes next, and startedAt its line, or 0.
	name       string
	startedAt  int
	benchmarks namesakes
}

func (c *catch2Reader) read(text []byte) bool {
	const shortestRule = 40
	if len(text) >= shortestRule && (text[0] == '-' || text[0] == '.' || text[0] == '=') && isRule(text, text[0]) {
		c.readRule(text[0])
		return false
	}
	if c.titleLines > 0 {
		// Sections are indented. Any other line is more of the test's name.
		if len(c.block) == 1 && c.scanner.indent == c.ruleIndent {
			c.block[0] = measure.TidyName(c.block[0] + " " + string(text))
		} else {
			c.block = append(c.block, measure.TidyName(string(text)))
		}
		c.titleLines--
	}
	if startsWith(text, "benchmark name ") && holds(text, " samples ") && holds(text, " iterations ") {
		c.finish()
		c.meanOnly, c.nameWidth = endsWith(text, " mean"), strings.Index(string(text), "samples")-2
		if c.meanOnly {
			c.nameWidth -= len("     ") // The heading is then aligned to the right.
		}
		c.nameWidth = max(c.nameWidth, 1)
		return true
	}
	if len(c.title) > 0 && endsWith(text, ": FAILED:") {
		c.scanner.collector(formatCatch2).addTest(c.title[0], measure.Failed)
		return true
	} else if len(c.title) > 0 && endsWith(text, ": SKIPPED:") {
		c.scanner.collector(formatCatch2).addTest(c.title[0], measure.Skipped)
		return true
	}
	return c.nameWidth > 0 && c.readRow(string(text)) || startsWith(text, "Randomness seeded to: ")
}

func (c *catch2Reader) readRule(drawnWith byte) {
	c.wrapped = nil
	switch drawnWith {
	case '-':
		const longestTitle = 20
		c.lastBlock, c.block, c.titleLines, c.ruleIndent = c.block, nil, longestTitle, c.scanner.indent
	case '.':
		c.finish()
		c.title, c.titleLines = c.lastBlock, 0
	case '=':
		c.finish()
		*c = catch2Reader{scanner: c.scanner}
	}
}

func (c *catch2Reader) readRow(line string) bool {
	if m := catch2Times.FindStringSubmatch(line); m != nil {
		// The standard deviation's row looks like the mean's, which comes first.
		if c.startedAt > 0 {
			c.add(spaced(c.name, m[1]), m[2])
		}
	} else if m := catch2Counts.FindStringSubmatch(line); m != nil {
		c.refuseUnfinished()
		if c.name, c.startedAt = c.unwrap(m[1]), c.scanner.line; c.meanOnly {
			c.add(c.name, m[2])
		}
	} else if before, _, failed := strings.Cut(line, "Benchmark failed ("); failed {
		if c.startedAt == 0 {
			c.name = c.unwrap(strings.TrimSpace(before))
		}
		c.scanner.collector(formatCatch2).addTest(c.name, measure.Failed)
		c.startedAt = 0
	} else {
		const mostLines = 30
		c.wrapped = append(c.wrapped[max(0, len(c.wrapped)-mostLines):], measure.TidyName(strings.SplitN(line, "  ", 2)[0]))
		return false
	}
	c.wrapped = nil
	return true
}

// unwrap puts before the end of a name the lines that were too full to take it.
// Any other line is something that the test printed.
func (c *catch2Reader) unwrap(name string) string {
	for _, before := range slices.Backward(c.wrapped) {
		next, _, _ := strings.Cut(name, " ")
		switch {
		case name == "":
			name = before
		case before == "" || len(before) > c.nameWidth || len(before)+1+len(next) <= c.nameWidth:
			return name
		case len(before) == c.nameWidth && strings.HasSuffix(before, "-"):
			name = strings.TrimSuffix(before, "-") + name
		case strings.ContainsAny(before[len(before)-1:], `.:/\-`) || next[0] == '<':
			name = before + name
		default:
			name = before + " " + name
		}
	}
	return name
}

func (c *catch2Reader) add(name, mean string) {
	test := strings.Join(c.title, "/")
	c.scanner.section(formatCatch2, test).add(catch2Name(&c.benchmarks, test, name, c.scanner.limits), inSeconds, printedSeconds(mean))
	c.startedAt = 0
}

func (c *catch2Reader) refuseUnfinished() {
	if c.startedAt > 0 {
		c.scanner.fault(c.startedAt, "the result of the benchmark %q is cut short", c.name)
	}
	c.startedAt = 0
}

func (c *catch2Reader) finish() {
	c.refuseUnfinished()
	c.nameWidth = 0
}
