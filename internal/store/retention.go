package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
)

// citeRuns marks the runs whose logs a conclusion links, so that they are kept.
func citeRuns(ctx context.Context, tx pgx.Tx, inquiry record.Inquiry, standing record.Standing) error {
	if inquiry.Kind == record.Measurement {
		return nil
	}
	ends, err := collect(ctx, tx, func(r *record.Run) []any { return []any{&r.ID, &r.Candidate.ID, &r.Reading} }, `
		SELECT r.id, c.id, l.reading FROM inquiry_runs l JOIN runs r ON r.id = l.run_id JOIN candidates c ON c.id = r.candidate_id
		WHERE l.inquiry_id = $1 AND c.commit_hash IN ($2, $3) AND l.reading IS NOT NULL AND NOT r.voided ORDER BY r.id`,
		inquiry.ID, inquiry.Good, inquiry.Bad)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO cited_runs SELECT id FROM runs WHERE id = ANY($1) ORDER BY id ON CONFLICT DO NOTHING`, standing.CitedRuns(ends))
	return err
}

// ExpireLogs replaces with a notice the logs and artifacts of some attempts that
// ended longer ago than age, and returns how many. It spares the runs that a
// conclusion cites, and those of an inquiry that has not ended.
func (s *Store) ExpireLogs(ctx context.Context, age time.Duration, notice string, limit int) (count int, err error) {
	err = s.transact(ctx, func(tx pgx.Tx) error {
		ids, err := collect(ctx, tx, column[int64], `
			UPDATE attempts SET expired = true WHERE id IN (
				SELECT id FROM attempts a WHERE NOT expired AND finished_at < now() - $1::interval
					AND NOT EXISTS (SELECT FROM cited_runs WHERE run_id = a.run_id)
					AND NOT EXISTS (
						SELECT FROM inquiry_runs l JOIN inquiries i ON i.id = l.inquiry_id
						WHERE l.run_id = a.run_id AND (i.finished_at IS NULL OR i.finished_at >= now() - $1::interval))
				LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED)
			RETURNING id`, age, limit)
		if count = len(ids); err != nil {
			return err
		}
		batch := &pgx.Batch{}
		batch.Queue(`DELETE FROM artifacts WHERE attempt_id = ANY($1)`, ids)
		batch.Queue(`DELETE FROM log_chunks WHERE attempt_id = ANY($1)`, ids)
		batch.Queue(`
			INSERT INTO log_chunks (attempt_id, seq, phase, stream, content) SELECT unnest($1::bigint[]), 0, 'command', 'system', $2`, ids, []byte(notice))
		return tx.SendBatch(ctx, batch).Close()
	})
	return count, err
}

// ExpireNotifications forgets those that were settled and are older than age.
func (s *Store) ExpireNotifications(ctx context.Context, age time.Duration) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM notifications WHERE state <> 'pending' AND created_at < now() - $1::interval`, age)
	return err
}
