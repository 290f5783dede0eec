package format

import (
	"regexp"
	"strings"

	"bisectd/internal/measure"
)

const formatWrk = "wrk"

var wrkFormat = format{title: "wrk", lines: func(s *scanner) lineReader { return &wrkReader{scanner: s} }}

var (
	wrkStart    = regexp.MustCompile(`^Running \S+ test @ (\S+)$`)
	wrkLoad     = regexp.MustCompile(`^\d+ threads and \d+ connections$`)
	wrkTotals   = regexp.MustCompile(`^(\d+) requests in \S+, ([\d.]+)(\w+) read$`)
	wrkSockets  = regexp.MustCompile(`^Socket errors: connect (\d+), read (\d+), write (\d+), timeout (\d+)$`)
	wrkTransfer = regexp.MustCompile(`^Transfer/sec:\s+([\d.]+)([KMGTP]?B)$`)
)

// wrkReader reads the reports of wrk and wrk2.
type wrkReader struct {
	scanner *scanner
	wrkRun
}

type wrkRun struct {
	// startedAt is the first line of the report in hand, or 0.
	startedAt int
	heading   string
	// distribution names the percentiles that follow.
	distribution string
	// wrk prints these only where they are not 0, and a good commit needs them too.
	socketErrors [4]float64
	badResponses float64
	hasRate      bool
}

func (w *wrkReader) read(text []byte) bool {
	if startsWith(text, "Running ") {
		if m := wrkStart.FindSubmatch(text); m != nil {
			w.finish()
			w.wrkRun = wrkRun{startedAt: w.scanner.line, heading: measure.TidyName(string(m[1]))}
			return true
		}
	} else if startsWith(text, "Thread Stats ") && endsWith(text, "+/- Stdev") {
		if w.startedAt == 0 {
			w.wrkRun = wrkRun{startedAt: w.scanner.line}
		}
		return true
	}
	return w.startedAt > 0 && (w.readLatency(string(text)) || w.readTotals(string(text)))
}

func (w *wrkReader) section() section { return w.scanner.section(formatWrk, w.heading) }

func (w *wrkReader) readLatency(line string) bool {
	switch words := strings.Fields(line); {
	case wrkLoad.MatchString(line):
		w.heading = measure.TidyName(spaced(w.heading, "-t"+words[0], "-c"+words[3]))
	case strings.HasPrefix(line, "Latency Distribution"):
		if w.distribution = "Latency "; strings.Contains(line, "Uncorrected") {
			w.distribution = "Latency uncorrected "
		}
	case len(words) == 5 && words[0] == "Latency":
		for i, facet := range []string{"", " stdev", " max"} {
			w.section().add("Latency"+facet, inSeconds, printedSeconds(words[i+1]))
		}
	case len(words) == 5 && words[0] == "Req/Sec":
		w.section().add("Req/Sec of a thread", measure.UnitOf("req/s"), pointNumber(words[1]))
	case len(words) == 2 && w.distribution != "" && isDigit(line[0]) && strings.HasSuffix(words[0], "%"):
		w.section().add(w.distribution+percentile(strings.TrimSuffix(words[0], "%")), inSeconds, printedSeconds(words[1]))
	default:
		return strings.HasPrefix(line, "Thread calibration:") || strings.HasPrefix(line, "#[")
	}
	return true
}

func (w *wrkReader) readTotals(line string) bool {
	if m := wrkTotals.FindStringSubmatch(line); m != nil {
		w.section().addWorse("completed", unitless, measure.Lower, pointNumber(m[1]))
		w.section().addWorse("bytes read", binaryUnit(m[3]), measure.Lower, pointNumber(m[2]))
	} else if m := wrkSockets.FindStringSubmatch(line); m != nil {
		for i := range w.socketErrors {
			w.socketErrors[i] = pointNumber(m[i+1])
		}
	} else if count, ok := strings.CutPrefix(line, "Non-2xx or 3xx responses:"); ok {
		w.badResponses = pointNumber(count)
	} else if rate, ok := strings.CutPrefix(line, "Requests/sec:"); ok {
		w.hasRate = true
		w.section().add("Requests/sec", measure.UnitOf("req/s"), pointNumber(rate))
		w.addErrors()
	} else if m := wrkTransfer.FindStringSubmatch(line); m != nil {
		w.section().add("Transfer/sec", binaryUnit(m[2]+"/s"), pointNumber(m[1]))
		w.startedAt = 0
	} else {
		return strings.HasPrefix(line, "Transfer/sec:")
	}
	return true
}

func (w *wrkReader) addErrors() {
	e := w.socketErrors
	w.section().add("Non-2xx or 3xx responses", unitless, w.badResponses)
	w.section().add("Socket errors", unitless, e[0]+e[1]+e[2]+e[3])
	for i, kind := range []string{"connect", "read", "write", "timeout"} {
		w.section().add("Socket errors "+kind, unitless, e[i])
	}
}

func (w *wrkReader) finish() {
	if w.startedAt > 0 && !w.hasRate {
		w.scanner.fault(w.startedAt, "wrk's report is cut short before Requests/sec")
	} else if w.startedAt > 0 {
		w.section().into.note("wrk's report ends before Transfer/sec")
	}
}
