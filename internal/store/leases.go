package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
)

// Lease is the right to write to an attempt.
type Lease struct {
	Attempt int64
	// Epoch is AnyEpoch for the attempt's own token, which outlives its holders.
	Epoch int
}

// AnyEpoch passes every fence but that of the attempt's end.
const AnyEpoch = 0

// leased is the fence for attempt a and a lease in the first two parameters.
const leased = `a.id = $1 AND $2 IN (a.epoch, 0) AND a.finished_at IS NULL`

// ErrLeaseLost refuses a write to an attempt that has ended or has another holder.
var ErrLeaseLost = errors.New("the attempt has ended or has another holder")

// Assignment is an attempt with all that is needed to run it, except the job's files.
type Assignment struct {
	Lease
	Name   string
	Number int
	// Member is the zero value outside a pool.
	Member    job.Member
	Run       int64
	Seed      int64
	OwnCache  bool
	CutAfter  time.Duration
	Watch     *attempt.Watch
	Isolation *attempt.Isolation
	// Timed says that it needs its host to itself.
	Timed bool
	// Incremental lets it build on the files that its job keeps.
	Incremental bool
	Faults      int
	Inquiry     int64
	Spec        job.Spec
	Candidate   record.CandidateTree
	// Asked is when its inquiry was submitted.
	Asked time.Time
	// ConditionsID and ConditionsHash name these Conditions.
	Conditions     job.Conditions
	ConditionsID   int64
	ConditionsHash string
}

// selectAssignments reads from a table or a result that is named a.
const selectAssignments = `
	SELECT a.id, a.epoch, 'bisectd-' || a.name, a.number, coalesce(a.member_spec, '{}'), r.id, r.seed, r.cut_after, r.own_cache, r.watch, r.isolation, ` + timed + `, r.incremental, r.faults, i.id, i.spec, i.created_at, k.document, k.id, k.hash, ` + candidateColumns + `
	FROM a JOIN runs r ON r.id = a.run_id JOIN inquiries i ON i.id = r.inquiry_id
	JOIN candidates c ON c.id = r.candidate_id JOIN conditions k ON k.id = c.conditions_id`

func (a *Assignment) fields() []any {
	return append([]any{
		&a.Attempt, &a.Epoch, &a.Name, &a.Number, &a.Member, &a.Run, &a.Seed, &a.CutAfter, &a.OwnCache, &a.Watch, &a.Isolation, &a.Timed, &a.Incremental, &a.Faults, &a.Inquiry, specScanner{&a.Spec},
		&a.Asked, &a.Conditions, &a.ConditionsID, &a.ConditionsHash,
	}, candidateFields(&a.Candidate)...)
}

// Heartbeat renews all of a worker's leases, by the database's clock.
func (s *Store) Heartbeat(ctx context.Context, worker, host string, term time.Duration) error {
	_, err := s.pool.Exec(ctx, `
		INSERT INTO workers (id, host, expires_at) VALUES ($1, $2, now() + $3::interval)
		ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`, worker, storable(host), term)
	return err
}

// Retire ends the leases of workers that are known to be gone.
func (s *Store) Retire(ctx context.Context, workers []string) error {
	return s.transact(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM workers WHERE id::text = ANY($1) OR expires_at < now() - interval '1 day'`, workers)
		if err != nil {
			return err
		}
		return notify(ctx, tx, Queue, Inquiries)
	})
}

// runsInTurn and turn order runs r of inquiries i: by priority, then a series'
// runs before a search's, and then so that inquiries share what there is.
const (
	runsInTurn = `runs r JOIN inquiries i ON i.id = r.inquiry_id
		LEFT JOIN (SELECT inquiry_id, count(*) AS runs FROM runs WHERE state = 'running' GROUP BY 1) busy ON busy.inquiry_id = i.id`
	turn = `i.priority DESC, i.kind = 'measurement' DESC, coalesce(busy.runs, 0), r.id`
)

// Claim starts an attempt at the run whose turn it is among those of no pool, if there is one.
func (s *Store) Claim(ctx context.Context, scope Scope, worker, host string, localSlotFree bool) (claimed Assignment, ok bool, err error) {
	return s.claim(ctx, host, `
		WITH `+admitted+`,
		chosen AS (
			SELECT r.id FROM `+runsInTurn+` WHERE `+claimable+` AND i.pool = ''
			ORDER BY `+turn+` LIMIT 1 FOR UPDATE OF r SKIP LOCKED),
		started AS (`+startChosen+`),
		a AS (INSERT INTO attempts (run_id, number, worker_id, host) SELECT id, attempts, $2, $3 FROM started RETURNING *)
		`+selectAssignments, scope, worker, storable(host), localSlotFree)
}

const (
	claimable = `r.state = 'queued' AND r.folder = '' AND r.not_before <= now() AND i.state = 'running'
		AND (i.runner <> 'local' OR $4 AND r.id IN (SELECT id FROM admitted)) AND ` + inScope
	startChosen = `UPDATE runs SET state = 'running', attempts = attempts + 1, waiting = '' FROM chosen WHERE runs.id = chosen.id
		RETURNING runs.id, attempts, pg_notify('` + channel + `', 'inquiry ' || inquiry_id)`
)

// Outlook is what a dispatcher must know beyond the runs that it can claim at once.
type Outlook struct {
	// Wait is how long until a run that was put off may be claimed.
	Wait time.Duration
	// Pools holds those for which runs wait.
	Pools []string
	// Chores says that a member is dirty or reserved for a time.
	Chores bool
	// HostAwaited says that a local run of no pool has waited for a while.
	HostAwaited bool
}

// Outlook looks ahead for a scope, by no more than longest.
func (s *Store) Outlook(ctx context.Context, scope Scope, longest time.Duration) (o Outlook, err error) {
	// The margin covers a run that fell due just after the last claim.
	err = s.pool.QueryRow(ctx, `
		SELECT least(min(r.not_before) FILTER (WHERE r.not_before > r.created_at AND r.not_before > now() - interval '100 ms')
				- now() + interval '10 ms', $2),
			array_agg(DISTINCT i.pool) FILTER (WHERE i.pool <> '' AND i.state = 'running'),
			EXISTS (SELECT FROM members m WHERE (m.dirty <> '' OR m.until IS NOT NULL) AND `+tended+`),
			count(*) FILTER (WHERE i.runner = 'local' AND i.pool = '' AND i.state = 'running' AND r.not_before < now() - interval '1 s') > 0
		FROM runs r JOIN inquiries i ON i.id = r.inquiry_id WHERE r.state = 'queued' AND `+inScope,
		scope, longest).Scan(&o.Wait, &o.Pools, &o.Chores, &o.HostAwaited)
	o.Wait = max(o.Wait, 10*time.Millisecond)
	return o, err
}

// orphaned is the condition for attempt t, of worker w, to be taken by the
// worker in the second parameter. After Postgres starts, live workers get one
// term, the fourth parameter, to renew their leases.
const orphaned = `t.worker_id IS NOT NULL AND t.id <> ALL($3)
	AND (t.worker_id = $2 OR w.id IS NULL OR w.expires_at < now() AND pg_postmaster_start_time() + $4::interval < now())`

const adoptOrphans = `a AS (
	UPDATE attempts SET worker_id = $2, epoch = epoch + 1 FROM orphan WHERE attempts.id = orphan.id RETURNING attempts.*)` + selectAssignments

// Adopt takes over the attempts whose holder is gone, and those of this worker
// that it does not know of because a claim landed unseen.
func (s *Store) Adopt(ctx context.Context, scope Scope, worker string, known []int64, term time.Duration) ([]Assignment, error) {
	return collect(ctx, s.pool, (*Assignment).fields, `
		WITH orphan AS (
			SELECT t.id FROM attempts t JOIN runs r ON r.id = t.run_id JOIN inquiries i ON i.id = r.inquiry_id
			LEFT JOIN workers w ON w.id = t.worker_id WHERE `+orphaned+` AND `+inScope+` FOR UPDATE OF t SKIP LOCKED),
		`+adoptOrphans, scope, worker, array(known), term)
}

// Unreleased says whether any attempt of an inquiry may have left something on its runner.
func (s *Store) Unreleased(ctx context.Context, inquiry int64) (left bool, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM attempts a JOIN runs r ON r.id = a.run_id WHERE a.worker_id IS NOT NULL
			AND r.inquiry_id IN (SELECT id FROM inquiries WHERE id = $1 OR proxy_of = $1))`, inquiry).Scan(&left)
	return left, err
}

// Release ends the lease of a finished attempt, of which nothing is left on its runner.
func (s *Store) Release(ctx context.Context, lease Lease) error {
	// A release that a crash loses is only done again, so it need not wait for the disk.
	// Another process on this host may have waited for the attempt to end.
	_, err := s.pool.Exec(ctx, `
		UPDATE attempts SET worker_id = NULL WHERE id = $1 AND epoch = $2 AND finished_at IS NOT NULL
		RETURNING set_config('synchronous_commit', 'off', true),
			(SELECT pg_notify($3, $4) FROM workers w WHERE w.host = attempts.host OFFSET 1 LIMIT 1)`, lease.Attempt, lease.Epoch, channel, Queue)
	return err
}

// Hold is what an attempt's holder must know to go on.
type Hold struct {
	Lost     bool
	Finished bool
	Dropped  bool
	// Measured says that the result is stored, though the attempt has not ended.
	Measured bool
	Phase    attempt.Phase
	// Heard is when `bisectd exec` last called, and zero until it has.
	Heard time.Time
	// LeaveReason says why it left without a result.
	LeaveReason string
}

// CheckLease says whether an attempt is still held, open and wanted.
func (s *Store) CheckLease(ctx context.Context, lease Lease) (hold Hold, err error) {
	var heard *time.Time
	err = s.pool.QueryRow(ctx, `
		SELECT a.epoch <> $2, a.finished_at IS NOT NULL, r.state = 'dropped', a.facts IS NOT NULL, a.phase, k.heard_at, coalesce(k.farewell, '')
		FROM attempts a JOIN runs r ON r.id = a.run_id LEFT JOIN tickets k ON k.attempt_id = a.id WHERE a.id = $1`, lease.Attempt, lease.Epoch).
		Scan(&hold.Lost, &hold.Finished, &hold.Dropped, &hold.Measured, &hold.Phase, &heard, &hold.LeaveReason)
	if heard != nil {
		hold.Heard = *heard
	}
	return hold, err
}
