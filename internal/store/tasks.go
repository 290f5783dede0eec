package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
)

const (
	tasksWithInquiries = `tasks t LEFT JOIN inquiries i ON i.idempotency_key = t.key LEFT JOIN regressions g ON g.id = t.regression_id`
	unwanted           = `coalesce(g.status IN ('accepted', 'dismissed'), false)`
	selectTasks        = `
		SELECT t.id, coalesce(t.regression_id, 0), t.purpose, t.key, t.good, coalesce(i.bad, t.bad), t.overrides, t.lasting, t.max_runs,
			t.tries, t.start_at <= now(), t.settled, ` + unwanted + `, coalesce(i.id, 0), coalesce(i.state, ''),
			coalesce(nullif(i.error, ''), nullif(i.waiting, ''), CASE WHEN i.id IS NULL OR t.settled THEN t.problem END, ''), t.created_by, t.created_at
		FROM ` + tasksWithInquiries + ` `
)

func taskFields(t *record.Task) []any {
	return []any{
		&t.ID, &t.Regression, &t.Purpose, &t.Key, &t.Good, &t.Bad, &t.Overrides, &t.Lasting, &t.MaxRuns,
		&t.Tries, &t.Due, &t.Settled, &t.Unwanted, &t.Inquiry, &t.State, &t.Problem, &t.CreatedBy, &t.CreatedAt,
	}
}

// UnsettledTasks returns a job's tasks whose end has not been taken in.
func (s *Store) UnsettledTasks(ctx context.Context, job int64) ([]record.Task, error) {
	return collect(ctx, s.pool, taskFields, selectTasks+`WHERE t.job_id = $1 AND NOT t.settled ORDER BY t.id`, job)
}

// Ticks returns a job's last ticks, the newest first.
func (s *Store) Ticks(ctx context.Context, job int64, limit int) ([]record.Task, error) {
	return collect(ctx, s.pool, taskFields, selectTasks+`WHERE t.job_id = $1 AND t.purpose = 'tick' ORDER BY t.id DESC LIMIT $2`, job, limit)
}

const insertTick = `INSERT INTO tasks (job_id, purpose, created_by) VALUES ($1, 'tick', $2) ON CONFLICT DO NOTHING`

// Tick adds the tick that is due for a watch as it was read, and sets the next.
// While an earlier one is under way it does nothing, so the tick stays due.
func (s *Store) Tick(ctx context.Context, w record.Watch, next time.Time, actor string) error {
	return s.watching(ctx, w.Job, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `
			UPDATE watches SET next_tick = $3 WHERE job_id = $1 AND next_tick = $2
				AND NOT EXISTS (SELECT FROM tasks WHERE job_id = $1 AND purpose = 'tick' AND NOT settled)`, w.ID, w.NextTick, next)
		if tag.RowsAffected() == 1 {
			_, err = tx.Exec(ctx, insertTick, w.ID, actor)
		}
		return err
	})
}

// Trigger adds a tick unless one is under way, and returns the one that is.
func (s *Store) Trigger(ctx context.Context, job record.Job, actor string) (tick record.Task, err error) {
	err = s.watching(ctx, job, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, insertTick, job.ID, storable(actor)); err != nil {
			return err
		}
		return tx.QueryRow(ctx, selectTasks+`WHERE t.job_id = $1 AND t.purpose = 'tick' AND NOT t.settled`, job.ID).Scan(taskFields(&tick)...)
	})
	return tick, err
}

func insertTask(ctx context.Context, tx pgx.Tx, job int64, t record.Task) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO tasks (job_id, regression_id, purpose, good, bad, overrides, lasting, max_runs, created_by)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING`,
		job, t.Regression, t.Purpose, t.Good, t.Bad, t.Overrides, t.Lasting, t.MaxRuns, storable(t.CreatedBy))
	return err
}

// AddTask adds the bisection that a person asks for, unless its regression has one under way.
func (s *Store) AddTask(ctx context.Context, job record.Job, task record.Task) error {
	return s.watching(ctx, job, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `UPDATE watches SET revision = revision + 1, version = version + 1 WHERE job_id = $1`, job.ID); err != nil {
			return err
		}
		return insertTask(ctx, tx, job.ID, task)
	})
}

// Started signals that a task has its inquiry.
func (s *Store) Started(ctx context.Context, job record.Job) error {
	return s.transact(ctx, func(tx pgx.Tx) error { return notify(ctx, tx, SeriesTopic(job.Name), Regressions) })
}

// Postpone records why a task, as it was read, could not start.
func (s *Store) Postpone(ctx context.Context, job record.Job, task record.Task, problem string, delay time.Duration) error {
	return s.watching(ctx, job, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE tasks SET tries = tries + 1, problem = $3, start_at = now() + $4::interval WHERE id = $1 AND tries = $2`,
			task.ID, task.Tries, storable(problem), delay)
		return err
	})
}

// Settle closes a task, with what went wrong if anything did. It does nothing
// if the task has started since it was read.
func (s *Store) Settle(ctx context.Context, job record.Job, task record.Task, problem string) error {
	return s.watching(ctx, job, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			WITH task AS (
				UPDATE tasks t SET settled = true, problem = $3 WHERE id = $1 AND NOT settled
					AND $2 = coalesce((SELECT id FROM inquiries WHERE idempotency_key = t.key), 0) RETURNING job_id)
			UPDATE watches w SET version = version + 1 FROM task WHERE w.job_id = task.job_id`, task.ID, task.Inquiry, storable(problem))
		if err != nil || task.Regression == 0 {
			return err
		}
		return notify(ctx, tx, Regressions)
	})
}

// SpentRuns returns what a job's tasks of the last seven days have taken of its
// budget, with all that those under way may yet take.
func (s *Store) SpentRuns(ctx context.Context, job int64) (runs int, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT coalesce(sum(CASE WHEN t.settled THEN least(t.max_runs, coalesce((i.standing->>'runs')::int, 0)) ELSE t.max_runs END), 0)
		FROM `+tasksWithInquiries+`
		WHERE t.job_id = $1 AND t.purpose IN ('recheck', 'bisection')
			AND (NOT t.settled OR coalesce(i.finished_at, t.created_at) > now() - interval '7 days')`, job).Scan(&runs)
	return runs, err
}

// SpokenFor returns those of some inquiries that no longer matter to the regression they were run for:
// it is closed, a later task has taken their place, or they are a recheck that ended without an answer.
func (s *Store) SpokenFor(ctx context.Context, inquiries []int64) ([]int64, error) {
	return collect(ctx, s.pool, column[int64], `
		SELECT i.id FROM `+tasksWithInquiries+` WHERE i.id = ANY($1) AND (g.status NOT IN ('suspect', 'confirmed')
			OR t.purpose = 'recheck' AND i.state = 'inconclusive' OR EXISTS (SELECT FROM tasks WHERE regression_id = g.id AND id > t.id))`, array(inquiries))
}
