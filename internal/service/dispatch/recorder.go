package dispatch

import (
	"context"
	"errors"
	"slices"

	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/store"
)

// Recorder writes what one attempt reports to the store, behind its lease's
// fence. While Postgres is away it waits, so a finished result is kept.
type Recorder struct {
	store      *store.Store
	assignment store.Assignment
}

var _ attempt.Reporter = (*Recorder)(nil)

// NewRecorder returns the recorder of an attempt.
func NewRecorder(db *store.Store, assignment store.Assignment) *Recorder {
	return &Recorder{db, assignment}
}

func (r *Recorder) write(ctx context.Context, write func(context.Context) error) error {
	ctx, done := lingering(ctx)
	defer done()
	return r.store.Patiently(ctx, func() error { return write(ctx) })
}

// Enter records that a phase began.
func (r *Recorder) Enter(ctx context.Context, phase attempt.Phase) error {
	return r.write(ctx, func(ctx context.Context) error { return r.store.EnterPhase(ctx, r.assignment, phase, "") })
}

// Log adds to the attempt's log.
func (r *Recorder) Log(ctx context.Context, chunks []attempt.Chunk) error {
	return r.write(ctx, func(ctx context.Context) error { return r.store.AppendLog(ctx, r.assignment, chunks) })
}

// Artifact keeps a file.
func (r *Recorder) Artifact(ctx context.Context, path string, content []byte) error {
	return r.write(ctx, func(ctx context.Context) error { return r.store.SaveArtifact(ctx, r.assignment.Lease, path, content) })
}

// Measured keeps the result while the teardown runs.
func (r *Recorder) Measured(ctx context.Context, result attempt.Result) error {
	return r.write(ctx, func(ctx context.Context) error { return r.store.SaveResult(ctx, r.assignment.Lease, result) })
}

// Finish ends the attempt. After an infrastructure error the run is queued
// again, while it has retries left.
func (r *Recorder) Finish(ctx context.Context, result attempt.Result, tail []attempt.Chunk) error {
	spec := r.assignment.Spec
	if spec.Runner == job.ByHand && outcome.Of(job.Spec{}, result).Kind == outcome.Pass {
		return r.end(ctx, handOver(result, tail))
	}
	if isUntimed(spec, result) {
		if err := r.write(ctx, func(ctx context.Context) error { return r.store.MarkUntimed(ctx, r.assignment.Inquiry) }); err != nil {
			return err
		}
	}
	judged := outcome.Of(spec, result)
	end := store.End{Ending: record.WithResult, Detail: judged.Detail, Result: result, Log: tail}
	if judged.Kind == outcome.Infrastructure {
		end.Ending, end.Retry, end.Delay = record.WithFault, r.assignment.Faults < spec.Retries, retryDelay(spec, r.assignment.Faults)
	}
	return r.end(ctx, end)
}

// isUntimed says that a result shows the job's metric not to depend on the clock.
func isUntimed(spec job.Spec, result attempt.Result) bool {
	if !spec.Measures() {
		return false
	}
	metrics, err := spec.Metric.Select(result.Measurements)
	return err == nil && !slices.ContainsFunc(metrics, func(m measure.Measurement) bool { return !measure.Untimed(m.Unit) })
}

// finishMeasured ends an attempt that was lost during its teardown, with the result that it had stored.
func (r *Recorder) finishMeasured(ctx context.Context, reason string) error {
	var attempts []record.Attempt
	err := r.write(ctx, func(ctx context.Context) (err error) {
		attempts, err = r.store.Attempts(ctx, r.assignment.Run)
		return err
	})
	if err != nil {
		return err
	}
	result := attempts[r.assignment.Number-1].Result
	result.Warnings = append(result.Warnings, "The teardown was not seen to end: "+reason+".")
	return r.Finish(ctx, result, nil)
}

func (r *Recorder) end(ctx context.Context, end store.End) error {
	repeated := false
	return r.write(ctx, func(ctx context.Context) error {
		err := r.store.Finish(ctx, r.assignment, end)
		if repeated && errors.Is(err, store.ErrLeaseLost) {
			return nil // The earlier try may have landed unseen.
		}
		repeated = true
		return err
	})
}
