package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

const selectRuns = `
	SELECT r.id, coalesce(l.inquiry_id, 0), r.origin, r.seed, r.state, r.attempts, r.faults, r.waiting, r.voided, r.own_cache, r.watch IS NOT NULL, r.isolation,
		coalesce(l.reused, false), l.reading, coalesce(a.host, ''), coalesce(a.member, ''), coalesce(a.phase, 'waiting'),
		r.created_at, a.started_at, r.finished_at, ` + candidateColumns + `
	FROM runs r JOIN candidates c ON c.id = r.candidate_id
	LEFT JOIN attempts a ON a.run_id = r.id AND a.number = r.attempts `

func runFields(r *record.Run) []any {
	return append([]any{
		&r.ID, &r.InquiryID, &r.Origin, &r.Seed, &r.State, &r.Attempts, &r.Faults, &r.Waiting, &r.Voided, &r.OwnCache, &r.Watched, &r.Isolation,
		&r.Reused, &r.Reading, &r.Host, &r.Member, &r.Phase, &r.CreatedAt, &r.StartedAt, &r.FinishedAt,
	}, candidateFields(&r.Candidate)...)
}

// Evidence returns an inquiry's runs in the order of time, without the dropped ones.
func (s *Store) Evidence(ctx context.Context, inquiry int64) ([]record.Run, error) {
	return collect(ctx, s.pool, runFields, selectRuns+`
		JOIN inquiry_runs l ON l.run_id = r.id
		WHERE l.inquiry_id = $1 AND r.state <> 'dropped' ORDER BY r.finished_at, r.id`, inquiry)
}

// Runs returns an inquiry's runs whose ids follow after.
func (s *Store) Runs(ctx context.Context, inquiry, after int64, limit int) ([]record.Run, error) {
	return collect(ctx, s.pool, runFields, selectRuns+`
		JOIN inquiry_runs l ON l.run_id = r.id
		WHERE l.inquiry_id = $1 AND l.run_id > $2 ORDER BY l.run_id LIMIT $3`, inquiry, after, limit)
}

// RunsInFlight returns the runs of some inquiries that are queued or running.
func (s *Store) RunsInFlight(ctx context.Context, inquiries ...int64) ([]record.Run, error) {
	return collect(ctx, s.pool, runFields, selectRuns+`
		JOIN inquiry_runs l ON l.run_id = r.id AND l.inquiry_id = r.inquiry_id
		WHERE r.inquiry_id = ANY($1) AND r.state IN ('queued', 'running') ORDER BY r.id`, inquiries)
}

// Run returns a run as the inquiry that it was made for sees it.
func (s *Store) Run(ctx context.Context, id int64) (record.Run, error) { return s.RunIn(ctx, id, 0) }

// RunIn returns a run as an inquiry sees it, or as Run does if that one does not use it.
func (s *Store) RunIn(ctx context.Context, id, inquiry int64) (run record.Run, err error) {
	err = s.pool.QueryRow(ctx, selectRuns+`
		LEFT JOIN inquiry_runs l ON l.run_id = r.id AND l.inquiry_id IN (r.inquiry_id, $2)
		WHERE r.id = $1 ORDER BY l.inquiry_id = $2 DESC LIMIT 1`, id, inquiry).Scan(runFields(&run)...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.NotFound("there is no run %d; `bisectd show ID --runs` lists a bisection's runs", id)
	}
	return run, err
}

// insertReportedRun adds a run for an inquiry or for none. Its result goes where every
// finished run has it, in the row of its last attempt.
func insertReportedRun(ctx context.Context, tx pgx.Tx, conditions, inquiry int64, run record.ReportedRun) (id int64, err error) {
	candidate, err := saveCandidate(ctx, tx, conditions, run.Candidate)
	if err != nil {
		return 0, err
	}
	facts, report := split(run.Result)
	err = tx.QueryRow(ctx, `
		WITH run AS (
			INSERT INTO runs (candidate_id, inquiry_id, origin, state, attempts, finished_at)
			VALUES ($1, nullif($2::bigint, 0), $3, 'done', 1, now()) RETURNING id, inquiry_id),
		link AS (
			INSERT INTO inquiry_runs (inquiry_id, run_id, reused) SELECT inquiry_id, id, false FROM run WHERE inquiry_id IS NOT NULL)
		INSERT INTO attempts (run_id, number, host, phase, ending, facts, report, finished_at)
		SELECT id, 1, $4, 'command', 'result', $5, $6, now() FROM run RETURNING run_id`,
		candidate, inquiry, run.Origin, storable(run.Result.Host), facts, report).Scan(&id)
	return id, err
}
