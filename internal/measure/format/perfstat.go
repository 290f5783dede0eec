package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"

	"bisectd/internal/measure"
)

const formatPerfStat = "perf-stat"

var perfStatFormat = format{
	title: "perf stat",
	lines: func(s *scanner) lineReader { return &perfReader{scanner: s} },
	json:  []jsonFormat{{name: formatPerfStat, marks: "{counter-value", read: readPerfJSON}, {name: formatPerfStat, marks: "{metric-unit", read: readPerfJSON, vague: true}},
}

const (
	perfUncounted = `<not (?:counted|supported)>`
	// perfPlace is a CPU, a core, a socket, a node or a thread, where counts are not summed over them.
	perfPlace = `CPU\d+|[SN]\d+(?:-[A-Z]+\d+)*|[A-Za-z][^\s,;]*-\d+`
	perfUnits = `msec|ns|Joules|[KMG]iB|MB|Bytes|[mM]?Watts?|MHz`
)

var (
	perfStart = regexp.MustCompile(`^Performance counter stats for (.*?)(?: \(\d+ runs\))?:$`)
	perfRow   = regexp.MustCompile(`^(?:(\d+\.\d{9})\s+)?(?:(` + perfPlace + `)\s+(?:\d+\s{2,})?)?` +
		`(` + perfUncounted + `|\d(?:[\d.,'’\x{a0}\x{202f}]| \d)*)\s+(?:(` + perfUnits + `) +)?([A-Za-z_{]\S*(?: \(msec\))?)(?:\s+([\w/][^\s#]*))?\s*(?:#(.*)|[(\[].*)?$`)
	perfSeconds = regexp.MustCompile(`^([\d.,]+)(?: \+- +[\d.,]+)? +seconds (time elapsed|user|sys)\b`)
	// perfSingleRun is a row of --table, whose mean follows.
	perfSingleRun = regexp.MustCompile(`^[\d.,]+ \([+-][\d.,]+\)`)
	perfDerived   = regexp.MustCompile(`^\s*(-?[\d.,]+) *(%?) *([^(\[]*)`)
	// perfSeparated matches a row of -x, for each separator in use.
	perfSeparated = sync.OnceValue(func() map[byte]*regexp.Regexp {
		const number = `\d+(?:[.,]\d+)?(?:E\+\d+)?`
		const row = `^(?:(\d+\.\d{9}|summary)¦)?(?:(` + perfPlace + `)¦(?:\d+¦)??)?(` + perfUncounted + `|` + number + `)¦(` + perfUnits + `)?¦` +
			`([\w.-]+/[^/]*/\w*|[A-Za-z][\w.:=-]*)¦(?:([\w/][\w/.-]*)¦)??(?:` + number + `%¦)?(?:0|\d{4,})¦(\d{1,3}(?:[.,]\d\d?)?)(?:¦(-?` + number + `|-?nan|)¦(.*))?$`
		rows := map[byte]*regexp.Regexp{}
		for _, separator := range ",;|\t" {
			rows[byte(separator)] = regexp.MustCompile(strings.ReplaceAll(row, "¦", regexp.QuoteMeta(string(separator))))
		}
		return rows
	})
	perfUsualEvent      = regexp.MustCompile(`^(?:task-clock|cpu-clock|cycles|instructions|page-faults|context-switches|duration_time|\w+/.+/)`)
	perfSeparatedMetric = regexp.MustCompile(`^[,;|\t]{3,}(\d+(?:[.,]\d+)?)[,;|\t](.+)`)
)

// perfCount is one event's row, in any of perf's three layouts.
type perfCount struct {
	// interval is the time of the row under -I.
	interval, place, unit, event, cgroup string
	value                                float64
}

// perfReader reads what `perf stat` prints.
type perfReader struct {
	scanner *scanner
	command string
	// inTable says that rows may follow, and needsEnd that the elapsed time must.
	inTable, needsEnd bool
	// inRows says that rows of -x have begun. They have no header.
	inRows bool
	// event is the latest one, to which a derived metric belongs.
	event string
	// totals sums the intervals of -I, since their median would hide a longer run.
	totals       boundedMap[string, perfCount]
	lastInterval float64
}

func (p *perfReader) read(text []byte) bool {
	if startsWith(text, "Performance counter stats for ") {
		if m := perfStart.FindSubmatch(text); m != nil {
			p.finish()
			p.command, p.inTable, p.needsEnd = measure.TidyName(strings.Trim(string(m[1]), "'")), true, true
			return true
		}
	} else if text[0] == '#' && endsWith(text, "unit events") {
		p.inTable = true
		return true
	}
	return p.inTable && p.readTable(string(text)) || p.readSeparated(text)
}

func (p *perfReader) section() section { return p.scanner.section(formatPerfStat, p.command) }

func (p *perfReader) readTable(line string) bool {
	if m := perfSeconds.FindStringSubmatch(line); m != nil {
		name := m[2]
		if name != "time elapsed" {
			name += " time"
		}
		p.section().add(name, inSeconds, localDecimal(m[1]))
		p.needsEnd, p.event = false, ""
		return true
	}
	m := perfRow.FindStringSubmatch(line)
	// After the elapsed time, a line such as "3 files" is the run's own.
	if m != nil && (p.needsEnd || m[1] != "") {
		p.addCount(perfCount{interval: m[1], place: m[2], value: localCount(m[3]), unit: m[4], event: m[5], cgroup: m[6]})
		p.addDerivedText(m[7])
		return true
	}
	group, derived, ok := strings.Cut(line, "#")
	if p.needsEnd && isDigit(line[0]) && !perfSingleRun.MatchString(line) {
		p.noteLeftOut()
	}
	if !ok || !p.needsEnd {
		return false
	}
	if group = strings.TrimSpace(group); group != "" && !isDigit(group[0]) {
		p.event = measure.TidyName(group)
	}
	p.addDerivedText(derived)
	return true
}

func (p *perfReader) addDerivedText(text string) {
	if m := perfDerived.FindStringSubmatch(text); m != nil {
		p.addDerived(localDecimal(m[1]), m[2]+" "+m[3])
	}
}

func (p *perfReader) readSeparated(text []byte) bool {
	// A spreadsheet quotes cells. A row is read by its shape, so a separator within a cell does no harm.
	if (p.inRows || text[0] == '"' || mayStartPerfRow(text)) && holds(text, `"`) {
		if text = bytes.ReplaceAll(text, []byte(`"`), nil); len(text) == 0 {
			return false
		}
	}
	if p.event != "" && !p.inTable {
		if m := perfSeparatedMetric.FindSubmatch(text); m != nil {
			p.addDerived(localDecimal(string(m[1])), string(m[2]))
			return true
		}
	}
	if !mayStartPerfRow(text) {
		return false
	}
	for _, separator := range []byte(";|\t,") {
		if bytes.Count(text, []byte{separator}) < 4 {
			continue
		}
		m := perfSeparated()[separator].FindStringSubmatch(string(text))
		if m == nil && p.inRows {
			p.noteLeftOut()
		}
		if m == nil || !p.inRows && !isPerfRow(m[5], m[7], text[len(text)-1] == separator || m[9] != "") {
			return false
		}
		p.inRows = true
		if m[1] != "summary" {
			p.inTable = false
			p.addCount(perfCount{interval: m[1], place: m[2], value: localDecimal(m[3]), unit: m[4], event: m[5], cgroup: m[6]})
			p.addDerived(localDecimal(m[8]), m[9])
		}
		return true
	}
	return false
}

// isPerfRow tells the first row of -x from that of a table which happens to have its shape.
func isPerfRow(event, countedShare string, hasDerived bool) bool {
	return perfUsualEvent.MatchString(event) || strings.HasSuffix(countedShare, "00") && len(countedShare) == len("100.00") || hasDerived && len(countedShare) >= len("0.00")
}

func (p *perfReader) noteLeftOut() {
	p.section().into.note(fmt.Sprintf("line %d is no count that perf stat is known to print, and was left out", p.scanner.line))
}

// mayStartPerfRow reports whether the first field is a number, or a place such as CPU0 or S0.
func mayStartPerfRow(text []byte) bool {
	at := 0
	for at < len(text) && (isDigit(text[at]) || at > 0 && strings.IndexByte(".E+", text[at]) >= 0) {
		at++
	}
	if at > 0 {
		return at < len(text) && strings.IndexByte(",;|\t", text[at]) >= 0
	}
	return startsWith(text, "<not ") || startsWith(text, "CPU") || len(text) > 1 && (text[0] == 'S' || text[0] == 'N') && isDigit(text[1])
}

// readPerfJSON reads one line of -j.
func readPerfJSON(s *scanner, data []byte) error {
	var row struct {
		Value                                                numbers `json:"counter-value"`
		Metric                                               numbers `json:"metric-value"`
		Label                                                string  `json:"metric-unit"`
		Interval                                             json.Number
		Unit, Event, Cgroup                                  string
		CPU, Core, Cache, Cluster, Die, Socket, Node, Thread string
	}
	if err := json.Unmarshal(data, &row); err != nil {
		return err
	}
	p := readerOf[*perfReader](s)
	if len(row.Value) > 0 {
		place := cmp.Or(row.Core, row.Cache, row.Cluster, row.Die, row.Socket, row.Node, row.Thread)
		if row.CPU != "" {
			place = "CPU" + row.CPU
		}
		p.addCount(perfCount{interval: string(row.Interval), place: place, value: row.Value[0], unit: row.Unit, event: row.Event, cgroup: row.Cgroup})
	}
	if len(row.Metric) > 0 {
		p.addDerived(row.Metric[0], row.Label)
	}
	return nil
}

func (p *perfReader) addCount(c perfCount) {
	// Old versions put the unit in the event's name, and some give a clock none.
	c.event = strings.TrimSuffix(strings.TrimSuffix(c.event, " (msec)"), "-msecs")
	if event, _, _ := strings.Cut(c.event, ":"); c.unit == "" && (event == "task-clock" || event == "cpu-clock" || event == "duration_time") {
		if c.unit = "msec"; c.value == math.Trunc(c.value) {
			c.unit = "ns"
		}
	}
	c.event = measure.TidyName(spaced(c.event, c.cgroup, c.place))
	if c.interval == "" {
		p.event = c.event
		p.section().addWorse(c.event, measure.UnitOf(c.unit), measure.Higher, c.value)
		return
	}
	at := pointNumber(c.interval)
	if at < p.lastInterval {
		p.addTotals()
	}
	p.event, p.lastInterval, p.totals.limit = "", at, p.scanner.limits.names
	// An event is not counted in an interval in which the command slept.
	if total, isNew := p.totals.at(c.event); isNew || math.IsNaN(total.value) {
		*total = c
	} else if !math.IsNaN(c.value) {
		total.value += c.value
	}
}

// addDerived records what perf prints beside a count, except the count divided by the time.
func (p *perfReader) addDerived(value float64, label string) {
	label = spaced(label)
	if p.event == "" || label == "" || math.IsNaN(value) || strings.Contains(label, "/sec") || strings.Contains(label, "Hz") {
		return
	}
	unit, worse := unitless, measure.Higher
	if rest, ok := strings.CutPrefix(label, "%"); ok || strings.HasPrefix(label, "of all") || strings.HasSuffix(label, "cycles idle") {
		unit, label = inPercent, strings.TrimSpace(rest)
	}
	switch {
	case strings.Contains(label, "per cycle"), strings.Contains(label, "insn_per_cycle"), label == "IPC":
		label, worse = "insn per cycle (IPC)", measure.Lower
	case strings.Contains(label, "utilized"):
		label = "CPUs utilized"
	case strings.Contains(label, "retiring"):
		worse = measure.Lower
	}
	p.section().addWorse(p.event+" "+label, unit, worse, value)
}

func (p *perfReader) addTotals() {
	for total := range p.totals.drain() {
		p.section().addWorse(total.event, measure.UnitOf(total.unit), measure.Higher, total.value)
	}
}

func (p *perfReader) finish() {
	p.addTotals()
	if p.needsEnd {
		p.section().into.note("perf stat's report ends before the time elapsed, so events may be missing")
	}
}
