package format

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

const formatFio = "fio"

var fioFormat = format{
	title: "fio",
	lines: func(s *scanner) lineReader { return &fioReader{scanner: s} },
	json:  []jsonFormat{{name: formatFio, marks: "{[{jobname", read: readFio, vague: true}},
}

type fioJob struct {
	Jobname, Hostname              string
	Groupid, Error                 int
	Read, Write, Trim, Mixed, Sync fioDirection
	User                           numbers `json:"usr_cpu"`
	System                         numbers `json:"sys_cpu"`
	Ctx                            numbers
}

type fioDirection struct {
	Bytes     float64 `json:"io_bytes"`
	IOPS, BW  numbers
	BWInBytes numbers `json:"bw_bytes"`
	// Before version 3, latencies were in microseconds.
	Slat, Clat, Lat fioLatency
	SlatNS          fioLatency `json:"slat_ns"`
	ClatNS          fioLatency `json:"clat_ns"`
	LatNS           fioLatency `json:"lat_ns"`
}

type fioLatency struct {
	Min, Max, Mean float64
	Percentile     map[string]float64
}

// readFio reads --output-format=json. The clones of a job are its repetitions.
func readFio(s *scanner, data []byte) error {
	var file struct {
		Version string `json:"fio version"`
		Jobs    []fioJob
		Clients []fioJob `json:"client_stats"`
	}
	if err := json.Unmarshal(data, &file); file.Version == "" {
		return errOtherJSON
	} else if err != nil {
		return fmt.Errorf("%v", err) //nolint:errorlint // Wrapped, a wrong type would pass for other JSON.
	}
	for _, job := range append(file.Jobs, file.Clients...) {
		job.addTo(s)
	}
	return nil
}

func (job fioJob) addTo(s *scanner) {
	to := s.section(formatFio, spaced(job.Hostname, fmt.Sprint("group ", job.Groupid)))
	if job.Error != 0 {
		to.addTest(job.Jobname, measure.Failed)
	}
	job.Read.addTo(to, job.Jobname+" read")
	job.Write.addTo(to, job.Jobname+" write")
	job.Trim.addTo(to, job.Jobname+" trim")
	job.Mixed.addTo(to, job.Jobname+" mixed")
	job.Sync.LatNS.addTo(to, job.Jobname+" sync", inNanoseconds)
	to.add(job.Jobname+" cpu usr", inPercent, job.User...)
	to.add(job.Jobname+" cpu sys", inPercent, job.System...)
	to.add(job.Jobname+" cpu ctx", unitless, job.Ctx...)
}

func (d fioDirection) addTo(to section, name string) {
	if d.Bytes == 0 {
		return
	}
	to.addRate(name+" IOPS", inOpsPerSecond, d.IOPS...)
	if len(d.BWInBytes) > 0 {
		to.addRate(name+" BW", measure.UnitOf("B/s"), d.BWInBytes...)
	} else {
		to.addRate(name+" BW", measure.UnitOf("KiB/s"), d.BW...)
	}
	for i, kind := range []string{" slat", " clat", " lat"} {
		[]fioLatency{d.Slat, d.Clat, d.Lat}[i].addTo(to, name+kind, measure.UnitOf("us"))
		[]fioLatency{d.SlatNS, d.ClatNS, d.LatNS}[i].addTo(to, name+kind, inNanoseconds)
	}
}

func (l fioLatency) addTo(to section, name string, unit measure.Unit) {
	if l.Max == 0 && l.Mean == 0 {
		return // It was not measured.
	}
	to.add(name, unit, l.Mean)
	to.add(name+" min", unit, l.Min)
	to.add(name+" max", unit, l.Max)
	ranks := slices.Collect(maps.Keys(l.Percentile))
	slices.SortFunc(ranks, func(a, b string) int { return cmp.Compare(pointNumber(a), pointNumber(b)) })
	for _, rank := range ranks {
		if pointNumber(rank) > 0 {
			to.add(name+" "+percentile(rank), unit, l.Percentile[rank])
		}
	}
}

var (
	fioJobLine     = regexp.MustCompile(`^(.+): \(groupid=(\d+), jobs=\d+\): err= *(-?\d+)`)
	fioRates       = regexp.MustCompile(`^(read|write|trim|mixed) *: IOPS=(\S+), BW=(?:([\d.]+)(\S+/s))?`)
	fioOldRates    = regexp.MustCompile(`^(read|write|trim|mixed) *: io=.*, bw=([\d.,]+) ?(\w+) ?/s, iops= *([\d.,]+[kKM]?) ?,`)
	fioLatencyLine = regexp.MustCompile(`^([sc]?lat|sync) \((\w+)\): min= *(\S+) ?, max= *(\S+) ?, avg= *(\S+),`)
	fioPercentiles = regexp.MustCompile(`^([sc]?lat|sync) percentiles \((\w+)\):`)
	fioPercentile  = regexp.MustCompile(`([\d.]+)th=\[ *(\d+)\]`)
	fioCPU         = regexp.MustCompile(`^cpu +: usr=([\d.]+)%, sys=([\d.]+)%, ctx=(\d+)`)
	fioGroup       = regexp.MustCompile(`^Run status (group \d+)`)
	fioGroupRate   = regexp.MustCompile(`^(READ|WRITE|TRIM|MIXED): (?:bw=([\d.]+)(\S+/s)|io=.*, aggrb=([\d.,]+)(\w+/s))`)
	fioDetail      = regexp.MustCompile(`^(?:lat \(|bw +\(|(?:iops|IO depths|submit|complete|issued(?: rwts?)?|latency|errors) *: \S+=|\S+: ios=|(?:high|low) prio )`)
)

// fioReader reads what fio prints by default.
type fioReader struct {
	scanner    *scanner
	job, group string
	// startedAt is the line of the first job whose group has not been summed up, or 0.
	startedAt int
	direction string
	// ranked names the latency whose percentiles follow, in rankedUnit.
	ranked     string
	rankedUnit measure.Unit
	// hasHeader says that someone named the fields of the terse lines, which makes them a table.
	hasHeader bool
}

func (f *fioReader) read(text []byte) bool {
	f.hasHeader = f.hasHeader || startsWith(text, "terse_version")
	if !f.hasHeader && readFioTerse(f.scanner, text) {
		return true
	}
	if holds(text, "(groupid=") {
		if m := fioJobLine.FindSubmatch(text); m != nil {
			*f = fioReader{scanner: f.scanner, job: measure.TidyName(string(m[1])), group: "group " + string(m[2]), startedAt: f.scanner.line}
			if string(m[3]) != "0" {
				f.section().addTest(f.job, measure.Failed)
			}
			return true
		}
	}
	return f.job != "" && (f.readRates(string(text)) || f.readTimes(string(text)) || fioDetail.Match(text))
}

func (f *fioReader) section() section { return f.scanner.section(formatFio, f.group) }

func (f *fioReader) readRates(line string) bool {
	if m := fioRates.FindStringSubmatch(line); m != nil {
		f.addRates(m[1], m[2], m[3], measure.UnitOf(m[4]))
	} else if m := fioOldRates.FindStringSubmatch(line); m != nil {
		f.addRates(m[1], m[4], m[2], binaryUnit(m[3]+"/s"))
	} else if m := fioGroup.FindStringSubmatch(line); m != nil {
		f.group, f.startedAt = m[1], 0
	} else if m := fioGroupRate.FindStringSubmatch(line); m != nil {
		unit := measure.UnitOf(m[3])
		if m[3] == "" {
			unit = binaryUnit(m[5])
		}
		f.section().addRate("all jobs "+strings.ToLower(m[1])+" bandwidth", unit, pointNumber(m[2]+m[4]))
	} else {
		return false
	}
	return true
}

func (f *fioReader) addRates(direction, iops, bandwidth string, unit measure.Unit) {
	// Some versions print no rates for both directions mixed.
	if f.direction = direction; bandwidth == "" {
		return
	}
	f.section().addRate(spaced(f.job, direction, "IOPS"), inOpsPerSecond, pointNumber(iops))
	f.section().addRate(spaced(f.job, direction, "BW"), unit, pointNumber(bandwidth))
}

func (f *fioReader) readTimes(line string) bool {
	if line[0] == '|' && f.ranked != "" {
		for _, m := range fioPercentile.FindAllStringSubmatch(line, -1) {
			f.section().add(f.ranked+" "+percentile(m[1]), f.rankedUnit, pointNumber(m[2]))
		}
		return true
	}
	f.ranked = ""
	if m := fioLatencyLine.FindStringSubmatch(line); m != nil {
		name, unit := f.latencyName(m[1]), measure.UnitOf(m[2])
		f.section().add(name, unit, pointNumber(m[5]))
		f.section().add(name+" min", unit, pointNumber(m[3]))
		f.section().add(name+" max", unit, pointNumber(m[4]))
	} else if m := fioPercentiles.FindStringSubmatch(line); m != nil {
		f.ranked, f.rankedUnit = f.latencyName(m[1]), measure.UnitOf(m[2])
	} else if m := fioCPU.FindStringSubmatch(line); m != nil {
		f.section().add(f.job+" cpu usr", inPercent, pointNumber(m[1]))
		f.section().add(f.job+" cpu sys", inPercent, pointNumber(m[2]))
		f.section().add(f.job+" cpu ctx", unitless, pointNumber(m[3]))
	} else {
		return false
	}
	return true
}

func (f *fioReader) latencyName(kind string) string {
	if kind == "sync" {
		return f.job + " sync"
	}
	return spaced(f.job, f.direction, kind)
}

func (f *fioReader) finish() {
	if f.startedAt > 0 {
		f.section().into.note("fio's report ends before the status of its groups, so jobs may be missing")
	}
}
