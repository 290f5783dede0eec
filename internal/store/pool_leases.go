package store

import (
	"context"
	"time"
)

// suits is the condition for member m to take run r. A run does not go back to
// a member that failed it while another is in service, or one broken member,
// being always free, would spend all its retries.
const suits = `m.pool = r.pool AND m.attempt_id IS NULL AND m.dirty = '' AND m.status = ''
	AND (m.name <> ALL(r.failed_on) OR NOT EXISTS (
		SELECT FROM members other JOIN pools p ON p.name = other.pool
		WHERE other.pool = m.pool AND other.status = '' AND (other.dirty = '' OR p.cleans) AND other.name <> ALL(r.failed_on)))`

// ClaimMember is Claim for the runs of a pool, and leases the member that has
// run the candidate least. If that one is just being released, the run waits for
// it, or two members could take turns in step with two commits. For a moment after
// it falls free, a member is left to a more urgent run that another process will claim.
func (s *Store) ClaimMember(ctx context.Context, scope Scope, worker, host string, localSlotFree bool, pool string) (claimed Assignment, ok bool, err error) {
	return s.claim(ctx, host, `
		WITH `+admitted+`,
		wanting AS (
			SELECT r.id, r.candidate_id, r.inquiry_id, i.pool, row_number() OVER (ORDER BY `+turn+`) AS turn,
				ARRAY(SELECT member FROM attempts WHERE run_id = r.id AND ending = 'infrastructure') AS failed_on,
				(i.priority, i.kind = 'measurement') AS urgency, `+claimable+` AS mine
			FROM `+runsInTurn+` WHERE i.pool = $5 AND r.not_before <= now() AND `+awaited+`),
		next AS (
			SELECT r.*, EXISTS (SELECT FROM wanting rival WHERE NOT rival.mine AND rival.urgency > r.urgency) AS outranked
			FROM (SELECT * FROM wanting r WHERE mine AND EXISTS (SELECT FROM members m WHERE `+suits+`) ORDER BY turn LIMIT 1) r),
		used AS (
			SELECT t.member, count(*) FILTER (WHERE u.candidate_id = next.candidate_id) AS here, count(*) AS overall
			FROM next JOIN inquiry_runs l USING (inquiry_id) JOIN runs u ON u.id = l.run_id AND NOT u.voided
			JOIN attempts t ON t.run_id = u.id AND t.ending = 'result' GROUP BY 1),
		chosen AS (
			SELECT r.id, m.name, m.spec FROM next r JOIN runs queued ON queued.id = r.id AND queued.state = 'queued'
			JOIN members m ON `+suits+` AND (NOT r.outranked OR m.changed_at < now() - interval '3 s')
			LEFT JOIN used ON used.member = m.name
			WHERE NOT EXISTS (
				SELECT FROM members soon JOIN attempts t ON t.id = soon.attempt_id LEFT JOIN used fewer ON fewer.member = soon.name
				WHERE soon.pool = r.pool AND soon.status = '' AND t.ending = 'result' AND t.finished_at > now() - interval '10 s'
					AND coalesce(fewer.here, 0) < used.here)
			ORDER BY coalesce(used.here, 0), coalesce(used.overall, 0), m.changed_at, m.position
			LIMIT 1 FOR UPDATE OF queued, m SKIP LOCKED),
		started AS (`+startChosen+`),
		a AS (
			INSERT INTO attempts (run_id, number, worker_id, host, pool, member, member_spec)
			SELECT id, attempts, $2, $3, $5, name, spec FROM started JOIN chosen USING (id) RETURNING *),
		leased AS (
			UPDATE members m SET attempt_id = a.id, changed_at = now() FROM a WHERE (m.pool, m.name) = (a.pool, a.member)
			RETURNING pg_notify('`+channel+`', '`+string(Pools)+`'))
		`+selectAssignments, scope, worker, storable(host), localSlotFree, pool)
}

// Evict takes over the attempts of other scopes that keep a pool's members
// although their holder is gone. A remote one is left for a while after it was
// last heard from, since its own command may come back for it.
func (s *Store) Evict(ctx context.Context, scope Scope, worker string, known []int64, term time.Duration, pool string, while time.Duration) ([]Assignment, error) {
	return collect(ctx, s.pool, (*Assignment).fields, `
		WITH orphan AS (
			SELECT t.id FROM members m JOIN attempts t ON t.id = m.attempt_id JOIN runs r ON r.id = t.run_id
			JOIN inquiries i ON i.id = r.inquiry_id LEFT JOIN workers w ON w.id = t.worker_id LEFT JOIN tickets k ON k.attempt_id = t.id
			WHERE m.pool = $5 AND `+orphaned+` AND NOT `+inScope+`
				AND (k.ticket IS NULL OR r.state <> 'running' OR coalesce(k.heard_at, t.started_at) + $6::interval < now())
			FOR UPDATE OF t SKIP LOCKED),
		`+adoptOrphans, scope, worker, array(known), term, pool, while)
}
