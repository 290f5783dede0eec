package store

import (
	"context"
	"reflect"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/job"
	"bisectd/internal/record"
)

// Change is an act with what it does; a zero field changes nothing.
type Change struct {
	record.Act
	State   record.State
	Spec    *job.Spec
	History *record.History
	Run     *record.ReportedRun
	// Dropped holds runs in flight that are no longer wanted.
	Dropped []int64
	// Forgive forgets the runs so far that gave no evidence.
	Forgive bool
}

// Steer stores an act and applies it. It returns ErrStale if what the act
// goes by is no longer as it was read.
func (s *Store) Steer(ctx context.Context, inquiry record.Inquiry, change Change) error {
	defer s.tellOfProxy(ctx, inquiry)
	return s.transact(ctx, func(tx pgx.Tx) error {
		if change.Verb.MarksRuns() {
			// These acts take turns, since each locks the inquiry of the other.
			if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('void', 0))`); err != nil {
				return err
			}
		}
		if err := lockAsRead(ctx, tx, inquiry); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `
			UPDATE inquiries i SET version = version + 1, state = coalesce(nullif($3, ''), state), spec = coalesce($4, spec),
				active = active + CASE state WHEN 'running' THEN now() - clocked_at ELSE '0' END, clocked_at = now(),
				forgiven_through = CASE WHEN $5 THEN `+lastRun+` ELSE forgiven_through END, unasked = unasked AND $2,
				finished_at = CASE $3 WHEN '' THEN finished_at WHEN 'canceled' THEN now() END,
				error = CASE $3 WHEN '' THEN error ELSE '' END, waiting = CASE $3 WHEN '' THEN waiting ELSE '' END
			WHERE id = $1`, inquiry.ID, change.Verb == record.Note, change.State, change.Spec, change.Forgive)
		if err != nil {
			return err
		}
		topics, err := applyChange(ctx, tx, inquiry, &change)
		if err != nil {
			return err
		}
		ofProxy, err := steerProxy(ctx, tx, inquiry.ID, change.State)
		if err != nil {
			return err
		}
		if err := insertAct(ctx, tx, inquiry.ID, change.Act); err != nil {
			return err
		}
		return notify(ctx, tx, append(append(topics, ofProxy...), InquiryTopic(inquiry.ID), Inquiries, Undecided, Queue)...)
	})
}

// lockAsRead locks an inquiry whose state, spec and conclusion are still those that were read.
// The version of an open one is left aside, since every run raises it.
func lockAsRead(ctx context.Context, tx pgx.Tx, read record.Inquiry) error {
	var now record.Inquiry
	err := tx.QueryRow(ctx, `SELECT state, spec, version FROM inquiries WHERE id = $1 FOR NO KEY UPDATE`, read.ID).
		Scan(&now.State, specScanner{&now.Spec}, &now.Version)
	if err == nil && (now.State != read.State || !reflect.DeepEqual(now.Spec, read.Spec) || !now.State.Open() && now.Version != read.Version) {
		return ErrStale
	}
	return err
}

func insertAct(ctx context.Context, tx pgx.Tx, inquiry int64, act record.Act) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO acts (inquiry_id, verb, actor, reason, summary, commits, run_ids) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		inquiry, act.Verb, storable(act.Actor), storable(act.Reason), storable(act.Summary), array(act.Commits), array(act.Runs))
	return err
}

func applyChange(ctx context.Context, tx pgx.Tx, inquiry record.Inquiry, change *Change) ([]Topic, error) {
	switch {
	case change.State == record.Canceled:
		if err := announceChange(ctx, tx, inquiry, record.Canceled, ""); err != nil {
			return nil, err
		}
		return dropRuns(ctx, tx, inquiry.ID)
	case change.Verb == record.Resume:
		_, err := tx.Exec(ctx, `UPDATE runs SET not_before = now() WHERE inquiry_id = $1 AND state = 'queued'`, inquiry.ID)
		return nil, err
	case change.Verb.MarksRuns():
		others, err := markRuns(ctx, tx, inquiry, change)
		if err != nil {
			return nil, err
		}
		topics, err := reviewTicks(ctx, tx, change.Runs)
		for _, other := range others {
			topics = append(topics, InquiryTopic(other))
		}
		return topics, err
	case len(change.Dropped) > 0:
		return dropRunsOf(ctx, tx, change.Dropped)
	case change.Run != nil && change.Run.Awaited != 0:
		change.Runs = []int64{change.Run.Awaited}
		return []Topic{RunTopic(change.Run.Awaited)}, answerRun(ctx, tx, *change.Run)
	case change.Run != nil:
		run, err := insertReportedRun(ctx, tx, inquiry.ConditionsID, inquiry.ID, *change.Run)
		change.Runs = []int64{run}
		return nil, err
	case change.History != nil:
		if err := saveHistory(ctx, tx, inquiry, *change.History); err != nil || !inquiry.Spec.ReusesRuns() {
			return nil, err
		}
		return nil, linkEarlierRuns(ctx, tx, inquiry.ID, inquiry.Spec, change.History.Main.Commits[:change.History.Start], nil)
	}
	return nil, nil
}

// Acts returns what was done to an inquiry, the oldest first.
func (s *Store) Acts(ctx context.Context, inquiry int64) ([]record.Act, error) {
	return collect(ctx, s.pool, func(a *record.Act) []any {
		return []any{&a.ID, &a.Verb, &a.Actor, &a.Reason, &a.Summary, &a.Commits, &a.Runs, &a.ActedAt}
	}, `SELECT id, verb, actor, reason, summary, commits, run_ids, acted_at FROM acts WHERE inquiry_id = $1 ORDER BY id`, inquiry)
}
