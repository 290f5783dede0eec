package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
)

// RegressionFilter chooses regressions; a zero field allows any.
type RegressionFilter struct {
	Job      string
	Statuses []regression.Status
	Series   int64
}

// Regressions returns the newest regressions below an id, or any if that is 0, with their first shifts.
func (s *Store) Regressions(ctx context.Context, filter RegressionFilter, before int64, limit, shifts int) ([]record.Regression, error) {
	return s.regressions(ctx, shifts, `
		WHERE ($1 = '' OR j.name = $1) AND (cardinality($2::text[]) = 0 OR g.status = ANY($2)) AND ($3::bigint = 0 OR g.id < $3)
			AND ($4::bigint = 0 OR EXISTS (SELECT FROM shifts WHERE regression_id = g.id AND series_id = $4))
		ORDER BY g.id DESC LIMIT $5`, storable(filter.Job), array(filter.Statuses), before, filter.Series, limit)
}

// Regression returns one regression, whole.
func (s *Store) Regression(ctx context.Context, id int64) (record.Regression, error) {
	found, err := s.regressions(ctx, MaxSeries, `WHERE g.id = $1`, id)
	if err != nil {
		return record.Regression{}, err
	}
	if len(found) == 0 {
		return record.Regression{}, noRegression(id)
	}
	return found[0], nil
}

// KnownRegressions returns a job's regressions that are open or end at or after a position, the oldest first.
func (s *Store) KnownRegressions(ctx context.Context, job int64, from int) ([]record.Regression, error) {
	return s.regressions(ctx, MaxSeries,
		`WHERE g.job_id = $1 AND (g.status IN ('suspect', 'confirmed') OR bad.position >= $2) ORDER BY g.id`, job, from)
}

func (s *Store) regressions(ctx context.Context, mostShifts int, where string, args ...any) ([]record.Regression, error) {
	found, err := collect(ctx, s.pool, func(r *record.Regression) []any {
		return []any{
			&r.ID, &r.Job, &r.Repo, &r.ReceiveOnly, &r.Forge, &r.Status, &r.Reason, &r.Waiting, &r.Good.Hash, &r.Good.Position, &r.Bad.Hash, &r.Bad.Position,
			&r.Rewritten, &r.SeriesCount, &r.DecidedBy, &r.CreatedAt, &r.UpdatedAt,
		}
	}, `SELECT g.id, j.name, j.spec->>'repo', coalesce((j.spec->>'receive_only')::bool, false), w.forge, g.status, g.reason, g.waiting, g.good, coalesce(good.position, 0), g.bad, coalesce(bad.position, 0),
			good.hash IS NULL OR bad.hash IS NULL, (SELECT count(*) FROM shifts WHERE regression_id = g.id), g.decided_by, g.created_at, g.updated_at
		FROM regressions g JOIN watches w USING (job_id) JOIN jobs j ON j.id = g.job_id
		LEFT JOIN branch_commits good ON good.job_id = g.job_id AND good.hash = g.good
		LEFT JOIN branch_commits bad ON bad.job_id = g.job_id AND bad.hash = g.bad `+where, args...)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	ids, byID := make([]int64, len(found)), map[int64]*record.Regression{}
	for i := range found {
		ids[i], byID[found[i].ID] = found[i].ID, &found[i]
	}
	var id int64
	var shift record.Shift
	rows, _ := s.pool.Query(ctx, `
		SELECT regression_id, before, after, strength, `+seriesColumns+` FROM shifts JOIN series s ON s.id = series_id
		WHERE regression_id = ANY($1) AND rank < $2 ORDER BY rank`, ids, mostShifts)
	_, err = pgx.ForEachRow(rows, append([]any{&id, &shift.Before, &shift.After, &shift.Strength}, seriesFields(&shift.Series)...), func() error {
		byID[id].Shifts = append(byID[id].Shifts, shift)
		return nil
	})
	if err != nil {
		return nil, err
	}
	tasks, err := collect(ctx, s.pool, taskFields, selectTasks+`WHERE t.regression_id = ANY($1) ORDER BY t.id`, ids)
	for _, task := range tasks {
		byID[task.Regression].Tasks = append(byID[task.Regression].Tasks, task)
	}
	if err != nil {
		return nil, err
	}
	acts, err := regressionActs(ctx, s.pool, ids)
	for _, act := range acts {
		byID[act.Regression].Acts = append(byID[act.Regression].Acts, act)
	}
	return found, err
}

// Review is what a look at a job's series has changed.
type Review struct {
	Revisions []Revision
	// Problem says why the job's metric or test is not watched.
	Problem string
	// News, if set, tells people of that problem.
	News *record.News
	// Again, if set, is how soon to review even if nothing is new.
	Again *time.Duration
}

// Revision is a regression that is new or has changed, and the task to add for it, if any.
type Revision struct {
	regression.Update
	Task *record.Task
	// News, if set, gives what to tell people once the regression has its id.
	News func(id int64) record.News
}

// SaveReview stores the review of a watch as it was read.
func (s *Store) SaveReview(ctx context.Context, w record.Watch, review Review) error {
	return s.watching(ctx, w.Job, func(tx pgx.Tx) error {
		err := fenced(ctx, tx, `
			UPDATE watches SET revision = revision + 1, reviewed_version = $3, review_problem = $4, review_at = now() + $5::interval
			WHERE job_id = $1 AND revision = $2`, w.ID, w.Revision, w.Version, storable(review.Problem), review.Again)
		if err == nil && review.News != nil {
			err = announce(ctx, tx, w.Spec.Audience, *review.News)
		}
		if err != nil || len(review.Revisions) == 0 {
			return err
		}
		for _, revision := range review.Revisions {
			if err := saveRevision(ctx, tx, w, revision); err != nil {
				return err
			}
		}
		if _, err := tx.Exec(ctx, `UPDATE watches SET fetch_at = least(fetch_at, `+whileOpen+`) WHERE job_id = $1`, w.ID); err != nil {
			return err
		}
		return notify(ctx, tx, Regressions)
	})
}

func saveRevision(ctx context.Context, tx pgx.Tx, w record.Watch, r Revision) (err error) {
	id := r.ID
	if id == 0 {
		err = tx.QueryRow(ctx, `INSERT INTO regressions (job_id, status, reason, waiting, good, bad) VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
			w.ID, r.Status, r.Reason, r.Waiting, r.Good.Hash, r.Bad.Hash).Scan(&id)
	} else {
		_, err = tx.Exec(ctx, `UPDATE regressions SET status = $2, reason = $3, waiting = $4, good = $5, bad = $6, updated_at = now() WHERE id = $1`,
			id, r.Status, r.Reason, r.Waiting, r.Good.Hash, r.Bad.Hash)
	}
	if err != nil {
		return err
	}
	var series []int64
	var before, after, strength []float64
	for _, shift := range r.Shifts {
		series, strength = append(series, shift.Series), append(strength, shift.Strength)
		before, after = append(before, shift.Before), append(after, shift.After)
	}
	_, err = tx.Exec(ctx, `
		WITH dropped AS (DELETE FROM shifts WHERE regression_id = $1 AND series_id <> ALL($2))
		INSERT INTO shifts (regression_id, series_id, before, after, strength, rank)
		SELECT $1, series, before, after, strength, n - 1
		FROM unnest($2::bigint[], $3::float8[], $4::float8[], $5::float8[]) WITH ORDINALITY given (series, before, after, strength, n)
		ON CONFLICT (regression_id, series_id) DO UPDATE
		SET before = excluded.before, after = excluded.after, strength = excluded.strength, rank = excluded.rank`, id, series, before, after, strength)
	if err == nil && r.Task != nil {
		r.Task.Regression = id
		err = insertTask(ctx, tx, w.ID, *r.Task)
	}
	if err == nil && r.News != nil {
		err = announce(ctx, tx, w.Spec.Audience, r.News(id))
	}
	return err
}
