package format

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

const formatVitest = "vitest"

var vitestFormat = format{
	title: "Vitest",
	lines: func(s *scanner) lineReader { return &vitestReader{scanner: s} },
	json: []jsonFormat{
		{name: formatVitest, marks: "{files {[{[{benchmarks", read: readVitestBenchmarks},
		{name: formatVitest, marks: "{testResults {{[{hz", read: readVitestSuites},
		{name: formatVitest, marks: "{testResults {[{assertionResults", read: readVitestTests},
	},
}

// readVitestBenchmarks reads the file of --outputJson.
func readVitestBenchmarks(s *scanner, data []byte) error {
	type group struct {
		FullName   string
		Benchmarks []tinybenchResult
	}
	to := s.section(formatVitest, "")
	var names namesakes
	return eachIn(data, "files", func(file struct{ Groups []group }) {
		for _, g := range file.Groups {
			for _, b := range g.Benchmarks {
				b.addTo(to, names.apart(g.FullName+" > "+b.Name, s.limits))
			}
		}
	})
}

// readVitestSuites reads the JSON reporter of benchmarks up to version 1.5.
func readVitestSuites(s *scanner, data []byte) error {
	var file struct{ TestResults map[string][]tinybenchResult }
	err := json.Unmarshal(data, &file)
	var names namesakes
	for suite, benchmarks := range sorted(file.TestResults) {
		for _, b := range benchmarks {
			b.addTo(s.section(formatVitest, ""), names.apart(suite+" > "+b.Name, s.limits))
		}
	}
	return err
}

// readVitestTests reads the JSON reporter of tests, which is also Jest's. Since version 5, tests hold the benchmarks.
func readVitestTests(s *scanner, data []byte) error {
	type test struct {
		AncestorTitles []string
		Title, Status  string
		Duration       *float64
		Benchmarks     []struct{ Tasks []tinybenchResult }
	}
	type file struct {
		Name, Status     string
		AssertionResults []test
	}
	s.collector(formatVitest)
	// The folder of a checkout is no part of a name, so files of one name are numbered.
	var files namesakes
	return eachIn(data, "testResults", func(f file) {
		base := path.Base(strings.ReplaceAll(f.Name, `\`, "/"))
		to := s.section(formatVitest, files.apart(base, s.limits))
		if len(f.AssertionResults) == 0 && f.Status == "failed" {
			to.addTest(base, measure.Failed)
		}
		var names namesakes
		for _, t := range f.AssertionResults {
			titles := slices.DeleteFunc(append(t.AncestorTitles, t.Title), func(title string) bool { return title == "" })
			name, status := names.apart(strings.Join(titles, " > "), s.limits), measure.Skipped
			if t.Status == "passed" || t.Status == "failed" {
				status = measure.Status(t.Status)
			}
			if t.Duration == nil || len(t.Benchmarks) > 0 {
				to.addTest(name, status)
			} else {
				to.addTest(name, status, inMilliseconds.Convert(*t.Duration))
			}
			for _, b := range t.Benchmarks {
				for _, task := range b.Tasks {
					task.addTo(to, names.apart(name+" > "+task.Name, s.limits))
				}
			}
		}
	})
}

var (
	vitestTitle   = regexp.MustCompile(`^[✓❯×] (.+?)(?: \(\d+(?: tests?[^)]*)?\))?(?: [\d.]+m?s)?$`)
	vitestRow     = regexp.MustCompile(`^(?:[·✓] )?(.+?)((?:\s+[\d,.]+){8})\s+±\S+%\s+\d+(.*)$`)
	vitestColumns = []string{"hz", "min", "max", "mean", "p75", "p99", "p995", "p999", "rme", "samples"}
)

// vitestReader reads the tables of `vitest bench`.
type vitestReader struct {
	scanner *scanner
	// titles holds the file and the suites above the table in hand.
	titles  []vitestSuite
	inTable bool
	names   namesakes
	// shown has each benchmark's latest row, since version 3 prints some tables twice.
	shown boundedMap[string, string]
}

type vitestSuite struct {
	name   string
	indent int
}

func (v *vitestReader) read(text []byte) bool {
	if startsWith(text, "name ") && endsWith(text, " samples") && slices.Equal(strings.Fields(string(text))[1:], vitestColumns) {
		v.inTable, v.names = true, nil
		return true
	}
	if v.inTable && holds(text, "±") {
		if m := vitestRow.FindStringSubmatch(string(text)); m != nil {
			if !strings.Contains(m[3], "(baseline)") {
				v.add(m[1], m[2])
			}
			return true
		}
	}
	if v.inTable && v.scanner.atEnd && startsWith(text, "· ") {
		v.scanner.fault(v.scanner.line, "the benchmark's result is cut short")
	}
	if startsWith(text, "✓ ") || startsWith(text, "❯ ") || startsWith(text, "× ") {
		if m := vitestTitle.FindSubmatch(text); m != nil {
			v.titles = slices.DeleteFunc(v.titles, func(s vitestSuite) bool { return s.indent >= v.scanner.indent })
			v.titles = append(v.titles[:min(len(v.titles), maxDepth)], vitestSuite{v.whole(string(m[1])), v.scanner.indent})
		}
	}
	return false
}

// whole puts the file and the suites before a name.
func (v *vitestReader) whole(name string) string {
	if n := len(v.titles); n > 0 {
		name = v.titles[n-1].name + " > " + name
	}
	return measure.TidyName(name)
}

func (v *vitestReader) add(name, row string) {
	name = v.names.apart(v.whole(name), v.scanner.limits)
	v.shown.limit = v.scanner.limits.names
	row = measure.TidyName(row)
	shown, _ := v.shown.at(name)
	if *shown == row {
		return
	}
	*shown = row
	to := v.scanner.section(formatVitest, "")
	for i, cell := range strings.Fields(row) {
		if i == 0 {
			to.addRate(name, inOpsPerSecond, pointNumber(cell))
		} else {
			to.add(name+" "+vitestColumns[i], inMilliseconds, pointNumber(cell))
		}
	}
}
