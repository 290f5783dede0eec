package store

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Ticket lets `bisectd exec` take up one attempt, once.
type Ticket struct {
	Text string
	// Launched says that the runner has taken the attempt, or that it has begun.
	Launched bool
}

// IssueTicket gives an attempt this ticket unless it has one, and returns the one that it has.
func (s *Store) IssueTicket(ctx context.Context, attemptID int64, ticket string) (issued Ticket, err error) {
	// The update changes nothing; it makes a row that is there return its values.
	err = s.pool.QueryRow(ctx, `
		INSERT INTO tickets AS k (attempt_id, ticket, secret_hash) VALUES ($1, $2, '')
		ON CONFLICT (attempt_id) DO UPDATE SET ticket = k.ticket
		RETURNING ticket, launched OR token_hash IS NOT NULL`, attemptID, ticket).Scan(&issued.Text, &issued.Launched)
	return issued, err
}

// DemandSecret makes an attempt's ticket valid only together with a secret.
func (s *Store) DemandSecret(ctx context.Context, attemptID int64, secretHash string) error {
	_, err := s.pool.Exec(ctx, `UPDATE tickets SET secret_hash = $2 WHERE attempt_id = $1`, attemptID, secretHash)
	return err
}

// MarkLaunched records that the runner has taken an attempt.
func (s *Store) MarkLaunched(ctx context.Context, attemptID int64) error {
	_, err := s.pool.Exec(ctx, `UPDATE tickets SET launched = true WHERE attempt_id = $1`, attemptID)
	return err
}

// ErrNoTicket refuses a ticket or a token that opens nothing, without telling why.
var ErrNoTicket = errors.New("the ticket or token opens no attempt")

// wanted joins ticket k with its attempt t, if that is open and its run is still wanted.
const wanted = `t.id = k.attempt_id AND t.finished_at IS NULL AND r.id = t.run_id AND r.state = 'running'`

// CheckTicket says whether a ticket belongs to an attempt that is still wanted.
func (s *Store) CheckTicket(ctx context.Context, ticket string) error {
	tag, err := s.pool.Exec(ctx, `SELECT FROM tickets k, attempts t, runs r WHERE k.ticket = $1 AND `+wanted, storable(ticket))
	if err == nil && tag.RowsAffected() == 0 {
		return ErrNoTicket
	}
	return err
}

// RedeemTicket ties a ticket to a token for good. Only the same token may come again.
func (s *Store) RedeemTicket(ctx context.Context, ticket, secretHash, tokenHash string) (a Assignment, err error) {
	err = s.pool.QueryRow(ctx, `
		WITH a AS (
			UPDATE tickets k SET token_hash = $3, heard_at = now() FROM attempts t, runs r
			WHERE k.ticket = $1 AND k.secret_hash IN ($2, '') AND coalesce(k.token_hash, $3) = $3 AND `+wanted+`
			RETURNING t.*, pg_notify('`+channel+`', 'run ' || t.run_id))
		`+selectAssignments, storable(ticket), secretHash, tokenHash).Scan(a.fields()...)
	return byToken(a, err)
}

// HearFrom returns the open attempt of a token, which is thereby alive, and
// counts the bytes that it sends against a limit.
func (s *Store) HearFrom(ctx context.Context, tokenHash string, bytes, limit int64) (a Assignment, err error) {
	// A heartbeat that a crash loses is made up for by the next, so it need not wait for the disk.
	err = s.pool.QueryRow(ctx, `
		WITH a AS (
			UPDATE tickets k SET heard_at = now(), received = received + $2 FROM attempts t
			WHERE k.token_hash = $1 AND received + $2 <= $3 AND t.id = k.attempt_id AND t.finished_at IS NULL
			RETURNING t.*, set_config('synchronous_commit', 'off', true))
		`+selectAssignments, tokenHash, bytes, limit).Scan(a.fields()...)
	return byToken(a, err)
}

func byToken(a Assignment, err error) (Assignment, error) {
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoTicket
	}
	a.Epoch = AnyEpoch
	return a, err
}

// SaveLeaveReason records why `bisectd exec` leaves an attempt without a result.
func (s *Store) SaveLeaveReason(ctx context.Context, a Assignment, reason string) error {
	_, err := s.pool.Exec(ctx, `UPDATE tickets SET farewell = $2 WHERE attempt_id = $1 RETURNING pg_notify($3, $4)`,
		a.Attempt, storable(strings.TrimSpace(reason)), channel, RunTopic(a.Run))
	return err
}

// ExplainWait records why an attempt that has not begun waits.
func (s *Store) ExplainWait(ctx context.Context, a Assignment, reason string) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE runs SET waiting = $3 WHERE id = $1 AND attempts = $2 AND state = 'running' AND waiting <> $3
		RETURNING pg_notify($4, $5)`, a.Run, a.Number, storable(reason), channel, InquiryTopic(a.Inquiry))
	return err
}
