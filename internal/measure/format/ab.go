package format

import (
	"strings"

	"bisectd/internal/measure"
)

const formatAB = "ab"

var abFormat = format{title: "ab", lines: func(s *scanner) lineReader { return &abReader{scanner: s} }}

// abResults are the lines of the report that hold one result.
var abResults = map[string]struct {
	unit  string
	worse measure.Direction
}{
	"Document Length":      {"B", measure.Higher},
	"Time taken for tests": {"s", measure.Higher},
	"Complete requests":    {"", measure.Lower},
	"Failed requests":      {"", measure.Higher},
	"Write errors":         {"", measure.Higher},
	"Non-2xx responses":    {"", measure.Higher},
	"Keep-Alive requests":  {"", measure.Lower},
	"Total transferred":    {"B", measure.Higher},
	"Total body sent":      {"B", measure.Higher},
	"Total POSTed":         {"B", measure.Higher},
	"Total PUT":            {"B", measure.Higher},
	"HTML transferred":     {"B", measure.Higher},
	"Requests per second":  {"req/s", measure.Lower},
	"Time per request":     {"ms", measure.Higher},
	"Transfer rate":        {"KiB/s", measure.Lower},
}

// abColumns names the columns of the connection times, by how many there are. -S leaves out two.
var abColumns = map[int][]string{5: {" min", "", " sd", " median", " max"}, 3: {" min", "", " max"}}

// abReader reads the report of ApacheBench.
type abReader struct {
	scanner *scanner
	abRun
}

type abRun struct {
	// startedAt is the first line of the report in hand, or 0.
	startedAt int
	heading   string
	// ab prints Non-2xx responses only where there are any, and a good commit needs the 0.
	hasBadResponses, hasCounts, hasRate bool
	inTimes, inPercentiles              bool
}

func (a *abReader) read(text []byte) bool {
	switch {
	case startsWith(text, "Server Software:"), startsWith(text, "Document Path:") && (a.startedAt == 0 || a.hasRate):
		a.finish()
		a.abRun = abRun{startedAt: a.scanner.line}
	case a.startedAt > 0:
	case endsWith(text, "[#/sec] (mean)"), endsWith(text, "[ms] (mean)"), endsWith(text, "across all concurrent requests)"), endsWith(text, "[Kbytes/sec] received"):
		// Scripts often keep only such lines.
		a.abRun = abRun{}
	default:
		return false
	}
	return a.readLabelled(string(text)) || a.readTables(string(text))
}

func (a *abReader) section() section { return a.scanner.section(formatAB, a.heading) }

func (a *abReader) readLabelled(line string) bool {
	label, value, _ := strings.Cut(line, ":")
	value = strings.TrimSpace(value)
	switch label {
	case "Server Software", "SSL/TLS Protocol", "Server Temp Key", "TLS Server Name", "(Connect":
		return true
	case "Server Hostname", "Document Path":
		a.heading = measure.TidyName(a.heading + value)
		return true
	case "Server Port":
		a.heading = measure.TidyName(a.heading + ":" + value)
		return true
	case "Concurrency Level":
		a.heading = measure.TidyName(a.heading + " -c" + value)
		return true
	case "Complete requests":
		a.hasCounts = true
	case "Non-2xx responses":
		a.hasBadResponses = true
	case "Requests per second":
		if a.hasCounts && !a.hasBadResponses {
			a.section().add("Non-2xx responses", unitless, 0)
		}
		a.hasRate = true
	}
	result, ok := abResults[label]
	if !ok {
		return false
	}
	if strings.Contains(value, "across all") {
		label += " across all concurrent requests"
	}
	if number, _, _ := strings.Cut(value, " "); number != "Variable" {
		a.section().addWorse(label, measure.UnitOf(result.unit), result.worse, pointNumber(number))
	}
	return true
}

func (a *abReader) readTables(line string) bool {
	switch words := strings.Fields(line); {
	case strings.HasPrefix(line, "Connection Times (ms)"):
		a.inTimes = true
	case strings.HasPrefix(line, "Percentage of the requests served"):
		a.inPercentiles = true
	case len(words) == 3 && words[1] == "kb/s":
		a.section().add("Transfer rate "+words[2], measure.UnitOf("KiB/s"), pointNumber(words[0]))
	case a.inTimes && len(words) > 0 && strings.HasSuffix(words[0], ":") && abColumns[len(words)-1] != nil:
		for i, column := range abColumns[len(words)-1] {
			a.section().add(strings.TrimSuffix(words[0], ":")+" time"+column, inMilliseconds, pointNumber(words[i+1]))
		}
		a.inTimes = words[0] != "Total:"
	case a.inPercentiles && len(words) >= 2 && isDigit(line[0]) && strings.HasSuffix(words[0], "%"):
		a.section().add("Time per request "+percentile(strings.TrimSuffix(words[0], "%")), inMilliseconds, pointNumber(words[1]))
		if words[0] == "100%" {
			a.startedAt = 0
		}
	default:
		return false
	}
	return true
}

func (a *abReader) finish() {
	if a.startedAt > 0 && a.hasCounts && !a.hasRate {
		a.scanner.fault(a.startedAt, "ab's report is cut short before Requests per second")
	} else if a.startedAt > 0 && (a.inTimes || a.inPercentiles) {
		a.section().into.note("ab's report is cut short in its tables of times")
	}
}
