package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

const abandoned = `NOT i.served AND NOT EXISTS (SELECT FROM workers w WHERE w.id = i.holder AND w.expires_at > now())`

const selectInquiries = `
	SELECT i.id, i.kind, coalesce(j.name, ''), i.conditions_id, i.spec, i.good, i.bad, i.sides, i.proposal, i.forge, i.served, coalesce(i.proxy_of, 0),
		` + abandoned + `, i.unasked,
		i.state, i.version, i.decided_version, i.history_revision, i.forgiven_through, i.standing, i.error, i.waiting,
		i.active + CASE i.state WHEN 'running' THEN now() - i.clocked_at ELSE '0' END,
		i.created_by, i.created_at, i.finished_at
	FROM inquiries i LEFT JOIN jobs j ON j.id = i.job_id `

func inquiryFields(i *record.Inquiry) []any {
	return []any{
		&i.ID, &i.Kind, &i.Job, &i.ConditionsID, specScanner{&i.Spec}, &i.Good, &i.Bad, &i.Sides, &i.Proposal, &i.Forge, &i.Served, &i.ProxyOf,
		&i.Abandoned, &i.Unasked, &i.State, &i.Version, &i.DecidedVersion, &i.HistoryRevision, &i.ForgivenThrough, &i.Standing, &i.Error, &i.Waiting,
		&i.Active, &i.CreatedBy, &i.CreatedAt, &i.FinishedAt,
	}
}

// Inquiry returns one inquiry.
func (s *Store) Inquiry(ctx context.Context, id int64) (inquiry record.Inquiry, err error) {
	err = s.pool.QueryRow(ctx, selectInquiries+`WHERE i.id = $1`, id).Scan(inquiryFields(&inquiry)...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.NotFound("there is no bisection or comparison %d; `bisectd list` shows them", id)
	}
	return inquiry, err
}

// InquiryFilter chooses inquiries; a zero field allows any.
type InquiryFilter struct {
	Kinds  []record.Kind
	Job    string
	States []record.State
	// Before is the id below which to list.
	Before int64
	Limit  int
}

// ListInquiries returns the newest inquiries that pass the filter, without the searches of proxies.
func (s *Store) ListInquiries(ctx context.Context, filter InquiryFilter) ([]record.Inquiry, error) {
	// Only the conditions in use are written, so that the planner picks their index.
	where, args := "WHERE i.proxy_of IS NULL", []any{filter.Limit}
	and := func(used bool, condition string, value any) {
		if used {
			args = append(args, value)
			where += " AND " + fmt.Sprintf(condition, len(args))
		}
	}
	and(len(filter.Kinds) > 0, "i.kind = ANY($%d)", filter.Kinds)
	and(filter.Job != "", "i.job_id = (SELECT id FROM jobs WHERE name = $%d)", storable(filter.Job))
	stored := filter.States
	if slices.Contains(stored, record.Running) != slices.Contains(stored, record.Paused) {
		// An abandoned one is stored as running, and shown as paused.
		stored = append(slices.Clone(stored), record.Running)
		and(true, "CASE WHEN i.state = 'running' AND i.runner <> 'manual' AND "+abandoned+" THEN 'paused' ELSE i.state END = ANY($%d)", filter.States)
	}
	and(len(stored) > 0, "i.state = ANY($%d)", stored)
	and(filter.Before > 0, "i.id < $%d", filter.Before)
	return collect(ctx, s.pool, inquiryFields, selectInquiries+where+` ORDER BY i.id DESC LIMIT $1`, args...)
}

// Scope says which inquiries a process works on: the one with this id and its proxy's search, or the served ones.
type Scope int64

// AllServed is the scope of a server.
const AllServed Scope = 0

// inScope is the condition for inquiry i and the scope in the first parameter. It is never null.
const inScope = `(i.id = $1 OR i.proxy_of IS NOT NULL AND i.proxy_of = $1 OR $1 = 0 AND i.served)`

// Undecided returns the inquiries that have new evidence or whose time is up,
// and how long until the next one's is. For a moment, a server leaves the
// decision to the one that stored the result, or both would make each.
func (s *Store) Undecided(ctx context.Context, scope Scope, longest time.Duration) (ids []int64, wait time.Duration, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT array_agg(id ORDER BY clocked_at) FILTER (WHERE turn <= now()), least(min(turn - now()) FILTER (WHERE turn > now()), $2)
		FROM (
			SELECT id, clocked_at, CASE WHEN decided_version = version THEN due_at WHEN served AND decider <> $3 THEN decider_until ELSE now() END AS turn
			FROM inquiries i WHERE state IN ('queued', 'running', 'paused') AND `+inScope+`) open`, scope, longest, s.id).Scan(&ids, &wait)
	return ids, wait, err
}

// History returns a bisection's history.
func (s *Store) History(ctx context.Context, id int64) (history record.History, err error) {
	err = s.pool.QueryRow(ctx, `SELECT document FROM histories WHERE inquiry_id = $1`, id).Scan(&history)
	return history, err
}

// ErrStale says that an inquiry changed since it was read; read it again.
var ErrStale = errors.New("the inquiry changed meanwhile")

// SaveHistory replaces the history of an inquiry as it was read.
func (s *Store) SaveHistory(ctx context.Context, inquiry record.Inquiry, history record.History) error {
	return s.transact(ctx, func(tx pgx.Tx) error { return saveHistory(ctx, tx, inquiry, history) })
}

func saveHistory(ctx context.Context, tx pgx.Tx, inquiry record.Inquiry, history record.History) error {
	tag, err := tx.Exec(ctx, `
		WITH revised AS (
			UPDATE inquiries SET history_revision = history_revision + 1
			WHERE id = $1 AND history_revision = $2 RETURNING id)
		UPDATE histories SET document = $3 FROM revised WHERE inquiry_id = revised.id`,
		inquiry.ID, inquiry.HistoryRevision, history)
	if err == nil && tag.RowsAffected() == 0 {
		return ErrStale
	}
	return err
}
