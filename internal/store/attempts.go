package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
)

// report is the part of a result that may be large.
type report struct {
	Measurements []measure.Measurement `json:"measurements,omitempty"`
	Tests        []measure.Test        `json:"tests,omitempty"`
}

func split(result attempt.Result) (attempt.Result, report) {
	large := report{result.Measurements, result.Tests}
	result.Measurements, result.Tests = nil, nil
	return result, large
}

// Attempts returns a run's attempts in order.
func (s *Store) Attempts(ctx context.Context, run int64) ([]record.Attempt, error) {
	type row struct {
		record.Attempt
		report report
	}
	rows, err := collect(ctx, s.pool, func(a *row) []any {
		return []any{&a.ID, &a.Number, &a.Host, &a.Member, &a.Phase, &a.Ending, &a.Detail, &a.Result, &a.report, &a.StartedAt, &a.FinishedAt}
	}, `SELECT id, number, host, member, phase, coalesce(ending, ''), detail, coalesce(facts, '{}'), coalesce(report, '{}'), started_at, finished_at
		FROM attempts WHERE run_id = $1 ORDER BY number`, run)
	attempts := make([]record.Attempt, len(rows))
	for i, a := range rows {
		a.Result.Measurements, a.Result.Tests = a.report.Measurements, a.report.Tests
		attempts[i] = a.Attempt
	}
	return attempts, err
}

// whileLeased does work in a transaction that holds an open attempt.
func (s *Store) whileLeased(ctx context.Context, lease Lease, work func(pgx.Tx) error) error {
	return s.transact(ctx, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `SELECT FROM attempts a WHERE `+leased+` FOR NO KEY UPDATE`, lease.Attempt, lease.Epoch)
		if err != nil {
			return err
		}
		if tag.RowsAffected() == 0 {
			return ErrLeaseLost
		}
		return work(tx)
	})
}

// EnterPhase records the phase that an attempt is in, and why it waits if it does.
func (s *Store) EnterPhase(ctx context.Context, a Assignment, phase attempt.Phase, waiting string) error {
	return s.whileLeased(ctx, a.Lease, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			WITH run AS (UPDATE runs SET waiting = $4 WHERE id = $2 AND waiting <> $4)
			UPDATE attempts SET phase = $3 WHERE id = $1`, a.Attempt, a.Run, phase, storable(waiting))
		if err != nil {
			return err
		}
		return notify(ctx, tx, InquiryTopic(a.Inquiry), RunTopic(a.Run))
	})
}

// SaveResult keeps an open attempt's result, in case the attempt never ends.
func (s *Store) SaveResult(ctx context.Context, lease Lease, result attempt.Result) error {
	facts, report := split(result)
	return s.whileLeased(ctx, lease, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE attempts SET facts = $2, report = $3 WHERE id = $1`, lease.Attempt, facts, report)
		return err
	})
}

// End is how an attempt ended, and what becomes of its run.
type End struct {
	Ending record.Ending
	Detail string
	Result attempt.Result
	Log    []attempt.Chunk
	// Retry queues the run again after Delay; otherwise it is done.
	Retry bool
	Delay time.Duration
	// Folder, if set, is where the queued run then waits for a person.
	Folder string
}

// Finish ends an attempt, and its run unless that is retried.
func (s *Store) Finish(ctx context.Context, a Assignment, end End) error {
	facts, report := split(end.Result)
	err := s.whileLeased(ctx, a.Lease, func(tx pgx.Tx) error {
		batch := &pgx.Batch{}
		// The inquiry is locked before its runs, as a decision does.
		batch.Queue(`UPDATE inquiries SET version = version + 1, decider = $2, decider_until = now() + interval '2 s' WHERE id = $1`, a.Inquiry, s.id)
		batch.Queue(`
			UPDATE attempts SET ending = $2, detail = $3, facts = $4, report = $5, host = coalesce(nullif($6, ''), host), finished_at = now()
			WHERE id = $1`, a.Attempt, end.Ending, storable(end.Detail), facts, report, storable(end.Result.Host))
		topics := []Topic{RunTopic(a.Run)}
		if end.Retry {
			topics = append(topics, Queue)
			batch.Queue(`UPDATE runs SET state = 'queued', not_before = now() + $2::interval, waiting = $3, folder = $4 WHERE id = $1 AND state = 'running'`,
				a.Run, end.Delay, storable(end.Detail), storable(end.Folder))
			batch.Queue(`UPDATE runs SET faults = faults + 1 WHERE id = $1 AND $2`, a.Run, end.Ending == record.WithFault)
		} else {
			batch.Queue(`UPDATE runs SET state = 'done', waiting = '', finished_at = clock_timestamp() WHERE id = $1`, a.Run)
		}
		if end.Folder != "" {
			topics = append(topics, InquiryTopic(a.Inquiry), Inquiries)
		}
		if a.Epoch == AnyEpoch {
			topics = append(topics, Undecided) // This process may not be the one that decides.
		}
		queueChunks(batch, a.Attempt, end.Log)
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return err
		}
		return notify(ctx, tx, topics...)
	})
	// Waking this process alone spares the other servers the same decision;
	// their sweep covers a crash here.
	s.hub.signal(Undecided)
	return err
}
