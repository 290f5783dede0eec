package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/job"
	"bisectd/internal/record"
)

// Awaited returns the run of an inquiry that waits for a person, or nil.
func (s *Store) Awaited(ctx context.Context, inquiry record.Inquiry) (*record.AwaitedRun, error) {
	if inquiry.Spec.Runner != job.ByHand {
		return nil, nil
	}
	var awaited record.AwaitedRun
	err := s.pool.QueryRow(ctx, `SELECT id, folder FROM runs WHERE inquiry_id = $1 AND state = 'queued' AND folder <> ''`, inquiry.ID).Scan(&awaited.ID, &awaited.Folder)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	if err == nil {
		awaited.Run, err = s.Run(ctx, awaited.ID)
	}
	return &awaited, err
}

// answerRun ends a run that waits for a person with their result, which goes into the attempt that got it ready.
func answerRun(ctx context.Context, tx pgx.Tx, run record.ReportedRun) error {
	facts, report := split(run.Result)
	tag, err := tx.Exec(ctx, `
		WITH run AS (
			UPDATE runs SET state = 'done', folder = '', waiting = '', finished_at = clock_timestamp()
			WHERE id = $1 AND state = 'queued' AND folder <> '' RETURNING id, attempts)
		UPDATE attempts SET facts = $2, report = $3, detail = '' FROM run WHERE run_id = run.id AND number = run.attempts`, run.Awaited, facts, report)
	if err == nil && tag.RowsAffected() == 0 {
		return ErrStale
	}
	return err
}

// dropRunsOf gives up those of some runs that are in flight, and returns the topics that tell their holders.
func dropRunsOf(ctx context.Context, tx pgx.Tx, runs []int64) ([]Topic, error) {
	dropped, err := collect(ctx, tx, column[int64], `
		UPDATE runs SET state = 'dropped', waiting = '', folder = '' WHERE id = ANY($1) AND state IN ('queued', 'running') RETURNING id`, runs)
	topics := make([]Topic, len(dropped))
	for i, run := range dropped {
		topics[i] = RunTopic(run)
	}
	return topics, err
}

// CheckOutAgain has a run that waits for a person got ready once more.
func (s *Store) CheckOutAgain(ctx context.Context, run int64) error {
	_, err := s.pool.Exec(ctx, `UPDATE runs SET folder = '', waiting = '' WHERE id = $1 AND state = 'queued' RETURNING pg_notify($2, $3)`, run, channel, Queue)
	return err
}
