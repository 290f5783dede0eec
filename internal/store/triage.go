package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

func regressionActs(ctx context.Context, q querier, regressions []int64) ([]record.RegressionAct, error) {
	return collect(ctx, q, func(a *record.RegressionAct) []any {
		return []any{&a.ID, &a.Regression, &a.Verb, &a.Before, &a.Reason, &a.Actor, &a.At}
	}, `SELECT id, regression_id, verb, coalesce(status_before, ''), reason, actor, created_at
		FROM regression_acts WHERE regression_id = ANY($1) ORDER BY id`, regressions)
}

// Triage records a person's word on a regression. One that a person has closed
// stays as they left it, until it is reopened.
func (s *Store) Triage(ctx context.Context, job record.Job, act record.RegressionAct) error {
	act.Reason, act.Actor = storable(act.Reason), storable(act.Actor)
	return s.watching(ctx, job, func(tx pgx.Tx) error {
		r := record.Regression{ID: act.Regression}
		err := tx.QueryRow(ctx, `SELECT status, reason, decided_by FROM regressions WHERE id = $1`, r.ID).Scan(&r.Status, &r.Reason, &r.DecidedBy)
		if errors.Is(err, pgx.ErrNoRows) {
			return noRegression(r.ID)
		} else if err != nil {
			return err
		}
		if r.Acts, err = regressionActs(ctx, tx, []int64{r.ID}); err != nil || r.Repeats(act) {
			return err
		}
		next, err := r.After(act)
		if err != nil {
			return err
		}
		batch := &pgx.Batch{}
		batch.Queue(`UPDATE watches SET revision = revision + 1, version = version + 1 WHERE job_id = $1`, job.ID)
		batch.Queue(`UPDATE regressions SET status = $2, reason = $3, decided_by = $4, waiting = '', updated_at = now() WHERE id = $1`,
			r.ID, next.Status, next.Reason, next.DecidedBy)
		batch.Queue(`INSERT INTO regression_acts (regression_id, verb, status_before, reason, actor) VALUES ($1, $2, $3, $4, $5)`,
			r.ID, act.Verb, r.Status, act.Reason, act.Actor)
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return err
		}
		return notify(ctx, tx, Regressions)
	})
}

func noRegression(id int64) error {
	return refusal.NotFound("there is no regression %d; `bisectd regressions` lists them", id)
}
