package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// Standby takes a member out of service, or with no Status puts it back.
type Standby struct {
	Status record.MemberState
	Reason string
	Actor  string
	// For ends a reservation by itself.
	For time.Duration
}

// SetStandby changes whether a member is in service; a run that leases it goes
// on. Putting it back forgives its faults. It then still needs its clean-up,
// unless the pool has none and so the person vouches for it.
func (s *Store) SetStandby(ctx context.Context, pool, member string, standby Standby) error {
	return s.transact(ctx, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `
			UPDATE members m SET status = $3, reason = $4, set_by = $5, until = now() + nullif($6::interval, '0'), changed_at = now(),
				dirty = CASE WHEN $3 <> '' OR p.cleans THEN dirty ELSE '' END, cleaner = CASE WHEN p.cleans THEN cleaner END,
				clean_after = now(), failed_clean_ups = 0, trusted_through = (SELECT coalesce(max(id), 0) FROM attempts)
			FROM pools p WHERE p.name = m.pool AND m.pool = $1 AND m.name = $2`,
			storable(pool), storable(member), standby.Status, storable(standby.Reason), storable(standby.Actor), standby.For)
		if err != nil {
			return err
		}
		if tag.RowsAffected() == 0 {
			return refusal.NotFound("there is no member %q of a pool %q; `bisectd pool list` shows them", member, pool)
		}
		return notify(ctx, tx, Pools, Queue)
	})
}

// Leftovers is what an attempt may have left on its member.
type Leftovers struct {
	// Reason is empty if it left nothing.
	Reason string
	// Certain keeps the member dirty even in a pool that has no clean-up.
	Certain bool
}

// ReleaseMember is Release for an attempt that leases a member. It also
// quarantines the pool's members that keep failing. Only a fault at a candidate
// that has given a result counts, since any other may be the commit's or the job's.
func (s *Store) ReleaseMember(ctx context.Context, a Assignment, leftovers Leftovers) error {
	return s.transact(ctx, func(tx pgx.Tx) error {
		batch := &pgx.Batch{}
		// Releases take turns, since each may write to any member.
		batch.Queue(`SELECT FROM pools WHERE name = $1 FOR NO KEY UPDATE`, a.Spec.Pool)
		batch.Queue(`
			WITH a AS (UPDATE attempts SET worker_id = NULL WHERE id = $1 AND epoch = $2 AND finished_at IS NOT NULL RETURNING id, ending, detail)
			UPDATE members m SET attempt_id = NULL, changed_at = now(), clean_after = now(),
				dirty = CASE WHEN $4 OR p.cleans THEN $3 ELSE '' END,
				results = results + (a.ending = 'result')::int, faults = faults + (a.ending = 'infrastructure')::int,
				trusted_through = CASE a.ending WHEN 'result' THEN a.id ELSE trusted_through END,
				last_fault = CASE a.ending WHEN 'result' THEN '' WHEN 'infrastructure' THEN a.detail ELSE last_fault END
			FROM a, pools p WHERE m.attempt_id = a.id AND p.name = m.pool`, a.Attempt, a.Epoch, storable(leftovers.Reason), leftovers.Certain)
		batch.Queue(`
			UPDATE members m SET status = 'quarantined', set_by = '', changed_at = now(),
				reason = 'it keeps failing at commits that have run well: ' || last_fault
			FROM pools p WHERE p.name = m.pool AND m.pool = $1 AND m.status = '' AND m.last_fault <> '' AND p.quarantine_after <= (
				SELECT count(*) FROM attempts t JOIN runs r ON r.id = t.run_id
				WHERE t.pool <> '' AND t.pool = m.pool AND t.member = m.name AND t.id > m.trusted_through AND t.ending = 'infrastructure'
					AND EXISTS (SELECT FROM runs fine JOIN attempts f ON f.run_id = fine.id
						WHERE fine.candidate_id = r.candidate_id AND f.pool = m.pool AND f.ending = 'result')
					-- Lost attempts that count as a commit's failures are not the member's.
					AND NOT EXISTS (SELECT FROM runs own JOIN inquiry_runs l ON l.run_id = own.id
						WHERE own.candidate_id = r.candidate_id AND l.reading::text LIKE '%"loss_counts"%'))`, a.Spec.Pool)
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return err
		}
		return notify(ctx, tx, Pools, Queue)
	})
}

// tended is the condition for the scope in the first parameter to look after member m.
const tended = `($1 = 0 OR m.pool IN (SELECT pool FROM inquiries WHERE id = $1 OR proxy_of = $1))`

// EndReservations ends those whose time is up. As with any lapsed lease, the member is then dirty.
func (s *Store) EndReservations(ctx context.Context) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE members m SET status = '', reason = '', set_by = '', until = NULL, changed_at = now(),
			dirty = CASE WHEN p.cleans AND attempt_id IS NULL THEN 'a reservation lapsed' ELSE dirty END
		FROM pools p WHERE p.name = m.pool AND until <= now()
		RETURNING pg_notify($1, $2), pg_notify($1, $3)`, channel, Pools, Queue)
	return err
}

// CleanUp is a dirty member that a worker has taken on.
type CleanUp struct {
	Pool   string
	Spec   job.Pool
	Member job.Member
	// Failures counts the clean-ups that failed before it.
	Failures int
}

// ClaimCleanUp takes on a dirty member that no live worker is cleaning. Busy
// lists this worker's own as POOL/MEMBER, so that a claim which landed unseen is made again.
func (s *Store) ClaimCleanUp(ctx context.Context, scope Scope, worker string, busy []string) (c CleanUp, ok bool, err error) {
	err = s.pool.QueryRow(ctx, `
		WITH chosen AS (
			SELECT m.pool, m.name, p.spec FROM members m JOIN pools p ON p.name = m.pool
			WHERE m.dirty <> '' AND m.status IN ('', 'drained') AND p.cleans AND m.clean_after <= now() AND `+tended+`
				AND m.pool || '/' || m.name <> ALL($3)
				AND NOT EXISTS (SELECT FROM workers w WHERE w.id = m.cleaner AND w.id <> $2 AND w.expires_at > now())
			LIMIT 1 FOR UPDATE OF m SKIP LOCKED),
		taken AS (
			UPDATE members m SET cleaner = $2, changed_at = now() FROM chosen WHERE (m.pool, m.name) = (chosen.pool, chosen.name)
			RETURNING m.pool, chosen.spec, m.spec AS member, m.failed_clean_ups, pg_notify($4, $5))
		SELECT pool, spec, member, failed_clean_ups FROM taken`,
		scope, worker, array(busy), channel, Pools).Scan(&c.Pool, &c.Spec, &c.Member, &c.Failures)
	if errors.Is(err, pgx.ErrNoRows) {
		return c, false, nil
	}
	return c, err == nil, err
}

// FinishCleanUp frees a member or, after a failure, has it cleaned again after a delay or quarantines it.
func (s *Store) FinishCleanUp(ctx context.Context, worker string, c CleanUp, failure string, delay time.Duration) error {
	failures, quarantine := 0, false
	if failure != "" {
		failures = c.Failures + 1
		quarantine = failures >= c.Spec.QuarantineAfter
	}
	_, err := s.pool.Exec(ctx, `
		UPDATE members SET cleaner = NULL, dirty = $4, failed_clean_ups = $5, clean_after = now() + $6::interval, changed_at = now(),
			status = CASE WHEN $7 AND status <> 'reserved' THEN 'quarantined' ELSE status END,
			reason = CASE WHEN $7 AND status <> 'reserved' THEN $4 ELSE reason END,
			set_by = CASE WHEN $7 AND status <> 'reserved' THEN '' ELSE set_by END
		WHERE pool = $1 AND name = $2 AND cleaner = $3 RETURNING pg_notify($8, $9), pg_notify($8, $10)`,
		c.Pool, c.Member.Name, worker, storable(failure), failures, delay, quarantine, channel, Pools, Queue)
	return err
}

// ExplainQueue says why the runs of a scope wait for a pool, once that has lasted a moment.
func (s *Store) ExplainQueue(ctx context.Context, scope Scope, pool, reason string) error {
	_, err := s.pool.Exec(ctx, `
		WITH due AS (
			SELECT r.id FROM runs r JOIN inquiries i ON i.id = r.inquiry_id
			WHERE r.state = 'queued' AND r.not_before <= now() - interval '1 s' AND r.waiting <> $3 AND i.pool = $2 AND `+inScope+`
			FOR UPDATE OF r SKIP LOCKED)
		UPDATE runs r SET waiting = $3 FROM due WHERE r.id = due.id
		RETURNING pg_notify($4, 'inquiry ' || r.inquiry_id), pg_notify($4, $5)`, scope, pool, storable(reason), channel, Pools)
	return err
}
