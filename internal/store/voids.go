package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
)

// markRuns voids or restores an act's runs. A run belongs to no one inquiry, so every
// other that uses one gets the act too, and decides again. It returns those others.
func markRuns(ctx context.Context, tx pgx.Tx, inquiry record.Inquiry, change *Change) (others []int64, err error) {
	type user struct {
		id   int64
		kind record.Kind
		runs []int64
	}
	users, err := collect(ctx, tx, func(u *user) []any { return []any{&u.id, &u.kind, &u.runs} }, `
		WITH marked AS (UPDATE runs SET voided = $3 WHERE id = ANY($2) AND voided <> $3 RETURNING id)
		SELECT i.id, i.kind, array_agg(marked.id ORDER BY marked.id)
		FROM marked JOIN inquiry_runs l ON l.run_id = marked.id JOIN inquiries i ON i.id = l.inquiry_id
		WHERE i.id <> $1 AND i.kind <> 'measurement' GROUP BY i.id ORDER BY i.id`, inquiry.ID, change.Runs, change.Verb.Voids())
	if err != nil {
		return nil, err
	}
	verb, did := record.Void, "voided"
	if change.Verb == record.Unvoid {
		verb, did = record.Unvoid, "restored"
	}
	var names []string
	for _, u := range users {
		which := fmt.Sprintf("%d of its runs", len(u.runs))
		if len(u.runs) == 1 {
			which = fmt.Sprint("run ", u.runs[0])
		}
		summary := fmt.Sprintf("%s %s in %s %d", did, which, inquiry.Kind, inquiry.ID)
		if err := insertAct(ctx, tx, u.id, record.Act{Verb: verb, Actor: change.Actor, Reason: change.Reason, Summary: summary, Runs: u.runs}); err != nil {
			return nil, err
		}
		others, names = append(others, u.id), append(names, fmt.Sprint(u.kind, " ", u.id))
	}
	const mostNamed = 3
	if len(names) > mostNamed {
		names = slices.Concat(names[:mostNamed], []string{fmt.Sprint(len(names)-mostNamed, " more")})
	}
	if len(names) > 0 {
		change.Summary += "; that also holds for " + strings.Join(names, ", ")
	}
	// Raising the version first waits for a decision under way, which may be a conclusion.
	if _, err := tx.Exec(ctx, `UPDATE inquiries SET version = version + 1 WHERE id = ANY($1)`, array(others)); err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, `
		UPDATE inquiries SET state = 'running', unasked = true, clocked_at = now(), finished_at = NULL
		WHERE id = ANY($1) AND state NOT IN ('queued', 'running', 'paused', 'failed', 'canceled')`, array(others))
	return others, err
}

// reviewTicks has the jobs reviewed again whose series hold one of these runs, and returns their topics.
func reviewTicks(ctx context.Context, tx pgx.Tx, runs []int64) ([]Topic, error) {
	jobs, err := collect(ctx, tx, column[string], `
		UPDATE watches w SET version = version + 1 FROM jobs j
		WHERE j.id = w.job_id AND w.job_id IN (SELECT job_id FROM results WHERE source = 'scheduled' AND run_id = ANY($1)) RETURNING j.name`, runs)
	var topics []Topic
	for _, job := range jobs {
		topics = append(topics, Watches, SeriesTopic(job))
	}
	return topics, err
}

// Unasked returns the inquiries that are still to decide again because of an act on another.
func (s *Store) Unasked(ctx context.Context) ([]int64, error) {
	return collect(ctx, s.pool, column[int64], `SELECT id FROM inquiries WHERE state = 'running' AND unasked ORDER BY id`)
}
