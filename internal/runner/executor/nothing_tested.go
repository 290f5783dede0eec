package executor

import (
	"bytes"
	"encoding/json"
	"regexp"

	"bisectd/internal/runner/attempt"
)

// maxSummary is more than any line in which `go test` sums up a package.
const maxSummary = 1 << 10

var (
	packageSummary = regexp.MustCompile(`^(ok  |\?   |FAIL)\t\S+[\t ](.*)`)
	benchmarkLine  = regexp.MustCompile(`^Benchmark\S*\s+\d+\s+\d`)
)

// goTests counts, in one stream, what `go test` says about each package.
type goTests struct {
	line []byte
	// warned is set between a warning that no test matched and its package's summary.
	warned bool

	ran, cached, empty int
	// A test binary that is run by itself prints these, and no summary.
	warnings, passes int
}

func (g *goTests) Write(text []byte) (int, error) {
	for piece := range bytes.Lines(text) {
		if g.ran > 0 {
			break
		}
		g.line = append(g.line, piece[:min(len(piece), maxSummary-len(g.line))]...)
		if piece[len(piece)-1] == '\n' {
			g.read(g.line)
			g.line = g.line[:0]
		}
	}
	return len(text), nil
}

func (g *goTests) read(line []byte) {
	if bytes.HasPrefix(line, []byte(`{"Time":`)) {
		var event struct{ Output string }
		if json.Unmarshal(line, &event) != nil {
			return
		}
		line = []byte(event.Output)
	}
	line = bytes.TrimRight(line, "\r\n")
	switch {
	case string(line) == "testing: warning: no tests to run":
		g.warnings++
		g.warned = true
	case string(line) == "PASS":
		g.passes++
	case bytes.HasPrefix(line, []byte("Benchmark")) && benchmarkLine.Match(line):
		g.ran++
	case len(line) > 4 && line[4] == '\t':
		if m := packageSummary.FindSubmatch(line); m != nil {
			g.sumUp(m[2])
		}
	}
}

func (g *goTests) sumUp(outcome []byte) {
	switch {
	case g.warned || bytes.Contains(outcome, []byte("[no test")):
		g.empty++
	case bytes.HasPrefix(outcome, []byte("(cached)")):
		g.cached++
	default:
		g.ran++
	}
	g.warned = false
}

// nothingTested says how a command tested nothing, unless some package really ran.
func nothingTested(stdout, stderr *goTests) attempt.NothingTested {
	warnings := stdout.warnings + stderr.warnings
	switch {
	case stdout.ran+stderr.ran > 0:
		return ""
	case stdout.cached+stderr.cached > 0:
		return attempt.Cached
	case stdout.empty+stderr.empty > 0, warnings > 0 && stdout.passes+stderr.passes <= warnings:
		return attempt.NoTests
	}
	return ""
}
