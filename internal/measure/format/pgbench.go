package format

import (
	"regexp"
	"strings"

	"bisectd/internal/measure"
)

const formatPgbench = "pgbench"

var pgbenchFormat = format{title: "pgbench", lines: func(s *scanner) lineReader { return &pgbenchReader{scanner: s} }}

// pgbenchSettings says how each setting shows in a heading, if it does.
var pgbenchSettings = map[string]string{
	"scaling factor": "-s", "query mode": "-M", "number of clients": "-c", "number of threads": "-j", "partitions": "--partitions=",
	"partition method": "", "maximum number of tries": "", "number of transactions per client": "", "duration": "", "weight": "",
}

var (
	pgbenchRate      = regexp.MustCompile(`^tps = ([\d.]+) \((.*connection.*)\)`)
	pgbenchTime      = regexp.MustCompile(`^(latency average|latency stddev|(?:initial|average) connection time) *[=:] (\S+) ms`)
	pgbenchLag       = regexp.MustCompile(`^rate limit schedule lag: avg (\S+) \(max (\S+)\) ms`)
	pgbenchCount     = regexp.MustCompile(`^((?:total )?number of (?:transactions|retries|failed transactions|\w+ failures)[^:]*): (\d+)`)
	pgbenchScript    = regexp.MustCompile(`^SQL (script \d+)[:,]`)
	pgbenchShare     = regexp.MustCompile(`^\d+ transactions \(.*tps = ([\d.]+)\)`)
	pgbenchStatement = regexp.MustCompile(`^(\d+\.\d+)\s+(?:\d+\s+){0,2}(\S.*)`)
)

// pgbenchReader reads the report of PostgreSQL's pgbench.
type pgbenchReader struct {
	scanner *scanner
	pgbenchRun
}

type pgbenchRun struct {
	// startedAt is the first line of the report in hand, or 0.
	startedAt int
	heading   string
	// script starts the names of the results of one script among several.
	script                         string
	hasMode, hasRate, inStatements bool
	statements                     namesakes
}

func (p *pgbenchReader) read(text []byte) bool {
	if startsWith(text, "transaction type: ") {
		p.finish()
		p.pgbenchRun = pgbenchRun{startedAt: p.scanner.line, heading: measure.TidyName(string(text[len("transaction type: "):]))}
		return true
	}
	if startsWith(text, "tps = ") {
		if m := pgbenchRate.FindSubmatch(text); m != nil {
			// Before version 14 there are two rates, and the other one is what later versions print.
			name := "tps"
			if startsWith(m[2], "including connections") {
				name = "tps including connections"
			}
			p.hasRate = true
			p.section().add(name, measure.UnitOf("tps"), pointNumber(string(m[1])))
			return true
		}
	}
	if p.startedAt == 0 {
		return false
	}
	if endsWith(text, "the above results are incomplete.") {
		p.section().into.note("pgbench was aborted, so its results are incomplete")
		return true
	}
	line := strings.TrimPrefix(string(text), "- ")
	// After the rate come only the scripts' parts, so a like line is the run's own.
	return p.readScript(line) || (!p.hasRate || p.script != "" && text[0] == '-') && (p.readSetting(line) || p.readResult(line))
}

func (p *pgbenchReader) section() section { return p.scanner.section(formatPgbench, p.heading) }

func (p *pgbenchReader) readSetting(line string) bool {
	label, value, _ := strings.Cut(line, ": ")
	flag, ok := pgbenchSettings[label]
	if flag != "" {
		p.heading = measure.TidyName(p.heading + " " + flag + value)
	}
	p.hasMode = p.hasMode || label == "query mode"
	return ok
}

func (p *pgbenchReader) readResult(line string) bool {
	if m := pgbenchTime.FindStringSubmatch(line); m != nil {
		p.section().add(spaced(p.script, m[1]), inMilliseconds, pointNumber(m[2]))
	} else if m := pgbenchLag.FindStringSubmatch(line); m != nil {
		p.section().add("schedule lag", inMilliseconds, pointNumber(m[1]))
		p.section().add("schedule lag max", inMilliseconds, pointNumber(m[2]))
	} else if m := pgbenchShare.FindStringSubmatch(line); m != nil {
		p.section().add(spaced(p.script, "tps"), measure.UnitOf("tps"), pointNumber(m[1]))
	} else if m := pgbenchCount.FindStringSubmatch(line); m != nil {
		worse := measure.Higher
		if strings.HasSuffix(m[1], "processed") {
			worse = measure.Lower
		}
		p.section().addWorse(spaced(p.script, m[1]), unitless, worse, pointNumber(m[2]))
	} else {
		return false
	}
	return true
}

func (p *pgbenchReader) readScript(line string) bool {
	if p.inStatements {
		if m := pgbenchStatement.FindStringSubmatch(line); m != nil {
			p.section().add(p.statements.apart(spaced(p.script, "statement", m[2]), p.scanner.limits), inMilliseconds, pointNumber(m[1]))
			return true
		}
	}
	if p.inStatements = strings.HasPrefix(line, "statement latencies in milliseconds"); p.inStatements {
		return true
	}
	m := pgbenchScript.FindStringSubmatch(line)
	if m != nil {
		p.script = measure.TidyName(m[1])
	}
	return m != nil
}

func (p *pgbenchReader) finish() {
	if p.hasMode && !p.hasRate {
		p.scanner.fault(p.startedAt, "pgbench's report ends before its tps")
	}
}
