package inquiries

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/measure/format"
	"bisectd/internal/record"
	"bisectd/internal/store"
)

// checkPooled does not let ends be called alike in a median of several files, if one of those has changed.
func (e *Coordinator) checkPooled(ctx context.Context, s *snapshot, step *store.Step) error {
	if len(s.Spec.Results) == 0 || !s.Spec.Measures() || s.Spec.Judge == job.Spread || !cleared(*step) {
		return nil
	}
	var parts [2]map[string]measure.Measurement
	for i, end := range []record.CandidateTree{s.good, s.bad} {
		measured, err := e.measured(ctx, at(s.passedOrFailed(), end))
		if err != nil {
			return err
		}
		maps.DeleteFunc(measured, func(name string, _ measure.Measurement) bool { return s.judges(name) || s.poolOf(name) == "" })
		parts[i] = measured
	}
	u := unjudged(parts[0], parts[1], 1-float64(s.Spec.Confidence))
	if u == nil {
		return nil
	}
	for _, m := range u.Moved {
		if m.Worse = metricOf(s.Spec, parts[1][m.Name]).Worse; worsening(m) > s.Spec.MinEffect.ShareOf(m.Before) {
			withhold(step, record.State(bisect.Inconclusive), fmt.Sprintf(
				"Several results files give %q, and their median is unchanged, but %q is not. Give that name as --metric.", s.poolOf(m.Name), m.Name))
			break
		}
	}
	return nil
}

// poolOf returns the judged metric of which a name is one file's part, or nothing.
func (s *snapshot) poolOf(name string) string {
	for at := strings.LastIndex(name, format.InFile); at > 0; at = strings.LastIndex(name, format.InFile) {
		if name = name[:at]; s.judges(name) {
			return name
		}
	}
	return ""
}
