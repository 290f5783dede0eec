package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/git"
	"bisectd/internal/record"
)

// The topics of watched jobs.
const (
	// Watches is signalled when there is something to do for a job.
	Watches Topic = "watches"
	// Regressions is signalled when one is opened or changes.
	Regressions Topic = "regressions"
)

// SeriesTopic is signalled when a job's series, regressions or ticks change.
func SeriesTopic(job string) Topic { return Topic("series " + job) }

// WatchOf returns a job, without its files, and what is known of it.
func (s *Store) WatchOf(ctx context.Context, name string) (w record.Watch, err error) {
	if w.Job, err = s.Job(ctx, name); err != nil {
		return w, err
	}
	err = s.pool.QueryRow(ctx, `
		SELECT now(), job_updated_at IS DISTINCT FROM $2, version, revision,
			version > reviewed_version OR coalesce(review_at <= now(), false), review_problem, schedule, next_tick,
			branch, head, forge, coalesce(fetch_at <= now(), false), fetched_at, fetch_problem, matrix, sole_variant
		FROM watches WHERE job_id = $1`, w.ID, w.UpdatedAt).
		Scan(&w.Now, &w.Edited, &w.Version, &w.Revision, &w.ReviewDue, &w.ReviewProblem, &w.Schedule, &w.NextTick,
			&w.Branch, &w.Head, &w.Forge, &w.FetchDue, &w.FetchedAt, &w.FetchProblem, &w.Matrix, &w.SoleVariant)
	if errors.Is(err, pgx.ErrNoRows) {
		w.Edited = true
		err = s.pool.QueryRow(ctx, `SELECT now()`).Scan(&w.Now)
	}
	return w, err
}

// watching does work while it holds a job's watch, and then signals the job's topics.
func (s *Store) watching(ctx context.Context, job record.Job, work func(pgx.Tx) error) error {
	return s.transact(ctx, func(tx pgx.Tx) error {
		// The update changes nothing; it locks a row that is there.
		tag, err := tx.Exec(ctx, `
			INSERT INTO watches (job_id) SELECT id FROM jobs WHERE id = $1 FOR KEY SHARE
			ON CONFLICT (job_id) DO UPDATE SET version = watches.version`, job.ID)
		if err != nil {
			return err
		}
		if tag.RowsAffected() == 0 {
			return jobError(job.Name, pgx.ErrNoRows)
		}
		if err := work(tx); err != nil {
			return err
		}
		return notify(ctx, tx, Watches, SeriesTopic(job.Name))
	})
}

// fenced runs an update that must match a row.
func fenced(ctx context.Context, tx pgx.Tx, sql string, args ...any) error {
	tag, err := tx.Exec(ctx, sql, args...)
	if err == nil && tag.RowsAffected() == 0 {
		return ErrStale
	}
	return err
}

// DueWatches returns the jobs that have something to do, and how long until the next has.
func (s *Store) DueWatches(ctx context.Context, longest time.Duration) (jobs []string, wait time.Duration, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT array_agg(name ORDER BY due, name) FILTER (WHERE due <= now()), least(min(due - now()) FILTER (WHERE due > now()), $1)
		FROM (
			SELECT j.name, least(
				CASE WHEN w.job_updated_at IS DISTINCT FROM j.updated_at OR w.version > w.reviewed_version THEN now() END,
				CASE WHEN w.version > w.surveyed_version THEN w.survey_at END,
				w.review_at, w.fetch_at, tasks.due, CASE WHEN tasks.ticking IS NOT TRUE THEN w.next_tick END) AS due
			FROM jobs j LEFT JOIN watches w ON w.job_id = j.id, LATERAL (
				SELECT bool_or(t.purpose = 'tick') AS ticking, min(CASE
					WHEN `+unwanted+` OR i.state NOT IN ('queued', 'running', 'paused') THEN now()
					WHEN i.id IS NULL THEN t.start_at END) AS due
				FROM `+tasksWithInquiries+` WHERE t.job_id = j.id AND NOT t.settled) tasks) watched`, longest).Scan(&jobs, &wait)
	return jobs, wait, err
}

// TakeInJob notes that a job was saved: its branch is read again if it has
// results, and it is reviewed. A new schedule starts with firstTick.
func (s *Store) TakeInJob(ctx context.Context, job record.Job, firstTick *time.Time) error {
	return s.watching(ctx, job, func(tx pgx.Tx) error {
		return fenced(ctx, tx, `
			UPDATE watches SET job_updated_at = $2, version = version + 1, schedule = $3,
				next_tick = CASE WHEN schedule = $3 THEN next_tick ELSE $4 END,
				fetch_at = CASE WHEN EXISTS (SELECT FROM results WHERE job_id = $1) THEN now() END
			WHERE job_id = $1 AND $2 = (SELECT updated_at FROM jobs WHERE id = $1)`, job.ID, job.UpdatedAt, job.Spec.Schedule, firstTick)
	})
}

// Fetched is what a look at a job's branch has found.
type Fetched struct {
	Branch, Head, Forge string
	// Line holds the commits after the head that was known or, if Rewritten, all of them.
	Line      []git.Commit
	Rewritten bool
	// Problem, if set, says why nothing was found.
	Problem string
}

// SaveFetched brings the branch of a watch, as it was read, up to date, and places the
// results on it. Those that stay off it are sought again, ever more seldom, for a day.
func (s *Store) SaveFetched(ctx context.Context, w record.Watch, found Fetched) error {
	if err := s.SaveCommits(ctx, w.Spec.Repo, found.Line); err != nil {
		return err
	}
	return s.watching(ctx, w.Job, func(tx pgx.Tx) error {
		var err error
		if found.Problem == "" {
			err = saveLine(ctx, tx, w, found)
		}
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `
			UPDATE watches SET fetch_problem = $2, fetch_at = least(`+whileOpen+`, (
				SELECT now() + greatest(now() - max(received_at), '2 seconds') FROM results
				WHERE job_id = $1 AND position IS NULL AND NOT rewritten HAVING max(received_at) > now() - interval '1 day'))
			WHERE job_id = $1`, w.ID, storable(found.Problem))
		if err == nil {
			// A job that was saved meanwhile may name another branch.
			_, err = tx.Exec(ctx, `UPDATE watches SET fetch_at = now() WHERE job_id = $1 AND job_updated_at > $2`, w.ID, w.UpdatedAt)
		}
		return err
	})
}

// whileOpen is when the branch of job $1 is read again, so that a force-push ends the work for its open regressions.
const whileOpen = `(SELECT now() + interval '15 minutes' WHERE EXISTS (SELECT FROM regressions WHERE job_id = $1 AND status IN ('suspect', 'confirmed')))`

func saveLine(ctx context.Context, tx pgx.Tx, w record.Watch, found Fetched) error {
	err := fenced(ctx, tx, `
		UPDATE watches SET branch = $3, head = $4, forge = $5, fetched_at = $6, version = version + (head <> $4)::int
		WHERE job_id = $1 AND head = $2`, w.ID, w.Head, storable(found.Branch), found.Head, storable(found.Forge), w.Now)
	if err != nil || len(found.Line) == 0 {
		return err
	}
	hashes := make([]string, len(found.Line))
	for i, commit := range found.Line {
		hashes[i] = commit.Hash
	}
	batch := &pgx.Batch{}
	if found.Rewritten {
		batch.Queue(`DELETE FROM branch_commits WHERE job_id = $1`, w.ID)
		batch.Queue(`UPDATE results SET position = NULL, rewritten = true WHERE job_id = $1 AND position IS NOT NULL`, w.ID)
		batch.Queue(`UPDATE watches SET revision = revision + 1 WHERE job_id = $1`, w.ID)
	}
	batch.Queue(`
		INSERT INTO branch_commits (job_id, hash, position)
		SELECT $1, hash, n + coalesce((SELECT position FROM branch_commits WHERE job_id = $1 AND hash = $2), 0)
		FROM unnest($3::text[]) WITH ORDINALITY line (hash, n)`, w.ID, w.Head, hashes)
	batch.Queue(`
		UPDATE results r SET commit_hash = placed.hash, position = placed.position, rewritten = false
		FROM (SELECT id, found.* FROM (SELECT id, commit_hash FROM results WHERE job_id = $1 AND position IS NULL) given, `+onBranch+`) placed
		WHERE r.id = placed.id AND placed.hash IS NOT NULL`, w.ID)
	return tx.SendBatch(ctx, batch).Close()
}

// onBranch finds the one commit of job $1 that given.commit_hash, which may be abbreviated, names.
const onBranch = `LATERAL (
	SELECT CASE count(*) WHEN 1 THEN min(hash) END AS hash, CASE count(*) WHEN 1 THEN min(position) END AS position
	FROM branch_commits WHERE job_id = $1 AND hash >= given.commit_hash AND hash < given.commit_hash || 'g') found`
