package format

import (
	"bytes"
	"regexp"
)

const formatBenchmarkJS = "benchmark-js"

var benchmarkJSFormat = format{title: "benchmark.js", lines: func(s *scanner) lineReader { return &benchmarkJSReader{scanner: s} }}

var benchmarkJSResult = regexp.MustCompile(`^(.+?)\s+x\s+([\d,.]+) ops/sec\b.*%`)

// benchmarkJSReader reads a benchmark as it prints itself. A script prints the name of a suite, if anything does.
type benchmarkJSReader struct {
	scanner *scanner
	started bool
}

func (b *benchmarkJSReader) read(text []byte) bool {
	if b.started && b.scanner.atEnd && holds(text, " x ") && holds(text, " ops") && !benchmarkJSResult.Match(text) {
		b.scanner.fault(b.scanner.line, "the benchmark's result is cut short")
	}
	if bytes.IndexByte(text, '%') < 0 || !holds(text, "ops/sec") {
		// The usual end of a suite is no heading of the next.
		return b.started && (startsWith(text, "Fastest is ") || startsWith(text, "Slowest is "))
	}
	m := benchmarkJSResult.FindSubmatch(text)
	if m != nil {
		b.started = true
		b.scanner.section(formatBenchmarkJS, b.scanner.heading()).addRate(string(m[1]), inOpsPerSecond, pointNumber(string(m[2])))
	}
	return m != nil
}
