package format

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"bisectd/internal/measure"
)

var (
	googleLine    = regexp.MustCompile(`^(\S.*?)\s+([\d.e+]+ (?:ns|us|ms|s))\s+([\d.e+]+ (?:ns|us|ms|s))\s+\d+(\s.*)?$`)
	googleSkip    = regexp.MustCompile(`^(\S.*?)\s+(ERROR OCCURRED|SKIPPED): '`)
	googleCounter = regexp.MustCompile(`^(-?[\d.]+(?:e[+-]\d+)?)(?:([fpnumkKMGTPE])(i)?)?(/s|s)?$`)
)

// googleTextReader reads the console report. Where it has only aggregates, the median stands in.
type googleTextReader struct {
	scanner *scanner
	inTable bool
	// columns names the counters, where --benchmark_counters_tabular gives each a column.
	columns  []string
	repeated string
}

func (g *googleTextReader) read(text []byte) bool {
	if startsWith(text, "Benchmark ") && holds(text, " CPU ") && holds(text, " Iterations") {
		_, counters, _ := strings.Cut(string(text), " Iterations")
		g.inTable, g.columns = true, strings.Fields(strings.TrimSuffix(counters, "UserCounters..."))
		return true
	}
	if !g.inTable {
		return false
	}
	if m := googleSkip.FindSubmatch(text); m != nil {
		status := measure.Failed
		if string(m[2]) == "SKIPPED" {
			status = measure.Skipped
		}
		g.scanner.collector(formatGoogleBenchmark).addTest(string(m[1]), status)
		return true
	}
	m := googleLine.FindSubmatch(text)
	if m == nil {
		return false
	}
	name := string(m[1])
	if parts := googleAggregate.FindStringSubmatch(name); parts == nil {
		g.repeated = name
	} else if name = parts[1]; parts[2] != "median" || name == g.repeated {
		return true
	}
	g.scanner.addWritten(formatGoogleBenchmark, name, m[2])
	g.scanner.addWritten(formatGoogleBenchmark, name+" cpu_time", m[3])
	for i, field := range strings.Fields(string(m[4])) {
		if i < len(g.columns) {
			g.addCounter(name, g.columns[i], field)
		} else if counter, value, ok := strings.Cut(field, "="); ok {
			g.addCounter(name, counter, value)
		}
	}
	return true
}

// addCounter reads a number such as 1.5Gi/s or 20.1us.
func (g *googleTextReader) addCounter(benchmark, counter, written string) {
	m := googleCounter.FindStringSubmatch(written)
	if m == nil {
		return
	}
	value, err := strconv.ParseFloat(m[1], 64)
	if err != nil {
		return
	}
	if prefix := strings.Replace(m[2], "K", "k", 1); prefix != "" {
		const prefixes = "fpnum kMGTPE"
		power, base := strings.Index(prefixes, prefix)-strings.Index(prefixes, " "), 1000.0
		// Bytes have always come in powers of 1,024, though older versions leave out the i.
		if power > 0 && (m[3] != "" || counter == "bytes_per_second") {
			base = 1024
		}
		value *= math.Pow(base, float64(power))
	}
	_, named := measure.UnitFromName(counter)
	g.scanner.collector(formatGoogleBenchmark).add(benchmark+" "+counter, cmp.Or(named, measure.UnitOf(m[4])), value)
}
