package format

import (
	"strconv"
	"strings"
)

// Where things stand among the fields of one direction, in a terse line.
const (
	terseKiB = iota
	terseBandwidth
	terseIOPS
	terseSlat        = 4
	terseClat        = 8
	tersePercentiles = 12
	terseLat         = 32
	terseWidth       = 41
	terseWidthOfV5   = 47
)

// readFioTerse reads a line of --minimal, in versions 2 to 5.
func readFioTerse(s *scanner, text []byte) bool {
	if len(text) < 2 || text[1] != ';' || text[0] < '2' || text[0] > '5' {
		return false
	}
	version, fields := text[0], strings.Split(string(text[2:]), ";")
	if version != '2' && strings.HasPrefix(fields[0], "fio-") {
		fields = fields[1:]
	} else if version != '2' {
		return false
	}
	const heading = 3 // The job, its group and its error.
	if len(fields) <= heading+tersePercentiles || !strings.Contains(fields[heading+tersePercentiles], "%=") {
		return false
	}
	job := fioJob{Jobname: fields[0]}
	job.Groupid, _ = strconv.Atoi(fields[1])
	job.Error, _ = strconv.Atoi(fields[2])
	width, order := terseWidth, []*fioDirection{&job.Read, &job.Write, &job.Trim, &job.Mixed}
	switch version {
	case '3':
		order = []*fioDirection{&job.Read, &job.Write, &job.Mixed}
	case '5':
		width = terseWidthOfV5
	}
	count := 0
	for fields = fields[heading:]; count < len(order) && len(fields) > width && !strings.HasSuffix(fields[0], "%"); fields = fields[width:] {
		*order[count] = terseDirection(fields)
		count++
	}
	const cpuFields = 3
	if len(fields) <= cpuFields || !strings.HasSuffix(fields[0], "%") {
		s.fault(s.line, "fio's terse line is cut short")
		return true
	}
	if count == 1 { // unified_rw_reporting
		job.Read, job.Mixed = fioDirection{}, job.Read
	}
	percent := func(field string) numbers { return numbers{localDecimal(strings.TrimSuffix(field, "%"))} }
	job.User, job.System, job.Ctx = percent(fields[0]), percent(fields[1]), numbers{pointNumber(fields[2])}
	job.addTo(s)
	return true
}

func terseDirection(fields []string) fioDirection {
	latency := func(at int) fioLatency {
		return fioLatency{Min: localDecimal(fields[at]), Max: localDecimal(fields[at+1]), Mean: localDecimal(fields[at+2])}
	}
	d := fioDirection{
		Bytes: pointNumber(fields[terseKiB]) * (1 << 10),
		BW:    numbers{pointNumber(fields[terseBandwidth])},
		IOPS:  numbers{pointNumber(fields[terseIOPS])},
		Slat:  latency(terseSlat), Clat: latency(terseClat), Lat: latency(terseLat),
	}
	d.Clat.Percentile = map[string]float64{}
	for _, field := range fields[tersePercentiles:terseLat] {
		rank, value, _ := strings.Cut(field, "%=")
		d.Clat.Percentile[strings.Replace(rank, ",", ".", 1)] = pointNumber(value)
	}
	return d
}
