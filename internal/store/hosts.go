package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// timed is the condition for the runs of inquiry i to need a host to themselves.
// A measurement feeds the series of every metric, whichever its job judges.
const timed = `(i.measures_alone AND (NOT i.untimed OR i.kind = 'measurement'))`

// onHosts lists the local attempts under way, of every process that shares the database.
const onHosts = `on_hosts AS (
	SELECT w.host, r.inquiry_id, ` + timed + ` AS timed
	FROM attempts t JOIN workers w ON w.id = t.worker_id JOIN runs r ON r.id = t.run_id JOIN inquiries i ON i.id = r.inquiry_id
	WHERE t.finished_at IS NULL AND w.expires_at > now() AND i.runner = 'local')`

// forOtherHost is the condition for run r to be left to another server than the
// one on the host in the third parameter. Hosts are chosen as a pool's members are:
// not one that failed the run, and for a moment, an idle one that has run the candidate less.
const forOtherHost = `i.served AND i.pool = '' AND (r.faults > 0 OR ` + justQueued + `) AND EXISTS (
	SELECT FROM workers other, LATERAL (
		SELECT count(*) FILTER (WHERE t.host = $3 AND t.ending = 'result') AS results_here,
			count(*) FILTER (WHERE t.host = other.host AND t.ending = 'result') AS results_there,
			count(*) FILTER (WHERE t.host = $3 AND t.ending = 'infrastructure' AND u.id = r.id) > 0 AS failed_here,
			count(*) FILTER (WHERE t.host = other.host AND t.ending = 'infrastructure' AND u.id = r.id) > 0 AS failed_there
		FROM runs u JOIN attempts t ON t.run_id = u.id WHERE u.candidate_id = r.candidate_id AND u.inquiry_id = i.id AND NOT u.voided) past
	WHERE other.serves AND other.host <> $3 AND other.expires_at > now() AND NOT failed_there
		AND (failed_here OR results_there < results_here AND ` + justQueued + `
			AND other.host NOT IN (SELECT host FROM on_hosts)))`

const justQueued = `r.not_before > now() - interval '3 s'`

// admitted lists the local runs that may start now on the host in the third
// parameter. A timed run starts only on an idle host, and nothing starts beside
// it. No run passes an earlier one if either is timed, so neither kind starves;
// but one that may wait for a pool's member holds up nobody.
const admitted = onHosts + `,
	line AS (
		SELECT r.id, i.pool, ` + timed + ` AS timed, row_number() OVER (ORDER BY ` + turn + `) AS place FROM ` + runsInTurn + `
		WHERE r.state = 'queued' AND r.not_before <= now() AND i.state = 'running' AND i.runner = 'local'
			AND (` + inScope + ` OR EXISTS (
				SELECT FROM workers w WHERE w.host = $3 AND w.expires_at > now() AND (i.served AND w.serves OR NOT i.served AND w.id = i.holder)))
			AND NOT (` + forOtherHost + `)),
	admitted AS (
		SELECT id FROM line WHERE NOT EXISTS (SELECT FROM on_hosts WHERE host = $3 AND (on_hosts.timed OR line.timed))
			AND place <= CASE WHEN timed THEN (SELECT min(place) FROM line WHERE pool = '')
				ELSE coalesce((SELECT min(place) FROM line WHERE timed), place) END)`

// claim runs a query that claims at most one run. The claims of one host take
// turns, so that each sees the attempts of those before it.
func (s *Store) claim(ctx context.Context, host, query string, args ...any) (claimed Assignment, ok bool, err error) {
	batch := &pgx.Batch{}
	batch.Queue(`SELECT pg_advisory_xact_lock(hashtextextended('host ' || $1, 0))`, storable(host))
	batch.Queue(query, args...).Query(func(rows pgx.Rows) error {
		if ok = rows.Next(); ok {
			return rows.Scan(claimed.fields()...)
		}
		return rows.Err()
	})
	err = s.pool.SendBatch(ctx, batch).Close()
	return claimed, ok && err == nil, err
}

// SetServing says whether a worker takes the local runs of served inquiries.
func (s *Store) SetServing(ctx context.Context, worker string, serves bool) error {
	_, err := s.pool.Exec(ctx, `UPDATE workers SET serves = $2 WHERE id = $1 RETURNING pg_notify($3, $4)`, worker, serves, channel, Queue)
	return err
}

// MarkUntimed lets an inquiry's runs share a host.
func (s *Store) MarkUntimed(ctx context.Context, inquiry int64) error {
	_, err := s.pool.Exec(ctx, `UPDATE inquiries SET untimed = true WHERE id = $1 AND NOT untimed`, inquiry)
	return err
}

// AwaitsMachine is the reason why a local run waits for others.
const AwaitsMachine = "waiting for its turn, since a timed run has the machine to itself"

// ExplainHost tells the runs that wait for a host what keeps them, where that is the need to time runs alone.
func (s *Store) ExplainHost(ctx context.Context, scope Scope, host string) error {
	_, err := s.pool.Exec(ctx, `
		WITH `+onHosts+`,
		due AS (
			SELECT r.id FROM runs r JOIN inquiries i ON i.id = r.inquiry_id
			WHERE r.state = 'queued' AND r.not_before < now() - interval '1 s' AND r.waiting = '' AND i.runner = 'local' AND i.pool = '' AND `+inScope+`
				AND EXISTS (SELECT FROM on_hosts o WHERE o.host = $2 AND o.inquiry_id <> i.id AND (o.timed OR `+timed+`))
			FOR UPDATE OF r SKIP LOCKED)
		UPDATE runs r SET waiting = $4 FROM due WHERE r.id = due.id
		RETURNING pg_notify($3, 'inquiry ' || r.inquiry_id)`, scope, storable(host), channel, AwaitsMachine)
	return err
}
