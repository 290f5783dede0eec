package format

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

const formatDotNet = "benchmarkdotnet"

var dotNetFormat = format{
	title: "BenchmarkDotNet",
	lines: func(s *scanner) lineReader { return &dotNetReader{scanner: s} },
	json:  []jsonFormat{{name: formatDotNet, marks: "{HostEnvironmentInfo", read: readDotNet}},
}

type dotNetBenchmark struct {
	DisplayInfo, Namespace, Type, Method, Parameters, FullName string

	Statistics *struct{ OriginalValues, Mean, Median numbers }
	Memory     struct{ TotalOperations, BytesAllocatedPerOperation numbers }
	Metrics    []struct {
		Value      numbers
		Descriptor struct {
			DisplayName, Unit   string
			TheGreaterTheBetter bool
		}
	}
}

// dotNetJobID is made up for a job that has no name, and may differ from run to run.
var dotNetJobID = regexp.MustCompile(`\bJob-[A-Z]{6}\b`)

// readDotNet reads the full and the brief JSON exports.
func readDotNet(s *scanner, data []byte) error {
	s.collector(formatDotNet)
	return eachIn(data, "Benchmarks", func(b dotNetBenchmark) {
		name := cmp.Or(b.FullName, spaced(qualified(b.Namespace, qualified(b.Type, b.Method)), strings.ReplaceAll(b.Parameters, "&", " ")))
		_, job, _ := strings.Cut(b.DisplayInfo, ": ")
		job, _, _ = strings.Cut(job, " [")
		to := s.section(formatDotNet, dotNetJobID.ReplaceAllString(job, "Job"))
		if b.Statistics == nil {
			to.addTest(name, measure.Failed)
			return
		}
		to.add(name, inNanoseconds, b.Statistics.OriginalValues.or(b.Statistics.Mean)...)
		if len(b.Statistics.OriginalValues) == 0 {
			to.add(name+" Median", inNanoseconds, b.Statistics.Median...)
		}
		hasMemory := len(b.Memory.TotalOperations) > 0 && b.Memory.TotalOperations[0] > 0
		if hasMemory {
			to.add(name+" Allocated", inBytes, b.Memory.BytesAllocatedPerOperation...)
		}
		for _, m := range b.Metrics {
			unit, worse := measure.UnitOf(strings.TrimSuffix(m.Descriptor.Unit, "Count")), measure.Higher
			if m.Descriptor.TheGreaterTheBetter {
				worse = measure.Lower
			}
			if m.Descriptor.DisplayName != "Allocated" || !hasMemory {
				to.addWorse(name+" "+m.Descriptor.DisplayName, unit, worse, m.Value...)
			}
		}
	})
}

var (
	// dotNetLog matches the steps of a run, its statistics in prose and the table's legend.
	dotNetLog = regexp.MustCompile(`^(?://|(?:Overhead|Workload)\w+ +\d+:|(?:Mean|Min|IQR|ConfidenceInterval|Skewness|Runtime) = |(?:Run|Global total) time: |1 \S+ +: 1 |(?:Job|Runtime|Toolchain|\w+(?:Count|Factor|IterationTime))=)`)
	// dotNetLeftOut are the columns that give a spread, or compare one row with another.
	dotNetLeftOut = []string{"Error", "StdDev", "StdErr", "Ratio", "RatioSD", "Scaled", "ScaledSD", "Alloc Ratio", "Rank", "Baseline", "Iterations", "Skewness", "Kurtosis", "MValue"}
)

// dotNetReader reads the summary table, from the console or a Markdown export.
type dotNetReader struct {
	scanner *scanner
	// inRun says that BenchmarkDotNet has named itself.
	inRun bool
	class string

	// columns is the header of the table in hand. Those before firstResult make the name.
	columns     []string
	firstResult int
	heading     string
	decimal     measure.DecimalMark
	rows        namesakes
}

func (d *dotNetReader) read(text []byte) bool {
	if text[len(text)-1] == '|' && d.readRow(string(text)) {
		return true
	}
	if d.columns != nil && d.rows != nil && text[0] == '|' {
		if d.scanner.atEnd && text[len(text)-1] != '|' {
			d.scanner.fault(d.scanner.line, "BenchmarkDotNet's table is cut short")
		}
		d.scanner.collector(formatDotNet).note(fmt.Sprintf("line %d does not fit the columns of BenchmarkDotNet's table, and was left out", d.scanner.line))
		return true
	}
	d.columns = nil
	if startsWith(text, "// Benchmark: ") {
		d.class, _, _ = strings.Cut(string(text[len("// Benchmark: "):]), ".")
	}
	d.inRun = d.inRun || startsWith(text, "// ***** BenchmarkRunner") || startsWith(text, "BenchmarkDotNet v") || startsWith(text, "BenchmarkDotNet=")
	return d.inRun && dotNetLog.Match(text)
}

func (d *dotNetReader) readRow(line string) bool {
	if d.columns == nil && !strings.Contains(line, "Method") {
		return false
	}
	// Markdown has bold rows and escapes.
	cells := cellsOf(strings.ReplaceAll(strings.ReplaceAll(line, "**", ""), `\|`, "&#124;"), "|")
	if first := slices.IndexFunc(cells, isDotNetAverage); first > 0 && slices.Contains(cells[:first], "Method") {
		for i := range cells {
			cells[i] = measure.TidyName(cells[i])
		}
		d.columns, d.firstResult, d.rows = cells, first, nil
		d.heading = measure.TidyName(cmp.Or(d.class, d.scanner.heading()))
		return true
	}
	if len(cells) != len(d.columns) {
		return false
	} else if strings.Trim(line, "|-: ") == "" {
		return true
	}
	for _, cell := range cells[d.firstResult:] {
		q, _ := measure.ParseQuantity(cell)
		d.decimal = cmp.Or(q.Proves, d.decimal)
	}
	_, unit, _, isNumber := d.readCell(d.firstResult, cells)
	failed := cells[d.firstResult] == "NA"
	if !failed && (!isNumber || unit.Base != measure.Seconds) {
		if average := cells[d.firstResult]; d.inRun && average != "" && isDigit(average[0]) {
			d.scanner.fault(d.scanner.line, "%q is no time; check the file's encoding", average)
		}
		d.columns = nil
		return false
	}
	d.inRun = true
	to, name := d.scanner.section(formatDotNet, d.heading), d.rows.apart(d.name(cells), d.scanner.limits)
	if failed {
		to.addTest(name, measure.Failed)
		return true
	}
	for i := d.firstResult; i < len(cells); i++ {
		switch column, unit, value, ok := d.readCell(i, cells); {
		case !ok || slices.Contains(dotNetLeftOut, column):
		case i == d.firstResult:
			to.add(name, unit, value)
		case column == "Op/s":
			to.addRate(name+" Op/s", inOpsPerSecond, value)
		default:
			to.add(name+" "+column, unit, value)
		}
	}
	return true
}

func isDotNetAverage(column string) bool {
	column, _ = measure.UnitFromName(column)
	return column == "Mean" || column == "Median"
}

func (d *dotNetReader) name(cells []string) string {
	var name, parameters string
	for i, column := range d.columns[:d.firstResult] {
		switch cell := html.UnescapeString(cells[i]); {
		case column == "Namespace" || column == "Type" || column == "Method":
			name = qualified(name, strings.Trim(cell, "'"))
		case cell != "?" && cell != "" && !dotNetJobID.MatchString(cell):
			parameters += " " + column + "=" + cell
		}
	}
	return name + parameters
}

// readCell takes the unit from the cell or else from the header. A dash is 0.
func (d *dotNetReader) readCell(i int, cells []string) (column string, unit measure.Unit, value float64, ok bool) {
	column, written, _ := strings.Cut(strings.TrimSuffix(d.columns[i], "]"), " [")
	if cells[i] == "-" {
		if strings.Contains(column, "Allocated") || strings.Contains(column, "memory") {
			unit = inBytes
		}
		return column, unit, 0, true
	}
	q, ok := measure.ParseQuantity(cells[i])
	if at := strings.LastIndexByte(cells[i], ' '); q.Unit.Base != "" {
		written = cells[i][at+1:]
	}
	if unit = q.Unit; unit.Base == "" || unit.Base == measure.Bytes {
		unit = binaryUnit(written)
	}
	return column, unit, q.Value(cmp.Or(d.decimal, measure.DecimalPoint)), ok
}
