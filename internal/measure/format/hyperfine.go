package format

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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

// hyperfineFacet gives a metric of version 2 the name that it has in version 1, if any.
func hyperfineFacet(key string) string {
	switch key {
	case "time_wall_clock":
		return ""
	case "time_user", "time_system":
		return " " + strings.TrimPrefix(key, "time_")
	case "memory_peak_resident":
		return " memory"
	}
	return " " + key
}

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
	var names namesakes
	for _, r := range file.Results {
		name := cmp.Or(r.Name, r.Command)
		// A parameter that only --prepare uses does not show in the command.
		if uses[name] > 1 {
			for key, value := range r.Parameters {
				if wrapped, ok := value.(map[string]any); ok { // As version 2 writes it.
					r.Parameters[key] = wrapped["value"]
				}
			}
			name = withLabels(name, r.Parameters)
		}
		r.addTo(s.collector(formatHyperfine), names.apart(name, s.limits))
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
			c.add(name+hyperfineFacet(key), measure.UnitOf(m.Unit), m.Value...)
		}
	}
}

func addHyperfineFailure(c *collector, name string) {
	c.addTest(name, measure.Failed)
	c.note(fmt.Sprintf("the failed runs of %q give no timings; if its exit code means no failure, add `|| true` to it", measure.TidyName(name)))
}
