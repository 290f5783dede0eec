package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/job"
	"bisectd/internal/record"
)

// Outbox is signalled when a notification is added.
const Outbox Topic = "outbox"

// announce puts news in the outbox, in the transaction that makes it true.
func announce(ctx context.Context, tx pgx.Tx, audience job.Audience, news record.News) error {
	for _, hook := range audience.Notify {
		if !hook.Wants(news.Event) {
			continue
		}
		_, err := tx.Exec(ctx, `INSERT INTO notifications (hook, event, job, inquiry_id, news) VALUES ($1, $2, $3, nullif($4::bigint, 0), $5)`,
			hook, news.Event, news.Job, news.Inquiry, news)
		if err != nil {
			return err
		}
		if err := notify(ctx, tx, Outbox); err != nil {
			return err
		}
	}
	return nil
}

// announceChange tells of a served search that ends, or that begins to wait; of that, at most once an hour.
// It also has the forge told.
func announceChange(ctx context.Context, tx pgx.Tx, inquiry record.Inquiry, state record.State, waiting string) error {
	if err := markPost(ctx, tx, inquiry, state); err != nil {
		return err
	}
	if !inquiry.Served || inquiry.Kind == record.Measurement || len(inquiry.Spec.Notify) == 0 {
		return nil
	}
	news := record.News{Event: job.EventEnded, Job: inquiry.Job, Inquiry: inquiry.ID}
	if state.Open() {
		if waiting == "" || inquiry.Waiting != "" {
			return nil
		}
		news.Event, news.Text = job.EventStuck, waiting
		tag, err := tx.Exec(ctx, `SELECT FROM notifications WHERE inquiry_id = $1 AND event = $2 AND created_at > now() - interval '1 hour'`, inquiry.ID, news.Event)
		if err != nil || tag.RowsAffected() > 0 {
			return err
		}
	}
	return announce(ctx, tx, inquiry.Spec.Audience, news)
}

const notificationColumns = `id, name::text, hook, news, state, tries, error, due_at, created_at`

func notificationFields(n *record.Notification) []any {
	return []any{&n.ID, &n.Name, &n.Hook, &n.News, &n.State, &n.Tries, &n.Error, &n.DueAt, &n.CreatedAt}
}

// ClaimNotifications takes some that are due. One that is not settled within the term is due again.
func (s *Store) ClaimNotifications(ctx context.Context, limit int, term time.Duration) ([]record.Notification, error) {
	return collect(ctx, s.pool, func(n *record.Notification) []any { return append(notificationFields(n), &n.Body) }, `
		WITH due AS (
			SELECT id AS chosen FROM notifications WHERE state = 'pending' AND due_at <= now() ORDER BY due_at, id LIMIT $1 FOR UPDATE SKIP LOCKED)
		UPDATE notifications SET tries = tries + 1, due_at = now() + $2::interval FROM due WHERE id = chosen
		RETURNING `+notificationColumns+`, body`, limit, term)
}

// NextNotification returns how long until one is due.
func (s *Store) NextNotification(ctx context.Context, longest time.Duration) (wait time.Duration, err error) {
	err = s.pool.QueryRow(ctx, `SELECT least(min(due_at) - now(), $1) FROM notifications WHERE state = 'pending'`, longest).Scan(&wait)
	return wait, err
}

// SettleNotification records a try: its state, its error and its body. One that is still pending is due after pause.
func (s *Store) SettleNotification(ctx context.Context, n record.Notification, pause time.Duration) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE notifications SET state = $3, error = $4, body = CASE $3 WHEN 'pending' THEN $5::bytea END, due_at = now() + $6::interval
		WHERE id = $1 AND (tries = $2 OR $3 = 'delivered') AND state = 'pending'`, n.ID, n.Tries, n.State, storable(n.Error), n.Body, pause)
	return err
}

// Notifications returns the newest below an id, of one job or of all, without their bodies.
func (s *Store) Notifications(ctx context.Context, jobName string, before int64, limit int) ([]record.Notification, error) {
	return collect(ctx, s.pool, notificationFields, `
		SELECT `+notificationColumns+` FROM notifications WHERE $1 IN ('', job) AND ($2::bigint = 0 OR id < $2) ORDER BY id DESC LIMIT $3`,
		storable(jobName), before, limit)
}
