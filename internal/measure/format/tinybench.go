package format

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

const formatTinybench = "tinybench"

var tinybenchFormat = format{
	title: "tinybench",
	lines: func(s *scanner) lineReader { return &tinybenchReader{scanner: s} },
	json: []jsonFormat{
		{name: formatTinybench, marks: "[{period [{totalTime", read: readTinybench, vague: true},
		{name: formatTinybench, marks: "[{name [{{totalTime", read: readTinybench, vague: true},
		{name: formatTinybench, marks: "[{Samples", read: readTinybenchRows, vague: true},
	},
}

// tinybenchResult is a task's result, which Vitest passes on. Times are in milliseconds.
type tinybenchResult struct {
	Name  string
	Error json.RawMessage
	Hz    numbers
	// Since version 3, the statistics stand in objects of their own.
	tinybenchStatistics
	Latency    *tinybenchStatistics
	Throughput tinybenchStatistics
}

type tinybenchStatistics struct{ Mean, Median, P50, Min, Max, P75, P99, P995, P999 numbers }

// addTo gives the rate the bare name, since a console has too few digits of a short time.
func (r tinybenchResult) addTo(to section, name string) {
	if len(r.Error) > 0 && string(r.Error) != "null" {
		to.addTest(name, measure.Failed)
		return
	}
	times := cmp.Or(r.Latency, &r.tinybenchStatistics)
	to.addRate(name, inOpsPerSecond, r.Throughput.Mean.or(r.Hz)...)
	for i, values := range []numbers{times.Mean, times.Median.or(times.P50), times.Min, times.Max, times.P75, times.P99, times.P995, times.P999} {
		to.add(name+" "+[]string{"mean", "median", "min", "max", "p75", "p99", "p995", "p999"}[i], inMilliseconds, values...)
	}
}

// readTinybench reads bench.results, which have no names unless a script adds them, or bench.tasks.
func readTinybench(s *scanner, data []byte) error {
	var tasks []struct {
		tinybenchResult
		Result *tinybenchResult
	}
	if err := json.Unmarshal(data, &tasks); err != nil {
		return err
	}
	var names namesakes
	for i, task := range tasks {
		result := cmp.Or(task.Result, &task.tinybenchResult)
		if len(result.Hz)+len(result.Throughput.Mean)+len(result.Error) > 0 {
			result.addTo(s.section(formatTinybench, s.heading()), names.apart(cmp.Or(task.Name, fmt.Sprint("task ", i+1)), s.limits))
		}
	}
	if names == nil {
		return errOtherJSON
	}
	return nil
}

// tinybenchColumns gives the facet and the unit of each column of bench.table(), in its versions.
var tinybenchColumns = map[string][2]string{
	"ops/sec": {"", "ops/s"}, "Throughput avg (ops/s)": {"", "ops/s"}, "Throughput average (ops/s)": {"", "ops/s"},
	"Throughput med (ops/s)": {" median throughput", "ops/s"}, "Throughput median (ops/s)": {" median throughput", "ops/s"},
	"Average Time (ns)": {" mean", "ns"}, "Latency avg (ns)": {" mean", "ns"}, "Latency average (ns)": {" mean", "ns"},
	"Latency med (ns)": {" median", "ns"}, "Latency median (ns)": {" median", "ns"},
}

func isTinybenchTable(columns []string) bool {
	return slices.ContainsFunc(columns, func(c string) bool { return strings.EqualFold(c, "Task name") }) &&
		slices.ContainsFunc(columns, func(c string) bool { return tinybenchColumns[c][1] != "" })
}

func addTinybenchRow(to section, names *namesakes, columns, cells []string) {
	name := names.apart(cells[slices.IndexFunc(columns, func(c string) bool { return strings.EqualFold(c, "Task name") })], to.into.limits)
	failed := true
	for i, column := range columns {
		facet, unit := tinybenchColumns[column][0], tinybenchColumns[column][1]
		number, _, _ := strings.Cut(cells[i], "±")
		value := pointNumber(number)
		if column == "ops/sec" && !strings.Contains(cells[i], "±") {
			value = localCount(number)
		}
		if unit == "" || math.IsNaN(value) {
			continue
		} else if failed = false; unit == "ns" {
			to.add(name+facet, inNanoseconds, value)
		} else {
			to.addRate(name+facet, measure.UnitOf(unit), value)
		}
	}
	if failed {
		to.addTest(name, measure.Failed)
	}
}

// readTinybenchRows reads bench.table() as JSON.
func readTinybenchRows(s *scanner, data []byte) error {
	var names namesakes
	err := eachIn(data, "", func(row map[string]any) {
		var columns, cells []string
		for column, cell := range sorted(row) {
			columns, cells = append(columns, column), append(cells, fmt.Sprint(cell))
		}
		if isTinybenchTable(columns) {
			addTinybenchRow(s.section(formatTinybench, s.heading()), &names, columns, cells)
		}
	})
	if names == nil {
		return errOtherJSON
	}
	return err
}

// tinybenchReader reads console.table(bench.table()).
type tinybenchReader struct {
	scanner *scanner
	heading string
	columns []string
	names   namesakes
}

func (t *tinybenchReader) read(text []byte) bool {
	switch {
	case startsWith(text, "┌─"):
		t.finish()
	case startsWith(text, "│") && t.columns == nil:
		if columns := cellsOf(string(text), "│"); isTinybenchTable(columns) {
			t.heading, t.columns, t.names = t.scanner.heading(), columns, nil
		}
	case t.columns == nil:
	case startsWith(text, "│"):
		cells := cellsOf(string(text), "│")
		if len(cells) != len(t.columns) {
			t.finish()
			return true
		}
		for i, cell := range cells {
			if n := len(cell) - 1; n > 0 && cell[0] == cell[n] && strings.ContainsAny(cell[:1], "'\"`") {
				cells[i] = cell[1:n]
			}
		}
		addTinybenchRow(t.scanner.section(formatTinybench, t.heading), &t.names, t.columns, cells)
	case startsWith(text, "└"):
		t.columns = nil
		return true
	default:
		return startsWith(text, "├")
	}
	return t.columns != nil
}

func (t *tinybenchReader) finish() {
	if t.columns != nil {
		t.scanner.fault(t.scanner.line, "tinybench's table is cut short")
	}
	t.columns = nil
}
