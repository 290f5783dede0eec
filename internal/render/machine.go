package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
)

// Machine says "AMD EPYC, 8 cores, linux 6.1.0, debian 12.9", or nothing.
func Machine(m attempt.Machine) string {
	parts := []string{m.CPU, "", m.Kernel, m.System, m.Image}
	if m.Cores > 0 {
		parts[1] = Count(m.Cores, "core")
	}
	return plain.Line(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "))
}

// Differences says "kernel linux 5.15.0 → linux 6.1.0; cores 8 → 4", or nothing.
func Differences(differences []attempt.Difference) string {
	var parts []string
	for _, d := range differences {
		parts = append(parts, d.What+" "+d.Before+" → "+d.After)
	}
	return plain.Line(strings.Join(parts, "; "))
}

// MachineChanged says how the machine changed along with a regression's series, or nothing.
func MachineChanged(r api.Regression) string {
	if len(r.MachineChanges) == 0 {
		return ""
	}
	return "The machine changed at the same time: " + Differences(r.MachineChanges) + "."
}

// Rerun gives what one commit gave then and now, and what differs.
func Rerun(metric *api.Metric, r api.Rerun) string {
	gave := func(o record.Occasion) string {
		if metric == nil {
			return fmt.Sprintf("%s in %s", Count(int(math.Round(o.Level*float64(o.Runs))), "failure"), Count(o.Runs, "run"))
		}
		return Level(metric, o.Level)
	}
	text := fmt.Sprintf("Something besides the code has changed: %s gave %s on %s, and %s now.", plain.Short(r.Commit), gave(r.Then), Day(r.Then.At), gave(r.Now))
	switch _, known := r.Now.Machine.Against(r.Then.Machine); {
	case len(r.Differences) > 0:
		return text + " The machine differs: " + Differences(r.Differences) + "."
	case known:
		return text + " The machine is described alike, so look at its load, its variables and what a run fetches."
	}
	return text + " The machine of that time was not recorded."
}
