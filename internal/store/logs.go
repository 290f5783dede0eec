package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/runner/attempt"
)

// AppendLog adds chunks to an open attempt's log.
func (s *Store) AppendLog(ctx context.Context, a Assignment, chunks []attempt.Chunk) error {
	return s.whileLeased(ctx, a.Lease, func(tx pgx.Tx) error {
		batch := &pgx.Batch{}
		queueChunks(batch, a.Attempt, chunks)
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return err
		}
		return notify(ctx, tx, RunTopic(a.Run))
	})
}

func queueChunks(batch *pgx.Batch, attemptID int64, chunks []attempt.Chunk) {
	for _, chunk := range chunks {
		batch.Queue(`INSERT INTO log_chunks (attempt_id, seq, phase, stream, content) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			attemptID, chunk.Seq, chunk.Phase, chunk.Stream, array(chunk.Text))
	}
}

// Log returns the chunks of an attempt's log, from a sequence number on.
func (s *Store) Log(ctx context.Context, run int64, number, from int) ([]attempt.Chunk, error) {
	return collect(ctx, s.pool, func(c *attempt.Chunk) []any { return []any{&c.Seq, &c.Phase, &c.Stream, &c.Text} }, `
		SELECT l.seq, l.phase, l.stream, l.content FROM log_chunks l JOIN attempts a ON a.id = l.attempt_id
		WHERE a.run_id = $1 AND a.number = $2 AND l.seq >= $3 ORDER BY l.seq`, run, number, from)
}

// SaveArtifact keeps a file of an open attempt.
func (s *Store) SaveArtifact(ctx context.Context, lease Lease, path string, content []byte) error {
	return s.whileLeased(ctx, lease, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `INSERT INTO artifacts (attempt_id, path, content) VALUES ($1, $2, $3)
			ON CONFLICT (attempt_id, path) DO UPDATE SET content = excluded.content`,
			lease.Attempt, storable(path), array(content))
		return err
	})
}

// Artifacts lists the files that a run's attempts kept.
func (s *Store) Artifacts(ctx context.Context, run int64) ([]record.Artifact, error) {
	return collect(ctx, s.pool, func(f *record.Artifact) []any { return []any{&f.Attempt, &f.Path, &f.Bytes} }, `
		SELECT a.number, f.path, length(f.content) FROM artifacts f JOIN attempts a ON a.id = f.attempt_id
		WHERE a.run_id = $1 ORDER BY a.number, f.path`, run)
}

// Artifact returns the content of a kept file.
func (s *Store) Artifact(ctx context.Context, run int64, number int, path string) (content []byte, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT f.content FROM artifacts f JOIN attempts a ON a.id = f.attempt_id
		WHERE a.run_id = $1 AND a.number = $2 AND f.path = $3`, run, number, storable(path)).Scan(&content)
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.NotFound("attempt %d of run %d kept no file %q; the run lists its artifacts", number, run, path)
	}
	return content, err
}
