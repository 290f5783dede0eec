package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/refusal"
	"bisectd/internal/regression"
)

// RegressionAct is a person's word on a regression.
type RegressionAct struct {
	ID, Regression int64
	Verb           regression.Verb
	// Before is the status that it found, if that is known.
	Before        regression.Status
	Reason, Actor string
	At            time.Time
}

func regressionActs(ctx context.Context, q querier, regressions []int64) ([]RegressionAct, error) {
	return collect(ctx, q, func(a *RegressionAct) []any {
		return []any{&a.ID, &a.Regression, &a.Verb, &a.Before, &a.Reason, &a.Actor, &a.At}
	}, `SELECT id, regression_id, verb, coalesce(status_before, ''), reason, actor, created_at
		FROM regression_acts WHERE regression_id = ANY($1) ORDER BY id`, regressions)
}

// Triage records a person's word on a regression. One that a person has closed
// stays as they left it, until it is reopened.
func (s *Store) Triage(ctx context.Context, job Job, act RegressionAct) error {
	act.Reason, act.Actor = storable(act.Reason), storable(act.Actor)
	return s.watching(ctx, job, func(tx pgx.Tx) error {
		r := Regression{ID: act.Regression}
		err := tx.QueryRow(ctx, `SELECT status, reason, decided_by FROM regressions WHERE id = $1`, r.ID).Scan(&r.Status, &r.Reason, &r.DecidedBy)
		if errors.Is(err, pgx.ErrNoRows) {
			return noRegression(r.ID)
		} else if err != nil {
			return err
		}
		if r.Acts, err = regressionActs(ctx, tx, []int64{r.ID}); err != nil || r.repeats(act) {
			return err
		}
		next, err := r.after(act)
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

// repeats says that an act is the regression's last one again.
func (r Regression) repeats(act RegressionAct) bool {
	if len(r.Acts) == 0 {
		return false
	}
	last := r.Acts[len(r.Acts)-1]
	return last.Verb == act.Verb && last.Actor == act.Actor && last.Reason == act.Reason && (act.Verb != regression.Reopen || r.Status.Open())
}

// after returns the regression as an act leaves it.
func (r Regression) after(act RegressionAct) (Regression, error) {
	switch closed := r.Status == regression.Accepted || r.Status == regression.Dismissed; {
	case act.Verb == regression.Reopen && (!closed || r.DecidedBy == ""):
		return r, refusal.Conflict("regression %d is %s, and only what a person has accepted or dismissed can be reopened", r.ID, r.Status)
	case act.Verb == regression.Reopen:
		if r.Status = r.closedAs(); !r.Status.Open() {
			r.Status = regression.Suspect
		}
		r.Reason, r.DecidedBy = "It was reopened by "+act.Actor+".", ""
	case r.DecidedBy == "":
		r.Status, r.Reason, r.DecidedBy = act.Verb.Closes(), act.Reason, act.Actor
	case r.Status != act.Verb.Closes():
		return r, refusal.Conflict("%s has %s regression %d: %.300q; to change that, reopen it first, as `bisectd regressions reopen %[3]d` does", r.DecidedBy, r.Status, r.ID, r.Reason)
	}
	return r, nil
}

// closedAs returns the status that the regression had when a person last closed it, if that is known.
func (r Regression) closedAs() regression.Status {
	for _, act := range slices.Backward(r.Acts) {
		if act.Before != r.Status {
			return act.Before
		}
	}
	return ""
}

func noRegression(id int64) error {
	return refusal.NotFound("there is no regression %d; `bisectd regressions` lists them", id)
}
