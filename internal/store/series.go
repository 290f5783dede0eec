package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// MaxSeries is the most series that a job may have.
const MaxSeries = 500_000

const seriesColumns = `s.id, s.kind, s.name, s.unit, s.worse, s.variant`

func seriesFields(s *record.Series) []any {
	return []any{&s.ID, &s.Kind, &s.Name, &s.Unit, &s.Worse, &s.Variant}
}

// AllSeries returns every series of a job.
func (s *Store) AllSeries(ctx context.Context, job int64) ([]record.Series, error) {
	return allSeries(ctx, s.pool, job)
}

func allSeries(ctx context.Context, q querier, job int64) ([]record.Series, error) {
	return collect(ctx, q, seriesFields, `SELECT `+seriesColumns+` FROM series s WHERE job_id = $1 ORDER BY id`, job)
}

// NamesOf returns the names of a job's series of one kind, each once.
func (s *Store) NamesOf(ctx context.Context, job int64, kind regression.Kind) (names []string, err error) {
	err = s.pool.QueryRow(ctx, `SELECT array_agg(name) FROM series WHERE job_id = $1 AND kind = $2`, job, kind).Scan(&names)
	slices.Sort(names)
	return slices.Compact(names), err
}

// Series returns one series of a job.
func (s *Store) Series(ctx context.Context, job record.Job, id int64) (found record.Series, err error) {
	err = s.pool.QueryRow(ctx, `SELECT `+seriesColumns+` FROM series s WHERE job_id = $1 AND id = $2`, job.ID, id).Scan(seriesFields(&found)...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = noSeries(job, id)
	}
	return found, err
}

func noSeries(job record.Job, id int64) error {
	return refusal.NotFound("job %s has no series %d; `bisectd series list %[1]s` lists them", job.Name, id)
}

// DeleteSeries deletes a series with its points, and the regressions that it leads.
func (s *Store) DeleteSeries(ctx context.Context, name string, id int64) error {
	job, err := s.Job(ctx, name)
	if err != nil {
		return err
	}
	if _, err := s.Series(ctx, job, id); err != nil {
		return err
	}
	return s.watching(ctx, job, func(tx pgx.Tx) error {
		batch := &pgx.Batch{}
		batch.Queue(`
			WITH gone AS (DELETE FROM points p USING results r WHERE r.job_id = $1 AND p.result_id = r.id AND p.series_id = $2 RETURNING r.id)
			UPDATE results r SET points = points - 1 FROM gone WHERE r.id = gone.id`, job.ID, id)
		batch.Queue(`DELETE FROM regressions WHERE id IN (SELECT regression_id FROM shifts WHERE series_id = $1 AND rank = 0)`, id)
		batch.Queue(`DELETE FROM series WHERE id = $1`, id)
		batch.Queue(`UPDATE watches SET revision = revision + 1, version = version + 1 WHERE job_id = $1`, job.ID)
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return err
		}
		return notify(ctx, tx, Regressions)
	})
}

const (
	resultColumns = `r.id, r.commit_hash, r.run, r.variant, r.series_variant, r.source, CASE r.source WHEN 'scheduled' THEN coalesce(r.run_id, 0) ELSE 0 END,
		r.outcome, r.points, r.notes, r.position, r.rewritten, r.measured_at, r.received_at, r.machine, ` + voidedTick
	voidedTick = `(r.source = 'scheduled' AND EXISTS (SELECT FROM runs WHERE id = r.run_id AND voided))`
	// inSeries is the condition for a result whose points count.
	inSeries    = `(r.position IS NOT NULL AND r.outcome NOT IN ('infrastructure', 'skip') AND NOT ` + voidedTick + `)`
	newestFirst = ` ORDER BY r.position DESC, r.measured_at DESC, r.id DESC `
)

func resultFields(r *record.Result) []any {
	return []any{&r.ID, &r.Commit, &r.Run, &r.Variant, &r.SeriesVariant, &r.Source, &r.RunID, &r.Outcome, &r.Points, &r.Notes, &r.Position, &r.Rewritten, &r.MeasuredAt, &r.ReceivedAt, &r.Machine, &r.Voided}
}

func resultIDs(results []record.Result) []int64 {
	ids := make([]int64, len(results))
	for i, result := range results {
		ids[i] = result.ID
	}
	return ids
}

// Results returns a job's newest results below an id, or only those that are in no series or lack a part.
func (s *Store) Results(ctx context.Context, job int64, leftOut bool, before int64, limit int) ([]record.Result, error) {
	return collect(ctx, s.pool, resultFields, `
		SELECT `+resultColumns+` FROM results r
		WHERE job_id = $1 AND ($2::bigint = 0 OR id < $2) AND (NOT $3 OR NOT `+inSeries+` OR notes <> '{}' OR outcome = 'timeout' AND points > 1)
		ORDER BY id DESC LIMIT $4`, job, before, leftOut, limit)
}

// SeriesCounts says how much a job holds.
type SeriesCounts struct {
	Series, Results, LeftOut, Regressions int
	// Since is when its oldest result was measured.
	Since *time.Time
}

// CountSeries counts a job's series and results.
func (s *Store) CountSeries(ctx context.Context, job int64) (counts SeriesCounts, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT (SELECT count(*) FROM series WHERE job_id = $1), count(*), count(*) FILTER (WHERE NOT `+inSeries+`),
			(SELECT count(*) FROM regressions WHERE job_id = $1), min(measured_at)
		FROM results r WHERE job_id = $1`, job).Scan(&counts.Series, &counts.Results, &counts.LeftOut, &counts.Regressions, &counts.Since)
	return counts, err
}

// The most that is recent: commits with results, and results, of which a commit may have many.
const (
	RecentCommits = 100
	recentResults = 5000
)

// RecentResults returns those at the newest measured commits of a job's branch, in the order of ancestry.
func (s *Store) RecentResults(ctx context.Context, job int64) ([]record.Result, error) {
	results, err := collect(ctx, s.pool, resultFields, `
		SELECT `+resultColumns+` FROM results r WHERE job_id = $1 AND `+inSeries+` AND position >= (
			SELECT min(position) FROM (
				SELECT DISTINCT position FROM results WHERE job_id = $1 AND position IS NOT NULL ORDER BY position DESC LIMIT $2) newest)`+
		newestFirst+`LIMIT $3`, job, RecentCommits, recentResults)
	slices.Reverse(results)
	return results, err
}

// UntestedCommits counts the commits of a job's branch, after the last with a result that counts, whose results are all left out.
func (s *Store) UntestedCommits(ctx context.Context, job int64) (commits int, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT count(DISTINCT position) FROM results
		WHERE job_id = $1 AND position > coalesce((SELECT max(position) FROM results r WHERE job_id = $1 AND `+inSeries+`), -1)`, job).Scan(&commits)
	return commits, err
}

// SeriesNames returns the names of some series by their kind, each once.
func SeriesNames(series []record.Series) map[regression.Kind][]string {
	names := map[regression.Kind][]string{}
	seen := map[record.Series]bool{}
	for _, s := range series {
		if key := (record.Series{Kind: s.Kind, Name: s.Name}); !seen[key] {
			seen[key], names[s.Kind] = true, append(names[s.Kind], s.Name)
		}
	}
	return names
}
