package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/detect/regression"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// mostPushedRuns is how many of CI's results a bisection is offered, the newest of its range.
const mostPushedRuns = 200

// pushedRuns returns, for a bisection whose job says reuse_pushed, a run for each result
// that CI pushed in its range, of its own variant if there are several.
// They have conditions of their own, so nothing else finds them.
func pushedRuns(ctx context.Context, tx pgx.Tx, n Submission) ([]int64, error) {
	if !n.Spec.ReusePushed {
		return nil, nil
	}
	type pushed struct {
		record.Result
		run int64
	}
	line := n.History.Main.Commits
	results, err := collect(ctx, tx, func(p *pushed) []any { return append(resultFields(&p.Result), &p.run) }, `
		SELECT `+resultColumns+`, coalesce(r.run_id, 0) FROM results r JOIN watches w USING (job_id) JOIN jobs j ON j.id = r.job_id
		WHERE j.name = $1 AND (NOT w.matrix OR r.series_variant = $4) AND r.source = 'pushed' AND `+inSeries+` AND r.commit_hash IN (SELECT unnest($2::text[]))`+
		newestFirst+`LIMIT $3 FOR NO KEY UPDATE OF r`, n.Job, line, mostPushedRuns, n.Spec.OwnVariant())
	if err != nil {
		return nil, err
	}
	conditions, err := saveConditions(ctx, tx, job.Conditions{Version: 1, Repo: git.Redact(n.Spec.Repo), Place: "pushed"}, nil)
	if err != nil {
		return nil, err
	}
	var runs []int64
	for _, result := range slices.Backward(results) {
		if result.run == 0 {
			if result.run, err = insertPushedRun(ctx, tx, conditions, result.Result); err != nil {
				return nil, err
			}
		}
		runs = append(runs, result.run)
	}
	return runs, nil
}

func insertPushedRun(ctx context.Context, tx pgx.Tx, conditions int64, result record.Result) (int64, error) {
	run := FinishedRun{Origin: record.Pushed}
	run.Candidate.Commit, run.Candidate.Tree = result.Commit, result.Commit+"^{tree}"
	failed := result.Outcome == outcome.Failure
	var series record.Series
	var values []float64
	rows, _ := tx.Query(ctx, `
		SELECT `+seriesColumns+`, coalesce(repeats, ARRAY[value]) FROM points JOIN series s ON s.id = series_id WHERE result_id = $1`, result.ID)
	_, err := pgx.ForEachRow(rows, append(seriesFields(&series), &values), func() error {
		switch {
		case series.Kind == regression.Metric && (result.Outcome == outcome.Timeout || result.Outcome == outcome.Failure && measure.BuiltIn(series.Name)):
		case series.Kind == regression.Metric:
			run.Result.Measurements = append(run.Result.Measurements, measure.Measurement{Name: series.Name, Unit: series.Unit, Worse: series.Worse, Values: values})
		case series.Kind == regression.Test && values[0] == 0:
			run.Result.Tests = append(run.Result.Tests, measure.Test{Name: series.Name, Status: measure.Passed})
		case series.Kind == regression.Test:
			run.Result.Tests = append(run.Result.Tests, measure.Test{Name: series.Name, Status: measure.Failed})
			failed = failed || result.Outcome == ""
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	command := attempt.PhaseResult{Phase: attempt.Command, Started: result.MeasuredAt.Truncate(time.Second), TimedOut: result.Outcome == outcome.Timeout}
	if failed {
		command.ExitCode = 1
	}
	run.Result.Phases = []attempt.PhaseResult{command}
	id, err := insertFinishedRun(ctx, tx, conditions, 0, run)
	if err == nil {
		_, err = tx.Exec(ctx, `UPDATE results SET run_id = $2 WHERE id = $1`, result.ID, id)
	}
	return id, err
}
