package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
)

// Step is all that one decision changes.
type Step struct {
	State    record.State
	Reason   string
	Standing record.Standing
	// Readings holds, by run, those that are new.
	Readings map[int64]record.Reading
	// Next is planned, to start after Delay.
	Next  []record.CandidateTree
	Delay time.Duration
	// CutAfter holds, by their candidates' keys, the time after which some of them are cut short.
	CutAfter map[string]time.Duration
	// OwnCaches gives each of them a cache that no other tree has used.
	OwnCaches bool
	// Watches holds those that some of them get, by their place in Next.
	Watches map[int]*attempt.Watch
	// Isolation, if set, is that of each.
	Isolation *attempt.Isolation
	// Incremental holds the keys of those that may build on kept files.
	Incremental []string
	// Due, if set, asks for another decision after this time at the latest.
	Due time.Duration
	// Error says why the inquiry failed, and Waiting why it cannot go on for now.
	Error   string
	Waiting string
	// Forgive forgets the runs so far that gave no evidence.
	Forgive bool
}

// SaveStep stores a decision with the runs that it plans. It returns ErrStale
// if the inquiry is no longer as it was read.
func (s *Store) SaveStep(ctx context.Context, inquiry record.Inquiry, step Step) error {
	defer s.tellOfProxy(ctx, inquiry)
	return s.transact(ctx, func(tx pgx.Tx) error {
		if err := updateStanding(ctx, tx, inquiry, step); err != nil {
			return err
		}
		if err := saveReadings(ctx, tx, inquiry.ID, step.Readings); err != nil {
			return err
		}
		if err := announceChange(ctx, tx, inquiry, step.State, step.Waiting); err != nil {
			return err
		}
		runs, err := planRuns(ctx, tx, inquiry, step)
		if err != nil {
			return err
		}
		topics, recorded := []Topic{InquiryTopic(inquiry.ID)}, step.Standing
		if step.State != inquiry.State || step.Waiting != inquiry.Waiting {
			topics = append(topics, Inquiries)
		}
		switch {
		case !step.State.Open():
			dropped, err := dropRuns(ctx, tx, inquiry.ID)
			if err != nil {
				return err
			}
			if err := citeRuns(ctx, tx, inquiry, step.Standing); err != nil {
				return err
			}
			ofProxy, err := steerProxy(ctx, tx, inquiry.ID, record.Canceled)
			if err != nil {
				return err
			}
			topics = slices.Concat(topics, dropped, ofProxy)
		case len(runs) > 0:
			topics, recorded = append(topics, Queue), recorded.Present()
		default:
			return notify(ctx, tx, topics...)
		}
		_, err = tx.Exec(ctx, `INSERT INTO decisions (inquiry_id, state, reason, run_ids, standing) VALUES ($1, $2, $3, $4, $5)`,
			inquiry.ID, step.State, storable(step.Reason), array(runs), recorded)
		if err != nil {
			return err
		}
		return notify(ctx, tx, topics...)
	})
}

func updateStanding(ctx context.Context, tx pgx.Tx, inquiry record.Inquiry, step Step) error {
	// Raising the version makes this the only decision on what was read.
	tag, err := tx.Exec(ctx, `
		UPDATE inquiries i SET version = version + 1, decided_version = version + 1,
			state = $3, standing = $4, error = $5, waiting = $6, due_at = now() + nullif($7::interval, '0'),
			active = active + CASE state WHEN 'running' THEN now() - clocked_at ELSE '0' END, clocked_at = now(),
			forgiven_through = CASE WHEN $8 THEN `+lastRun+` ELSE forgiven_through END,
			finished_at = CASE WHEN NOT $9 THEN now() END
		WHERE id = $1 AND version = $2`,
		inquiry.ID, inquiry.Version, step.State, step.Standing, storable(step.Error), storable(step.Waiting), step.Due,
		step.Forgive, step.State.Open())
	if err == nil && tag.RowsAffected() == 0 {
		return ErrStale
	}
	return err
}

func saveReadings(ctx context.Context, tx pgx.Tx, inquiry int64, readings map[int64]record.Reading) error {
	batch := &pgx.Batch{}
	for run, reading := range readings {
		batch.Queue(`UPDATE inquiry_runs SET reading = $3 WHERE inquiry_id = $1 AND run_id = $2`, inquiry, run, reading)
	}
	return tx.SendBatch(ctx, batch).Close()
}

func planRuns(ctx context.Context, tx pgx.Tx, inquiry record.Inquiry, step Step) ([]int64, error) {
	runs := make([]int64, len(step.Next))
	for i, next := range step.Next {
		candidate, err := saveCandidate(ctx, tx, inquiry.ConditionsID, next)
		if err != nil {
			return nil, err
		}
		err = tx.QueryRow(ctx, `
			WITH run AS (
				INSERT INTO runs (candidate_id, inquiry_id, origin, state, not_before, waiting, own_cache, incremental, cut_after, watch, isolation)
				VALUES ($1, $2, 'planned', 'queued', now() + $3::interval, $4, $5, $6, $7, $8, $9) RETURNING id)
			INSERT INTO inquiry_runs (inquiry_id, run_id, reused) SELECT $2, id, false FROM run RETURNING run_id`,
			candidate, inquiry.ID, step.Delay, storable(step.Waiting), step.OwnCaches, slices.Contains(step.Incremental, next.Key()), step.CutAfter[next.Key()], step.Watches[i], step.Isolation).Scan(&runs[i])
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// dropRuns gives up an inquiry's runs in flight, and returns the topics that tell their holders.
func dropRuns(ctx context.Context, tx pgx.Tx, inquiry int64) ([]Topic, error) {
	runs, err := collect(ctx, tx, column[int64], `
		UPDATE runs SET state = 'dropped', waiting = '' WHERE inquiry_id = $1 AND state IN ('queued', 'running') RETURNING id`, inquiry)
	topics := make([]Topic, len(runs))
	for i, run := range runs {
		topics[i] = RunTopic(run)
	}
	return topics, err
}

// Decisions returns an inquiry's decisions whose ids follow after; their standings only if asked.
func (s *Store) Decisions(ctx context.Context, inquiry, after int64, limit int, standings bool) ([]record.Decision, error) {
	return collect(ctx, s.pool, func(d *record.Decision) []any {
		return []any{&d.ID, &d.State, &d.Reason, &d.Runs, &d.Standing, &d.DecidedAt}
	}, `SELECT id, state, reason, run_ids, CASE WHEN $4 OR state <> 'running' THEN standing ELSE '{}' END, decided_at
		FROM decisions WHERE inquiry_id = $1 AND id > $2 ORDER BY id LIMIT $3`, inquiry, after, limit, standings)
}
