package inquiries

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
)

// reported holds every metric that an inquiry's runs gave. They may be thousands, so they are stored only with
// each run's attempt, read from there once, and kept from one decision to the next.
type reported struct {
	// metrics holds each as it was first seen, without its values.
	metrics map[string]measure.Measurement
	// values holds, by run, those that came in that unit. A run's are never changed.
	values map[int64]map[string]float64
	// selection is nil until it is needed, and after a new metric.
	selection *selection
}

// selection is the reported metrics as a job sees them.
type selection struct {
	// all is sorted by name.
	all    []measure.Measurement
	judged map[string]bool
	// unmatched says why one of the job's names or globs means no metric.
	unmatched error
}

func (r *reported) add(run int64, measurements []measure.Measurement) {
	if r.values == nil {
		r.metrics, r.values = map[string]measure.Measurement{}, map[int64]map[string]float64{}
	}
	values := make(map[string]float64, len(measurements))
	for _, m := range measurements {
		first, known := r.metrics[m.Name]
		if !known {
			first = measure.Measurement{Name: m.Name, Unit: m.Unit, Worse: m.Worse}
			r.metrics[m.Name], r.selection = first, nil
		}
		if m.Unit == first.Unit {
			values[first.Name] = m.Value() // The runs then share the name's bytes.
		}
	}
	r.values[run] = values
}

func (r *reported) selected(by job.Metrics) *selection {
	if r.selection != nil {
		return r.selection
	}
	all := slices.SortedFunc(maps.Values(r.metrics), func(a, b measure.Measurement) int { return cmp.Compare(a.Name, b.Name) })
	judged, err := by.Select(all)
	r.selection = &selection{all: all, judged: map[string]bool{}, unmatched: err}
	for _, m := range judged {
		r.selection.judged[m.Name] = true
	}
	return r.selection
}

// recall reads the metrics of a run that was judged in an earlier decision, unless they are still at hand.
func (e *Coordinator) recall(ctx context.Context, s *snapshot, run record.Run) error {
	if _, known := s.kept.reported.values[run.ID]; known || !s.hasValue(*run.Reading) || s.Kind == record.Measurement {
		return nil
	}
	attempts, err := e.Store.Attempts(ctx, run.ID)
	if err != nil {
		return err
	}
	result, err := e.reread(ctx, s.Spec, run, attempts[len(attempts)-1])
	if err == nil {
		s.kept.reported.add(run.ID, s.underSettledName(run, result).Measurements)
	}
	return err
}
