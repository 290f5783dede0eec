package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/attempt"
	"bisectd/internal/outcome"
	"bisectd/internal/refusal"
)

// RunState is how far a run has come.
type RunState string

// The states of a run. A dropped run was no longer wanted before it ended.
const (
	RunQueued  RunState = "queued"
	RunRunning RunState = "running"
	RunDone    RunState = "done"
	RunDropped RunState = "dropped"
)

// Origin says who made a run.
type Origin string

// The origins.
const (
	Planned Origin = "planned"
	Manual  Origin = "manual"
	Pushed  Origin = "pushed"
)

// Run is a run as one inquiry sees it, with its last attempt.
type Run struct {
	ID        int64
	InquiryID int64
	Candidate Candidate
	Origin    Origin
	Seed      int64
	State     RunState
	Attempts  int
	Faults    int
	Waiting   string
	Voided    bool
	Reused    bool
	// Reading is nil until a decision has read the finished run.
	Reading *Reading

	Host       string
	Member     string
	Phase      attempt.Phase
	CreatedAt  time.Time
	StartedAt  *time.Time
	FinishedAt *time.Time
}

// InFlight says that the run is still to give its result.
func (r Run) InFlight() bool { return r.State == RunQueued || r.State == RunRunning }

// Reading is what an inquiry's settings make of a run. It is stored as JSON.
type Reading struct {
	Outcome outcome.Kind `json:"outcome"`
	Detail  string       `json:"detail,omitempty"`
	Flaw    outcome.Flaw `json:"flaw,omitempty"`
	Value   *float64     `json:"value,omitempty"`
	// Uncompiled marks a failure whose output shows code that does not build.
	Uncompiled bool `json:"uncompiled,omitempty"`
	// Messages are the lines that tell a failure from others.
	Messages []string `json:"messages,omitempty"`
	// LossCounts says that the last decision took the Loss for a failure; see Counted.
	Loss       *Loss `json:"loss,omitempty"`
	LossCounts bool  `json:"loss_counts,omitempty"`
	// Teardown says how the teardown failed, if it did.
	Teardown string               `json:"teardown,omitempty"`
	WorkTree *attempt.WorkTreeUse `json:"work_tree,omitempty"`
	// Seconds is the time of all phases but the build.
	Seconds      float64 `json:"seconds,omitempty"`
	BuildSeconds float64 `json:"build_seconds,omitempty"`
}

const selectRuns = `
	SELECT r.id, coalesce(l.inquiry_id, 0), r.origin, r.seed, r.state, r.attempts, r.faults, r.waiting, r.voided,
		coalesce(l.reused, false), l.reading, coalesce(a.host, ''), coalesce(a.member, ''), coalesce(a.phase, 'waiting'),
		r.created_at, a.started_at, r.finished_at, ` + candidateColumns + `
	FROM runs r JOIN candidates c ON c.id = r.candidate_id
	LEFT JOIN attempts a ON a.run_id = r.id AND a.number = r.attempts `

func (r *Run) fields() []any {
	return append([]any{
		&r.ID, &r.InquiryID, &r.Origin, &r.Seed, &r.State, &r.Attempts, &r.Faults, &r.Waiting, &r.Voided,
		&r.Reused, &r.Reading, &r.Host, &r.Member, &r.Phase, &r.CreatedAt, &r.StartedAt, &r.FinishedAt,
	}, r.Candidate.fields()...)
}

// Evidence returns an inquiry's runs in the order of time, without the dropped ones.
func (s *Store) Evidence(ctx context.Context, inquiry int64) ([]Run, error) {
	return collect(ctx, s.pool, (*Run).fields, selectRuns+`
		JOIN inquiry_runs l ON l.run_id = r.id
		WHERE l.inquiry_id = $1 AND r.state <> 'dropped' ORDER BY r.finished_at, r.id`, inquiry)
}

// Runs returns an inquiry's runs whose ids follow after.
func (s *Store) Runs(ctx context.Context, inquiry, after int64, limit int) ([]Run, error) {
	return collect(ctx, s.pool, (*Run).fields, selectRuns+`
		JOIN inquiry_runs l ON l.run_id = r.id
		WHERE l.inquiry_id = $1 AND l.run_id > $2 ORDER BY l.run_id LIMIT $3`, inquiry, after, limit)
}

// RunsInFlight returns the runs of some inquiries that are queued or running.
func (s *Store) RunsInFlight(ctx context.Context, inquiries ...int64) ([]Run, error) {
	return collect(ctx, s.pool, (*Run).fields, selectRuns+`
		JOIN inquiry_runs l ON l.run_id = r.id AND l.inquiry_id = r.inquiry_id
		WHERE r.inquiry_id = ANY($1) AND r.state IN ('queued', 'running') ORDER BY r.id`, inquiries)
}

// Run returns a run as the inquiry that it was made for sees it.
func (s *Store) Run(ctx context.Context, id int64) (Run, error) { return s.RunIn(ctx, id, 0) }

// RunIn returns a run as an inquiry sees it, or as Run does if that one does not use it.
func (s *Store) RunIn(ctx context.Context, id, inquiry int64) (run Run, err error) {
	err = s.pool.QueryRow(ctx, selectRuns+`
		LEFT JOIN inquiry_runs l ON l.run_id = r.id AND l.inquiry_id IN (r.inquiry_id, $2)
		WHERE r.id = $1 ORDER BY l.inquiry_id = $2 DESC LIMIT 1`, id, inquiry).Scan(run.fields()...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.NotFound("there is no run %d; `bisectd show ID --runs` lists a bisection's runs", id)
	}
	return run, err
}

// FinishedRun is a run that was made elsewhere.
type FinishedRun struct {
	Candidate Candidate
	Origin    Origin
	Result    attempt.Result
}

// insertFinishedRun adds a run with its one attempt, for an inquiry or for none.
func insertFinishedRun(ctx context.Context, tx pgx.Tx, conditions, inquiry int64, run FinishedRun) (id int64, err error) {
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
