package format

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"

	"bisectd/internal/measure"
)

const formatGoBench = "go-bench"

var (
	// looseResult matches the numbers of a benchmark that printed something after its name.
	looseResult = regexp.MustCompile(`^\d+\s+\d\S* \S+/op`)
	// cutResult matches a result that ends before its unit does.
	cutResult = regexp.MustCompile(`^Benchmark\S*\s+\d+(?:\s+[\d.]+ \S*[^\s\d]\S*)*?(?:\s+[\d.]+(?: (?:n|ns|M|MB|B|a|al|all|allo|alloc|allocs|\S+/|\S+/o))?)$|^Benchmark\S*\s+\d+$`)
)

// goBenchReader reads the output of `go test -bench`.
type goBenchReader struct {
	scanner *scanner
	parser  *benchfmt.Reader
	feed    bytes.Reader
	pkg     string
	// started is the benchmark whose numbers have yet to come.
	started string
	// announced is the last name that -v printed on a line of its own, which never has the suffix.
	announced string
	worse     map[string]measure.Direction
	// procs is the suffix, such as -8, that all names so far end in.
	procs string
	seen  bool
}

func (g *goBenchReader) read(text []byte) bool {
	switch {
	case startsWith(text, "pkg: "):
		g.pkg = measure.TidyName(string(text[len("pkg: "):]))
		return true
	case startsWith(text, "Unit "):
		g.readUnit(strings.Fields(string(text)))
		return false
	case g.started != "" && isDigit(text[0]) && looseResult.Match(text):
		text = append([]byte(g.started+" "), text...)
	case !startsWith(text, "Benchmark") || startsWith(text, "Benchmarking "):
		return false
	}
	result, ok := g.parse(text)
	if g.scanner.atEnd && cutResult.Match(text) {
		g.scanner.fault(g.scanner.line, "the benchmark's result is cut short")
		return true
	}
	if !ok {
		g.started = string(bytes.Fields(text)[0])
		if len(g.started) == len(text) {
			g.announced = g.started
		}
		return false
	}
	g.add(result)
	g.started = ""
	return true
}

// readUnit reads a line such as "Unit hits/op better=higher".
func (g *goBenchReader) readUnit(fields []string) {
	const mostUnits = 1000
	if len(fields) < 3 || len(g.worse) >= mostUnits {
		return
	}
	for _, field := range fields[2:] {
		switch field {
		case "better=higher":
			g.worse[measure.TidyName(fields[1])] = measure.Lower
		case "better=lower":
			g.worse[measure.TidyName(fields[1])] = measure.Higher
		}
	}
}

// parse gives the library one line. It never sees the end of its input while it finds records.
func (g *goBenchReader) parse(text []byte) (*benchfmt.Result, bool) {
	g.feed.Reset(append(text[:len(text):len(text)], '\n'))
	if g.parser == nil {
		g.parser = benchfmt.NewReader(&g.feed, "")
	}
	if !g.parser.Scan() {
		g.parser = nil
		return nil, false
	}
	result, ok := g.parser.Result().(*benchfmt.Result)
	return result, ok
}

// procsOf returns the suffix that gives the number of processors. On one there
// is none, and the end of a name such as Get/size-1024 only looks like it.
func (g *goBenchReader) procsOf(name benchfmt.Name) string {
	_, parts := name.Parts()
	if len(parts) == 0 || parts[len(parts)-1][0] != '-' {
		return ""
	}
	suffix := string(parts[len(parts)-1])
	whole := "Benchmark" + string(name)
	bare := strings.TrimSuffix(whole, suffix)
	count, _ := strconv.Atoi(suffix[1:])
	// Large machines have their processors in eights.
	const anyUpTo, most = 64, 448
	isLikely := suffix[1] != '0' && count > 1 && (count <= anyUpTo || count <= most && count%8 == 0)
	// The name of a function has no hyphen of its own.
	if len(parts) == 1 || g.announced == bare || g.announced != whole && (isLikely || suffix == g.procs) {
		return suffix
	}
	return ""
}

func (g *goBenchReader) add(result *benchfmt.Result) {
	procs := g.procsOf(result.Name)
	if !g.seen {
		g.procs, g.seen = procs, true
	} else if procs != g.procs {
		g.procs = ""
	}
	name := qualified(g.pkg, "Benchmark"+string(result.Name))
	for _, v := range result.Values {
		written, value := cmp.Or(v.OrigUnit, v.Unit), v.Value
		if v.OrigUnit != "" {
			value = v.OrigValue
		}
		// A custom unit may say what it measures first: p99-ns, peak-RSS-bytes.
		unit, isKnown := measure.ParseUnit(written[strings.LastIndexByte(written, '-')+1:])
		if !isKnown {
			unit = measure.UnitOf(written)
		}
		facet := " " + written
		if written == "ns/op" || written == "sec/op" {
			facet = ""
		}
		g.scanner.collector(formatGoBench).addWorse(name+facet, unit, g.worse[written], value)
	}
}

// dropProcs takes the number of processors off the names. Where the suffixes
// differ they are part of the names: -cpu 1,4 was given, or they are sizes.
func (g *goBenchReader) dropProcs(r Report) {
	if g.procs == "" {
		return
	}
	r.rename(func(name *string, _ int) {
		benchmark, _, _ := strings.Cut(*name, " ")
		*name = strings.TrimSuffix(benchmark, g.procs) + (*name)[len(benchmark):]
	})
}
