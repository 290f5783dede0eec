package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

const formatGoTestJSON = "go-test-json"

// goEventReader reads the events of `go test -json`, in which packages interleave.
type goEventReader struct {
	scanner  *scanner
	packages map[string]*goPackage
	// running counts the running tests of all packages.
	running int
}

// goPackage is a package that has not ended.
type goPackage struct {
	running map[string]bool
	// output is the start of a line: a benchmark's name and its numbers come in separate events.
	output []byte
}

func readGoEvent(s *scanner, data []byte) error {
	var event struct {
		Action, Package, Test, Output string
		Elapsed                       numbers
	}
	if err := json.Unmarshal(data, &event); err != nil {
		return err
	}
	if !slices.Contains([]string{"start", "run", "pause", "cont", "pass", "fail", "skip", "output", "bench"}, event.Action) {
		return errOtherJSON
	}
	g, c := &s.goTestJSON, s.collector(formatGoTestJSON)
	pkg, test := measure.TidyName(event.Package), measure.TidyName(event.Test)
	status, isEnd := goStatuses[strings.ToUpper(event.Action)]
	switch {
	case event.Action == "output":
		g.readOutput(pkg, test, event.Output)
	case isEnd && test == "":
		g.endPackage(pkg, status)
		if pkg != "" {
			c.addTest(pkg, status, event.Elapsed...)
		}
	// A benchmark has no end event unless it fails, and its name stands for its time per operation.
	case strings.HasPrefix(test, "Benchmark"):
		if isEnd {
			c.addTest(qualified(pkg, test), status)
		}
	case isEnd:
		g.setRunning(pkg, test, false)
		c.addTest(qualified(pkg, test), status, event.Elapsed...)
	case test != "":
		g.setRunning(pkg, test, event.Action != "pause")
	}
	return nil
}

func (g *goEventReader) open(pkg string) *goPackage {
	const mostAtOnce = 1000
	p := g.packages[pkg]
	if p == nil {
		if p = (&goPackage{running: map[string]bool{}}); len(g.packages) < mostAtOnce {
			g.packages[pkg] = p
		}
	}
	return p
}

func (g *goEventReader) setRunning(pkg, test string, running bool) {
	p := g.open(pkg)
	g.running -= len(p.running)
	if running && g.running+len(p.running) < g.scanner.limits.names {
		p.running[test] = true
	} else {
		delete(p.running, test)
	}
	g.running += len(p.running)
}

// readOutput finds benchmarks and `name: value` lines in what the tests print.
func (g *goEventReader) readOutput(pkg, test, output string) {
	const longest = 4 << 10
	p := g.open(pkg)
	p.output = append(p.output, output[:min(len(output), longest-len(p.output))]...)
	if !strings.HasSuffix(output, "\n") {
		return
	}
	if text := bytes.TrimSpace(p.output); len(text) > 0 {
		if g.scanner.goBench.pkg = pkg; !g.scanner.goBench.read(text) && !startsWith(text, "=== ") && !startsWith(text, "--- ") {
			g.scanner.indent = len(p.output) - len(bytes.TrimLeft(p.output, " \t"))
			g.scanner.lines.headings.enter(test)
			g.scanner.lines.read(text)
		}
	}
	p.output = p.output[:0]
}

// endPackage fails, in a package that failed, the tests that never ended: they panicked, hung or exited.
func (g *goEventReader) endPackage(pkg string, status measure.Status) {
	p := g.open(pkg)
	if status == measure.Failed {
		for test := range sorted(p.running) {
			g.scanner.collector(formatGoTestJSON).addTest(qualified(pkg, test), measure.Failed)
		}
	}
	g.running -= len(p.running)
	delete(g.packages, pkg)
}

func (g *goEventReader) finish(lastLine int) {
	for pkg, p := range sorted(g.packages) {
		if len(p.running) > 0 {
			g.scanner.fault(lastLine, "the events are cut short while tests of %s are running", cmp.Or(pkg, "the package"))
		}
		g.endPackage(pkg, measure.Failed)
	}
}
