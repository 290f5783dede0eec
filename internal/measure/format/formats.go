package format

import (
	"encoding/xml"
	"strings"
)

// format says how to read what one tool writes. A tool may write in several ways.
type format struct {
	// title names the format for people.
	title string
	// lines makes a reader for one text.
	lines func(*scanner) lineReader
	json  []jsonFormat
	xml   []xmlFormat
}

// lineReader reads a format whose results are lines among others.
type lineReader interface {
	// read takes a line that is trimmed and not empty, and reports whether that
	// was its own. It sees every line of a log, so it must turn others down quickly.
	read(text []byte) bool
}

// finisher is a lineReader that has something to do at the end of the text.
type finisher interface{ finish() }

// xmlFormat is recognised by the start of its outermost tag.
type xmlFormat struct {
	title string
	root  string
	read  func(s *scanner, decoder *xml.Decoder) error
}

// formats are tried in order, so those that are easily mistaken for another come late.
var formats = []format{
	// First, since it remembers the line before.
	{title: "Criterion", lines: func(s *scanner) lineReader { return &criterionReader{scanner: s} }},
	tapFormat, // Early, since its YAML blocks may quote anything.
	{title: "cargo bench and test", lines: func(s *scanner) lineReader { return &libtestReader{scanner: s} }},
	{title: "Go benchmarks", lines: func(s *scanner) lineReader { return &s.goBench }},
	{title: "go test -v and -json", lines: func(s *scanner) lineReader { return &s.goTest }, json: []jsonFormat{
		{name: formatGoTestJSON, marks: "{Action", read: readGoEvent, vague: true},
	}},
	{title: "JUnit XML", xml: []xmlFormat{{title: "JUnit", root: "<testsuite", read: func(s *scanner, decoder *xml.Decoder) error {
		return readJUnit(s.collector(formatJUnit), decoder)
	}}}},
	{title: "Kubernetes perf data", json: []jsonFormat{
		{name: formatKubernetes, marks: "{dataItems {labels", read: readLabelledDataItems},
		{name: formatKubernetes, marks: "{dataItems", read: readDataItems},
		{name: formatKubernetes, marks: "{[{Name {[{Mem", read: readResourceUsage},
		{name: formatKubernetes, marks: "{perc50 {perc99", read: readSchedulingThroughput},
	}},
	{title: "hyperfine", lines: func(s *scanner) lineReader { return &hyperfineTextReader{scanner: s} }, json: []jsonFormat{
		{name: formatHyperfine, marks: "{results {[{command", read: readHyperfine},
		{name: formatHyperfine, marks: "{results {[{[{time_wall_clock", read: readHyperfine},
	}},
	{title: "pytest-benchmark", json: []jsonFormat{
		{name: formatPytestBenchmark, marks: "{benchmarks {[{stats", read: readPytestBenchmark},
		{name: formatPytestBenchmark, marks: "{machine_info {benchmarks", read: readPytestBenchmark},
	}},
	{title: "Google Benchmark", lines: func(s *scanner) lineReader { return &googleTextReader{scanner: s} }, json: []jsonFormat{
		{name: formatGoogleBenchmark, marks: "{benchmarks {[{real_time", read: readGoogleBenchmark},
		{name: formatGoogleBenchmark, marks: "{context {benchmarks {{num_cpus", read: readGoogleBenchmark},
	}},
	{title: "JMH", json: []jsonFormat{
		{name: formatJMH, marks: "[{primaryMetric", read: readJMH},
	}},
	{title: "k6", json: []jsonFormat{
		{name: formatK6, marks: "{metrics {root_group", read: readK6},
		{name: formatK6, marks: "{metrics {{{contains", read: readK6},
		{name: formatK6, marks: "{metrics {{iteration_duration", read: readK6},
		{name: formatK6, marks: "{results {{metrics {{[{contains", read: readK6Results},
	}},
	dotNetFormat,
	catch2Format,
	benchmarkJSFormat,
	vitestFormat,
	tinybenchFormat,
	divanFormat,
	iaiFormat,
	asvFormat,
	perfStatFormat,
	pgbenchFormat,
	abFormat,
	wrkFormat,
	fioFormat,
	{title: "Prometheus text and query replies", lines: func(s *scanner) lineReader { return newPrometheusReader(s) }, json: []jsonFormat{
		{name: formatPrometheusQuery, marks: "{{resultType", read: readPrometheusQuery},
		{name: formatPrometheusQuery, marks: "{status {errorType", read: readPrometheusQuery, vague: true},
	}},
	{title: "Prow's started.json and finished.json", json: []jsonFormat{
		{name: formatProw, marks: "{timestamp {passed", read: readProwFinished, vague: true},
		{name: formatProw, marks: "{timestamp {result", read: readProwFinished, vague: true},
		{name: formatProw, marks: "{timestamp {repos", read: readProwStarted, vague: true},
		{name: formatProw, marks: "{timestamp {repo-version", read: readProwStarted, vague: true},
		{name: formatProw, marks: "{timestamp {repo-commit", read: readProwStarted, vague: true},
	}},
	{title: "github-action-benchmark", json: []jsonFormat{
		{name: formatActionBenchmark, marks: "[{name [{value [{unit", read: readActionBenchmark},
	}},
	{title: "bisectd parse --json", json: []jsonFormat{
		{name: formatOwn, marks: "{format {measurements {tests", read: readOwn},
	}},
	{title: "Bencher", json: []jsonFormat{
		{name: formatBencher, marks: "{[{measures {[{{{value", read: readBencherLists},
		{name: formatBencher, marks: "{{{value", read: readBencher, vague: true},
	}},
	{title: "pprof profiles and folded stacks"},
	{title: "CSV with a header"},
	{title: "and lines such as `latency: 2.63 s`", lines: func(s *scanner) lineReader { return &s.lines }},
}

// Known names the known formats for people.
var Known = strings.Join(ofEachFormat(func(f format) []string { return []string{f.title} }), ", ")

var (
	jsonFormats = ofEachFormat(func(f format) []jsonFormat { return f.json })
	xmlFormats  = ofEachFormat(func(f format) []xmlFormat { return f.xml })
)

func ofEachFormat[T any](part func(format) []T) (all []T) {
	for _, f := range formats {
		all = append(all, part(f)...)
	}
	return all
}
