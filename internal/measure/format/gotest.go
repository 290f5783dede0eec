package format

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"bisectd/internal/measure"
)

const formatGoTest = "go-test"

var (
	goTestEnd    = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \(([\d.]+)(?:s| seconds)\)$`)
	goPackageEnd = regexp.MustCompile(`^(ok|FAIL)\s+(\S+)\s+(?:[\d.]+s|\(cached\)|\[\w+ failed\])`)
	goTestLog    = regexp.MustCompile(`^\S+\.go:\d+:`)
	goTimedOut   = regexp.MustCompile(`^(\S+) \([\d.hms]+\)$`)
	goStatuses   = map[string]measure.Status{"PASS": measure.Passed, "FAIL": measure.Failed, "SKIP": measure.Skipped, "ok": measure.Passed}
)

// goTestReader reads the output of `go test`, which names a package after its
// tests, and gives the outcomes of subtests only when their top test ends.
type goTestReader struct {
	scanner *scanner
	ended   []goOutcome
	// open holds the tests that have started and have no outcome yet.
	open     map[string]*goOpenTest
	printing string
	// timedOut holds the tests that a timeout's panic lists as running, and inList says that the list goes on.
	timedOut map[string]bool
	inList   bool
}

type goOutcome struct {
	name    string
	status  measure.Status
	seconds float64
}

type goOpenTest struct {
	isPaused, isParallel bool
	// returned says that its parent went on to another subtest.
	returned bool
	// logged says that it or a subtest called Log, Error, Fatal or Skip, whose lines look alike.
	logged    bool
	lastChild *goOpenTest
}

func (g *goTestReader) read(text []byte) bool {
	if event, ok := bytes.CutPrefix(text, []byte("=== ")); ok {
		verb, name, _ := strings.Cut(string(event), " ")
		return g.readEvent(verb, measure.TidyName(name))
	}
	if text[len(text)-1] == ')' && holds(text, "--- ") {
		if m := goTestEnd.FindSubmatch(text); m != nil {
			name := measure.TidyName(string(m[2]))
			seconds, _ := strconv.ParseFloat(string(m[3]), 64)
			delete(g.open, name)
			g.setPrinting(name)
			if g.ended = append(g.ended, goOutcome{name, goStatuses[string(m[1])], seconds}); len(g.ended) > g.scanner.limits.names {
				g.endPackage("")
			}
			return true
		}
	}
	if startsWith(text, "ok") || startsWith(text, "FAIL") {
		if m := goPackageEnd.FindSubmatch(text); m != nil {
			status := goStatuses[string(m[1])]
			if status == measure.Failed {
				g.endOpen()
			}
			clear(g.open)
			g.timedOut = nil
			g.setPrinting("")
			g.endPackage(string(m[2]))
			g.scanner.collector(formatGoTest).addTest(string(m[2]), status)
			return true
		}
	}
	if len(g.open) > 0 {
		g.readOutput(text)
	}
	return false
}

func (g *goTestReader) readEvent(verb, name string) bool {
	test := g.open[name]
	switch {
	case strings.HasPrefix(name, "Benchmark"):
		return false
	case verb == "NAME":
	case verb == "PAUSE":
		if test != nil {
			test.isPaused, test.isParallel = true, true
		}
	case verb == "CONT" && test != nil:
		test.isPaused = false
	case (verb == "RUN" || verb == "CONT") && len(g.open) < g.scanner.limits.names:
		g.open[name] = &goOpenTest{}
		if line := g.lineage(name); len(line) > 1 {
			parent := g.open[line[1]]
			if sibling := parent.lastChild; sibling != nil && !sibling.isParallel {
				sibling.returned = true
			}
			parent.lastChild = g.open[name]
		}
	default:
		return false
	}
	g.setPrinting(name)
	return true
}

func (g *goTestReader) setPrinting(name string) {
	g.printing = name
	g.scanner.lines.headings.enter(name)
}

// lineage returns the open tests among a test and its ancestors, the innermost first.
func (g *goTestReader) lineage(name string) (names []string) {
	for ; name != ""; name = name[:max(0, strings.LastIndexByte(name, '/'))] {
		if g.open[name] != nil {
			names = append(names, name)
		}
	}
	return names
}

func (g *goTestReader) readOutput(text []byte) {
	if g.inList {
		m := goTimedOut.FindSubmatch(text)
		if g.inList = m != nil; g.inList {
			for _, name := range g.lineage(measure.TidyName(string(m[1]))) {
				g.timedOut[name] = true
			}
		}
	} else if string(text) == "running tests:" {
		g.inList, g.timedOut = true, map[string]bool{}
	} else if test := g.open[g.printing]; test != nil && !test.logged && goTestLog.Match(text) {
		for _, name := range g.lineage(g.printing) {
			g.open[name].logged = true
		}
	}
}

// isRunning says that a test had not returned when the output ended.
func (g *goTestReader) isRunning(name string) bool {
	if len(g.timedOut) > 0 {
		return g.timedOut[name]
	}
	for _, name := range g.lineage(name) {
		if g.open[name].returned {
			return false
		}
	}
	return true
}

// endOpen fails the tests that never ended: they panicked, hung or exited. A
// subtest that had returned in silence has passed; of one that logged, Go does not say.
func (g *goTestReader) endOpen() {
	waiting := map[string]bool{}
	for name, test := range g.open {
		if test.isPaused {
			for _, name := range g.lineage(name) {
				waiting[name] = true
			}
		}
	}
	unknown := 0
	for name, test := range sorted(g.open) {
		switch {
		case !test.isPaused && g.isRunning(name):
			g.ended = append(g.ended, goOutcome{name, measure.Failed, -1})
		case waiting[name]:
		case test.logged:
			g.ended, unknown = append(g.ended, goOutcome{name, measure.Skipped, -1}), unknown+1
		default:
			g.ended = append(g.ended, goOutcome{name, measure.Passed, -1})
		}
	}
	if unknown > 0 {
		g.scanner.collector(formatGoTest).note("subtests that logged something before their parent hung or exited count as skipped, since only go test -json says how they ended")
	}
}

func (g *goTestReader) endPackage(pkg string) {
	for _, t := range g.ended {
		if c := g.scanner.collector(formatGoTest); t.seconds < 0 {
			c.addTest(qualified(pkg, t.name), t.status)
		} else {
			c.addTest(qualified(pkg, t.name), t.status, t.seconds)
		}
	}
	g.ended = g.ended[:0]
}

func (g *goTestReader) finish() {
	g.endOpen()
	g.endPackage("")
}
