package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// Submission is a new inquiry, with everything in it pinned.
type Submission struct {
	Kind       record.Kind
	Job        string
	Spec       job.Spec
	Conditions job.Conditions
	Good, Bad  string
	Sides      []record.CandidateTree
	Proposal   record.Proposal
	History    *record.History
	Forge      string
	Served     bool
	// Fingerprint is equal for submissions that ask the same.
	Fingerprint string
	// Join has a served submission answered by an open one with its fingerprint.
	Join bool
	// IdempotencyKey, if set, may come again only with the same RequestHash.
	IdempotencyKey string
	RequestHash    string
	Actor          string
	// Proxy is the search of a cheaper job, and ProxyDropped why there is none though the job names one.
	Proxy        *Submission
	ProxyDropped string
}

// Submit adds an inquiry and returns its id. It returns an earlier one in its
// place if that has the same idempotency key or, unless the new one is served
// or fresh, if it asks the same and is unfinished.
func (s *Store) Submit(ctx context.Context, n Submission) (id int64, earlier bool, err error) {
	err = s.transact(ctx, func(tx pgx.Tx) error {
		// Equal submissions take turns.
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended(coalesce(nullif($1, ''), $2), 0))`, n.IdempotencyKey, n.Fingerprint); err != nil {
			return err
		}
		if id, err = findEarlier(ctx, tx, n); err != nil || id != 0 {
			earlier = true
			return err
		}
		if id, err = findOpen(ctx, tx, n); err != nil || id != 0 {
			earlier = true
			return err
		}
		if id, err = insertInquiry(ctx, tx, n); err != nil {
			return err
		}
		if err := insertProxy(ctx, tx, id, n); err != nil {
			return err
		}
		return notify(ctx, tx, Undecided, Inquiries)
	})
	return id, earlier, err
}

// Repeated returns the inquiry that an idempotency key has made, or 0.
func (s *Store) Repeated(ctx context.Context, key, requestHash string) (int64, error) {
	return findEarlier(ctx, s.pool, Submission{Served: true, IdempotencyKey: key, RequestHash: requestHash})
}

func findEarlier(ctx context.Context, q querier, n Submission) (id int64, err error) {
	switch {
	case n.IdempotencyKey != "":
		var hash string
		err = q.QueryRow(ctx, `SELECT id, request_hash FROM inquiries WHERE idempotency_key = $1`, storable(n.IdempotencyKey)).Scan(&id, &hash)
		if err == nil && hash != n.RequestHash {
			return 0, refusal.Invalid("Idempotency-Key", "Idempotency-Key %q came before with another body; use a new key for a new request", n.IdempotencyKey)
		}
	case !n.Served && !n.Spec.Fresh:
		err = q.QueryRow(ctx, `
			SELECT id FROM (SELECT id, state FROM inquiries WHERE fingerprint = $1 AND NOT served ORDER BY id DESC LIMIT 1) last
			WHERE state IN ('queued', 'running', 'paused', 'failed')`, n.Fingerprint).Scan(&id)
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, nil
	}
	return id, err
}

// findOpen returns the served inquiry that a submission may join, or 0.
func findOpen(ctx context.Context, tx pgx.Tx, n Submission) (id int64, err error) {
	if !n.Join || n.Spec.Fresh {
		return 0, nil
	}
	err = tx.QueryRow(ctx, `
		SELECT coalesce(max(i.id), 0) FROM inquiries i LEFT JOIN jobs j ON j.id = i.job_id
		WHERE state IN ('queued', 'running', 'paused') AND served AND fingerprint = $1 AND coalesce(j.name, '') = $2`, n.Fingerprint, n.Job).Scan(&id)
	return id, err
}

func insertInquiry(ctx context.Context, tx pgx.Tx, n Submission) (id int64, err error) {
	conditions, err := saveConditions(ctx, tx, n.Conditions, n.Spec.Files)
	if err != nil {
		return 0, err
	}
	sides := make([]int64, len(n.Sides))
	for i, side := range n.Sides {
		if sides[i], err = saveCandidate(ctx, tx, conditions, side); err != nil {
			return 0, err
		}
	}
	n.Spec.Files = nil
	err = tx.QueryRow(ctx, `
		INSERT INTO inquiries (kind, job_id, conditions_id, spec, runner, good, bad, sides, forge, served,
			fingerprint, idempotency_key, request_hash, created_by, pool, priority, proposal)
		VALUES ($1, (SELECT id FROM jobs WHERE name = $2), $3, $4, $5, $6, $7, $8, $9, $10, $11, nullif($12, ''), $13, $14, $15, $16, $17)
		RETURNING id`,
		n.Kind, n.Job, conditions, n.Spec, n.Spec.Runner, n.Good, n.Bad, sides, storable(n.Forge), n.Served,
		n.Fingerprint, storable(n.IdempotencyKey), n.RequestHash, storable(n.Actor), n.Spec.Pool, n.Spec.Priority, n.Proposal).Scan(&id)
	if err != nil || n.History == nil {
		return id, err
	}
	if _, err := tx.Exec(ctx, `INSERT INTO histories (inquiry_id, document) VALUES ($1, $2)`, id, n.History); err != nil || !n.Spec.ReusesRuns() {
		return id, err
	}
	pushed, err := pushedRuns(ctx, tx, n)
	if err != nil {
		return 0, err
	}
	return id, linkEarlierRuns(ctx, tx, id, n.Spec, n.History.Main.Commits, pushed)
}

// linkEarlierRuns offers a bisection the finished runs under its conditions,
// at these commits or merged onto them, and the further runs that are named.
// A run whose log has expired is left out wherever the log would be read to judge it.
func linkEarlierRuns(ctx context.Context, tx pgx.Tx, inquiry int64, spec job.Spec, commits []string, further []int64) error {
	outdated, err := lastOutdated(ctx, tx, inquiry)
	if err != nil {
		return err
	}
	type earlierRun struct {
		id   int64
		base string
	}
	runs, err := collect(ctx, tx, func(r *earlierRun) []any { return []any{&r.id, &r.base} }, `
		SELECT r.id, coalesce(c.onto[cardinality(c.onto)], c.commit_hash)
		FROM inquiries i JOIN candidates c USING (conditions_id) JOIN runs r ON r.candidate_id = c.id
		WHERE i.id = $1 AND r.state = 'done' AND c.patch IS NULL AND NOT c.variation ? 'explain' AND r.isolation IS NULL AND r.id > $3
			AND NOT (($2 OR c.onto <> '{}' OR c.reverts <> '{}') AND EXISTS (SELECT FROM attempts WHERE run_id = r.id AND expired))`, inquiry, spec.JudgesByLog(), outdated)
	if err != nil {
		return err
	}
	// A range may be far longer than the list of runs, so it stays out of the query.
	byBase := map[string][]int64{}
	for _, run := range runs {
		byBase[run.base] = append(byBase[run.base], run.id)
	}
	ids := append([]int64{}, further...)
	for _, commit := range commits {
		ids = append(ids, byBase[commit]...)
	}
	_, err = tx.Exec(ctx, `
		INSERT INTO inquiry_runs (inquiry_id, run_id, reused) SELECT $1, unnest($2::bigint[]), true
		ON CONFLICT DO NOTHING`, inquiry, ids)
	return err
}

// lastOutdated returns the newest run under an inquiry's conditions with which fresh
// runs disagreed, or 0. It and all before it were made in a world that has since changed.
func lastOutdated(ctx context.Context, tx pgx.Tx, inquiry int64) (run int64, err error) {
	// The document is read here, since Postgres cannot look into one that holds a NUL.
	standings, err := collect(ctx, tx, column[record.Standing], `
		SELECT earlier.standing FROM inquiries own JOIN inquiries earlier USING (conditions_id)
		WHERE own.id = $1 AND earlier.standing::text LIKE '%"set_aside":%'`, inquiry)
	if err != nil || len(standings) == 0 {
		return 0, err
	}
	var outdated []int64
	for _, standing := range standings {
		if standing.Bisection != nil {
			outdated = append(outdated, standing.Bisection.SetAside...)
		}
	}
	err = tx.QueryRow(ctx, `
		SELECT coalesce(max(r.id), 0) FROM inquiries i JOIN candidates c USING (conditions_id) JOIN runs r ON r.candidate_id = c.id
		WHERE i.id = $1 AND r.id = ANY($2)`, inquiry, array(outdated)).Scan(&run)
	return run, err
}

// Hold makes a worker the one that runs an inquiry which is not served, unless
// a live one does. If a spec is given, the inquiry goes on with its budget and the rest of it.
func (s *Store) Hold(ctx context.Context, id int64, worker string, spec *job.Spec) (held bool, err error) {
	if spec != nil {
		spec = new(*spec)
		spec.Files = nil
	}
	err = s.transact(ctx, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `
			UPDATE inquiries i SET holder = $2, spec = coalesce($3, spec), unasked = false, version = version + 1, clocked_at = now(),
				state = 'running', error = '', finished_at = NULL,
				forgiven_through = CASE state WHEN 'failed' THEN `+lastRun+` ELSE forgiven_through END
			WHERE id = $1 AND state IN ('queued', 'running', 'paused', 'failed')
				AND (holder = $2 OR NOT EXISTS (SELECT FROM workers w WHERE w.id = i.holder AND w.expires_at > now()))`,
			id, worker, spec)
		if held = tag.RowsAffected() == 1; err != nil || !held {
			return err
		}
		topics, err := steerProxy(ctx, tx, id, record.Running)
		if err != nil {
			return err
		}
		return notify(ctx, tx, append(topics, InquiryTopic(id), Inquiries)...)
	})
	return held, err
}

// lastRun is the id of the newest run of inquiry i.
const lastRun = `(SELECT coalesce(max(run_id), 0) FROM inquiry_runs WHERE inquiry_id = i.id)`
