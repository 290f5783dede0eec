package inquiries

import (
	"fmt"
	"maps"
	"slices"

	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
)

// hostNotes names a server on which the command cannot pass. The search takes its failures for a flake.
func (s *snapshot) hostNotes() (notes []string) {
	if !s.Served || s.Spec.Runner != job.Local {
		return nil
	}
	runs := slices.DeleteFunc(s.passedOrFailed(), func(run record.Run) bool { return run.Origin != record.Planned })
	hosts := byHost(runs)
	for _, host := range slices.Sorted(maps.Keys(hosts)) {
		if len(hosts) == 1 || !all(hosts[host], outcome.Failure) {
			continue
		}
		alone := slices.DeleteFunc(hosts[host], func(run record.Run) bool {
			elsewhere := slices.DeleteFunc(at(runs, run.Candidate), func(other record.Run) bool { return other.Host == host })
			return len(elsewhere) == 0 || !all(elsewhere, outcome.Pass)
		})
		if len(alone) >= leastUnexplained {
			notes = append(notes, fmt.Sprintf("Every run on the host %s failed, %d of them at commits that always passed elsewhere; `bisectd logs %d` may show what it lacks.",
				plain.Line(host), len(alone), alone[0].ID))
		}
	}
	return notes
}

func byHost(runs []record.Run) map[string][]record.Run {
	hosts := map[string][]record.Run{}
	for _, run := range runs {
		hosts[run.Host] = append(hosts[run.Host], run)
	}
	return hosts
}
