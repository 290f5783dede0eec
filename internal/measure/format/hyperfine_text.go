package format

import (
	"regexp"
	"strings"
)

var (
	hyperfineCommand = regexp.MustCompile(`^Benchmark #?\d+: (.+)`)
	hyperfineTime    = regexp.MustCompile(`^Time \((?:mean ± σ|abs ≡)\):\s+(\S+ \S+).*\[User: (\S+ \S+), System: (\S+ \S+)\]`)
	// Version 2 counts the runs after the command, and prints a row for each metric.
	hyperfineRuns = regexp.MustCompile(` \(\d+ runs?\)$`)
	hyperfineRow  = regexp.MustCompile(`^(\w+(?: \w+)?) {2,}([\d.]+)(?: ([\pL]+))?(?: |$)`)
)

// hyperfineKeys gives the label of a row the key that the JSON has.
var hyperfineKeys = map[string]string{
	"wall time": "time_wall_clock", "cpu time": "time_cpu", "user time": "time_user", "system time": "time_system", "memory": "memory_peak_resident",
	"cpu cycles": "cpu_cycles", "instructions": "instructions", "cache references": "cache_references", "cache misses": "cache_misses", "branch misses": "branch_misses",
}

// hyperfineTextReader reads what hyperfine prints.
type hyperfineTextReader struct {
	scanner *scanner
	command string
	// inTable says that rows of version 2 may follow.
	inTable bool
	// means are held back, since a warning below them may say that runs failed.
	means []hyperfineMean
}

type hyperfineMean struct{ key, written string }

func (h *hyperfineTextReader) read(text []byte) bool {
	switch {
	case startsWith(text, "Benchmark "):
		if m := hyperfineCommand.FindSubmatch(text); m != nil {
			h.finish()
			h.command, h.inTable = hyperfineRuns.ReplaceAllString(string(m[1]), ""), hyperfineRuns.Match(m[1])
		}
	case h.means != nil && startsWith(text, "Warning: Ignoring non-zero exit code"):
		h.means, h.inTable = nil, false
		addHyperfineFailure(h.scanner.collector(formatHyperfine), h.command)
		return true
	case h.command != "" && startsWith(text, "Time ("):
		if m := hyperfineTime.FindSubmatch(text); m != nil {
			h.finish()
			h.means = []hyperfineMean{{"time_wall_clock", string(m[1])}, {"time_user", string(m[2])}, {"time_system", string(m[3])}}
			return true
		}
	case h.inTable:
		return h.readRow(string(text))
	}
	return false
}

func (h *hyperfineTextReader) readRow(line string) bool {
	m := hyperfineRow.FindStringSubmatch(line)
	if m == nil || hyperfineKeys[strings.ToLower(m[1])] == "" || len(h.means) == len(hyperfineKeys) {
		h.inTable = h.means == nil // The header stands above the first row.
		return false
	}
	key, number, unit := hyperfineKeys[strings.ToLower(m[1])], m[2], m[3]
	if !strings.HasPrefix(key, "time_") && !strings.HasPrefix(key, "memory_") {
		// The B of a counter is a billion.
		number, unit = number+map[string]string{"k": "e3", "M": "e6", "B": "e9"}[unit], ""
	}
	h.means = append(h.means, hyperfineMean{key, number + " " + unit})
	return true
}

func (h *hyperfineTextReader) finish() {
	for _, mean := range h.means {
		h.scanner.addWritten(formatHyperfine, h.command+hyperfineFacet(mean.key), []byte(mean.written))
	}
	h.means = nil
}
