package format

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"bisectd/internal/measure"
)

const formatHyperfine = "hyperfine"

type hyperfineResult struct {
	Name, Command string
	Parameters    map[string]any
	// Version 1 has these.
	Times, Mean, User, System numbers
	Memory                    numbers `json:"memory_usage_byte"`
	// An exit code is null for a run that a signal ended.
	ExitCodes []json.RawMessage `json:"exit_codes"`
	// Version 2 has an object for each run.
	Measurements []map[string]json.RawMessage
}

// hyperfineFacets gives version 2's measurements the names of version 1's.
var hyperfineFacets = map[string]string{"time_wall_clock": "", "time_user": " user", "time_system": " system", "memory_peak_resident": " memory"}

// readHyperfine reads the file of --export-json.
func readHyperfine(s *scanner, data []byte) error {
	var file struct{ Results []hyperfineResult }
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	uses := map[string]int{}
	for _, r := range file.Results {
		if len(r.Times)+len(r.Mean)+len(r.Measurements) == 0 {
			return errOtherJSON
		}
		uses[cmp.Or(r.Name, r.Command)]++
	}
	for _, r := range file.Results {
		name := cmp.Or(r.Name, r.Command)
		// A parameter that only --prepare uses does not show in the command.
		if uses[name] > 1 {
			name = withLabels(name, r.Parameters)
		}
		r.addTo(s.collector(formatHyperfine), name)
	}
	return nil
}

// addTo leaves out the runs that failed, which --ignore-failure keeps: a crash is no speed-up.
func (r hyperfineResult) addTo(c *collector, name string) {
	isFailure := func(code json.RawMessage) bool { return readNumber(code) != 0 }
	passed := func(values numbers) (kept numbers) {
		for i, value := range values {
			if i >= len(r.ExitCodes) || !isFailure(r.ExitCodes[i]) {
				kept = append(kept, value)
			}
		}
		return kept
	}
	if slices.ContainsFunc(r.ExitCodes, isFailure) {
		r.Mean, r.User, r.System = nil, nil, nil // These are means of all runs.
		addHyperfineFailure(c, name)
	}
	c.add(name, inSeconds, passed(r.Times).or(r.Mean)...)
	c.add(name+" user", inSeconds, r.User...)
	c.add(name+" system", inSeconds, r.System...)
	c.add(name+" memory", inBytes, passed(r.Memory)...)
	for _, run := range r.Measurements {
		if code, ok := run["exit_code"]; ok && isFailure(code) {
			addHyperfineFailure(c, name)
			continue
		}
		for key, raw := range sorted(run) {
			var m struct {
				Value numbers
				Unit  string
			}
			if json.Unmarshal(raw, &m) != nil {
				continue // The exit code.
			}
			facet, ok := hyperfineFacets[key]
			if !ok {
				facet = " " + key
			}
			c.add(name+facet, measure.UnitOf(m.Unit), m.Value...)
		}
	}
}

func addHyperfineFailure(c *collector, name string) {
	c.addTest(name, measure.Failed)
	c.note(fmt.Sprintf("the failed runs of %q give no timings; if its exit code means no failure, add `|| true` to it", measure.TidyName(name)))
}

var (
	hyperfineCommand = regexp.MustCompile(`^Benchmark #?\d+: (.+)`)
	hyperfineTime    = regexp.MustCompile(`^Time \((?:mean ± σ|abs ≡)\):\s+(\S+ \S+).*\[User: (\S+ \S+), System: (\S+ \S+)\]`)
)

// hyperfineTextReader reads what hyperfine prints.
type hyperfineTextReader struct {
	scanner *scanner
	command string
	// times are held back, since a warning below them may say that runs failed.
	times []string
}

func (h *hyperfineTextReader) read(text []byte) bool {
	if startsWith(text, "Benchmark ") {
		if m := hyperfineCommand.FindSubmatch(text); m != nil {
			h.finish()
			h.command = string(m[1])
		}
		return false
	}
	if h.times != nil && startsWith(text, "Warning: Ignoring non-zero exit code") {
		h.times = nil
		addHyperfineFailure(h.scanner.collector(formatHyperfine), h.command)
		return true
	}
	if h.command == "" || !startsWith(text, "Time (") {
		return false
	}
	m := hyperfineTime.FindSubmatch(text)
	if m == nil {
		return false
	}
	h.finish()
	h.times = []string{string(m[1]), string(m[2]), string(m[3])}
	return true
}

func (h *hyperfineTextReader) finish() {
	facets := []string{"", " user", " system"}
	for i, time := range h.times {
		h.scanner.addWritten(formatHyperfine, h.command+facets[i], []byte(time))
	}
	h.times = nil
}
