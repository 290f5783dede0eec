package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// Pools is signalled when a pool or one of its members changes.
const Pools Topic = "pools"

// MemberStates lists them all.
var MemberStates = []record.MemberState{record.Free, record.Leased, record.Dirty, record.Cleaning, record.Drained, record.Reserved, record.Quarantined}

// awaited is the condition for run r of inquiry i to be waiting for its turn.
const awaited = `r.state = 'queued' AND i.state = 'running'
	AND (i.served OR EXISTS (SELECT FROM workers w WHERE w.id = i.holder AND w.expires_at > now()))`

// ListPools returns the pool of that name, or all if the name is empty.
func (s *Store) ListPools(ctx context.Context, name string) ([]record.Pool, error) {
	pools, err := collect(ctx, s.pool, func(p *record.Pool) []any { return []any{&p.Name, &p.Spec, &p.UpdatedBy, &p.UpdatedAt, &p.Queued} }, `
		SELECT p.name, p.spec, p.updated_by, p.updated_at,
			(SELECT count(*) FROM runs r JOIN inquiries i ON i.id = r.inquiry_id WHERE i.pool = p.name AND `+awaited+`)
		FROM pools p WHERE $1 IN (p.name, '') ORDER BY p.name`, storable(name))
	if err != nil || len(pools) == 0 {
		return nil, err
	}
	members, err := collect(ctx, s.pool, func(m *record.Member) []any {
		return []any{
			&m.Pool, &m.Spec, &m.State, &m.Status, &m.Reason, &m.SetBy, &m.Until, &m.Dirty,
			&m.Run, &m.Inquiry, &m.Job, &m.Commit, &m.Phase, &m.Results, &m.Faults, &m.LastFault, &m.ChangedAt, &m.FailedRun, &m.FailedAttempt,
		}
	}, `SELECT m.pool, m.spec, CASE
				WHEN m.attempt_id IS NOT NULL THEN 'leased'
				WHEN EXISTS (SELECT FROM workers w WHERE w.id = m.cleaner AND w.expires_at > now()) THEN 'cleaning'
				WHEN m.status <> '' THEN m.status WHEN m.dirty <> '' THEN 'dirty' ELSE 'free' END,
			m.status, m.reason, m.set_by, m.until, m.dirty,
			coalesce(r.id, 0), coalesce(i.id, 0), coalesce(j.name, ''), coalesce(c.commit_hash, ''), coalesce(a.phase, ''),
			m.results, m.faults, m.last_fault, m.changed_at, coalesce(failed.run_id, 0), coalesce(failed.number, 0)
		FROM members m LEFT JOIN attempts a ON a.id = m.attempt_id LEFT JOIN runs r ON r.id = a.run_id
		LEFT JOIN candidates c ON c.id = r.candidate_id LEFT JOIN inquiries i ON i.id = r.inquiry_id LEFT JOIN jobs j ON j.id = i.job_id
		LEFT JOIN LATERAL (
			(SELECT t.run_id, t.number FROM attempts t WHERE m.last_fault <> ''
				AND t.pool <> '' AND t.pool = m.pool AND t.member = m.name AND t.ending = 'infrastructure' ORDER BY t.id DESC LIMIT 1)
			UNION ALL
			(SELECT t.run_id, t.number FROM attempts t WHERE m.last_fault = '' AND m.dirty <> ''
				AND t.pool = m.pool AND t.member = m.name ORDER BY t.id DESC LIMIT 1)) failed ON true
		WHERE $1 IN (m.pool, '') ORDER BY m.position`, storable(name))
	for _, member := range members {
		if at := slices.IndexFunc(pools, func(p record.Pool) bool { return p.Name == member.Pool }); at >= 0 {
			pools[at].Members = append(pools[at].Members, member)
		}
	}
	return pools, err
}

// Pool returns one pool.
func (s *Store) Pool(ctx context.Context, name string) (record.Pool, error) {
	pools, err := s.ListPools(ctx, name)
	if err != nil {
		return record.Pool{}, err
	}
	if len(pools) == 0 || name == "" {
		return record.Pool{}, noPool(name)
	}
	return pools[0], nil
}

func noPool(name string) error {
	return refusal.NotFound("there is no pool %q; `bisectd pool list` shows the pools, and `bisectd pool apply` adds one", name)
}

// PoolQueue returns the first runs that wait for a pool, in the order of their turns.
func (s *Store) PoolQueue(ctx context.Context, pool string, limit int) ([]record.QueuedRun, error) {
	return collect(ctx, s.pool, func(q *record.QueuedRun) []any {
		return []any{&q.Run, &q.Inquiry, &q.Kind, &q.Job, &q.Commit, &q.Priority, &q.CreatedAt}
	}, `SELECT r.id, i.id, i.kind, coalesce(j.name, ''), c.commit_hash, i.priority, r.created_at
		FROM `+runsInTurn+` JOIN candidates c ON c.id = r.candidate_id LEFT JOIN jobs j ON j.id = i.job_id
		WHERE i.pool = $1 AND `+awaited+` ORDER BY `+turn+` LIMIT $2`, storable(pool), limit)
}

// SavePool adds or replaces a pool. The members that stay keep their state.
// If seen is given, the pool must have been saved last at that time, or for the zero time not exist.
func (s *Store) SavePool(ctx context.Context, name string, pool job.Pool, actor string, seen *time.Time) error {
	members, names := pool.Members, make([]string, len(pool.Members))
	pool.Members = nil
	return s.transact(ctx, func(tx pgx.Tx) error {
		if err := lockPool(ctx, tx, name, seen); err != nil {
			return err
		}
		batch := &pgx.Batch{}
		batch.Queue(`
			INSERT INTO pools (name, spec, cleans, quarantine_after, updated_by) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (name) DO UPDATE SET spec = $2, cleans = $3, quarantine_after = $4, updated_by = $5, updated_at = now()`,
			name, pool, pool.CleanUp != "", pool.QuarantineAfter, storable(actor))
		for i, member := range members {
			names[i] = member.Name
			batch.Queue(`
				INSERT INTO members (pool, name, position, spec) VALUES ($1, $2, $3, $4)
				ON CONFLICT (pool, name) DO UPDATE SET position = $3, spec = $4, clean_after = now()`, name, member.Name, i, member)
		}
		if err := tx.SendBatch(ctx, batch).Close(); err != nil {
			return err
		}
		if err := removeMembers(ctx, tx, name, names); err != nil {
			return err
		}
		return notify(ctx, tx, Pools, Queue)
	})
}

// lockPool takes a lock on the name, since there may be no row yet.
func lockPool(ctx context.Context, tx pgx.Tx, name string, seen *time.Time) error {
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('pool ' || $1, 0))`, name); err != nil || seen == nil {
		return err
	}
	var saved time.Time
	if err := tx.QueryRow(ctx, `SELECT updated_at FROM pools WHERE name = $1 FOR NO KEY UPDATE`, name).Scan(&saved); err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return err
	}
	if !saved.Equal(*seen) {
		return refusal.Conflict("pool %q changed while it was being saved; make your changes to it as it is now", name)
	}
	return nil
}

func removeMembers(ctx context.Context, tx pgx.Tx, pool string, kept []string) error {
	busy, err := collect(ctx, tx, column[string], `
		WITH removed AS (DELETE FROM members WHERE pool = $1 AND name <> ALL($2) RETURNING name, attempt_id)
		SELECT name FROM removed WHERE attempt_id IS NOT NULL`, pool, array(kept))
	if len(busy) > 0 {
		return refusal.Conflict("member %s is leased; `bisectd pool drain %s %[1]s` lets its run end, and then it can be removed", busy[0], pool)
	}
	return err
}

// DeletePool removes a pool that nothing uses.
func (s *Store) DeletePool(ctx context.Context, name string) error {
	name = storable(name)
	return s.transact(ctx, func(tx pgx.Tx) error {
		var user string
		err := tx.QueryRow(ctx, `
			SELECT 'job ' || name FROM jobs WHERE spec->>'pool' = $1 UNION ALL
			SELECT kind || ' ' || id FROM inquiries WHERE pool = $1 AND pool <> '' AND state IN ('queued', 'running', 'paused') LIMIT 1`, name).Scan(&user)
		if err == nil {
			return refusal.Conflict("%s uses pool %s; change or end it first", user, name)
		} else if !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		if err := removeMembers(ctx, tx, name, nil); err != nil {
			return err
		}
		tag, err := tx.Exec(ctx, `DELETE FROM pools WHERE name = $1`, name)
		if err != nil {
			return err
		}
		if tag.RowsAffected() == 0 {
			return noPool(name)
		}
		return notify(ctx, tx, Pools)
	})
}
