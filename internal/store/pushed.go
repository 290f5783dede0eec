package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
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
	conditions, err := saveConditions(ctx, tx, n.Spec.PushedConditions(), nil)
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
	samples, err := collect(ctx, tx, func(s *record.SeriesValues) []any { return append(seriesFields(&s.Series), &s.Values) }, `
		SELECT `+seriesColumns+`, coalesce(repeats, ARRAY[value]) FROM points JOIN series s ON s.id = series_id WHERE result_id = $1`, result.ID)
	if err != nil {
		return 0, err
	}
	id, err := insertReportedRun(ctx, tx, conditions, 0, result.AsRun(samples))
	if err == nil {
		_, err = tx.Exec(ctx, `UPDATE results SET run_id = $2 WHERE id = $1`, result.ID, id)
	}
	return id, err
}
