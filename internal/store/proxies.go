package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
)

// A transaction may lock a bisection and then its proxy's search, but never the other way round.

// insertProxy adds the search of a new bisection's proxy, or why there is none.
func insertProxy(ctx context.Context, tx pgx.Tx, inquiry int64, n Submission) (err error) {
	proxy := record.Proxy{Dropped: n.ProxyDropped}
	switch {
	case n.Proxy != nil:
		if proxy.ID, err = insertInquiry(ctx, tx, *n.Proxy); err != nil {
			return err
		}
	case n.ProxyDropped == "":
		return nil
	}
	_, err = tx.Exec(ctx, `
		WITH proxy AS (UPDATE inquiries SET proxy_of = $1 WHERE id = $2)
		UPDATE inquiries SET standing = $3 WHERE id = $1`, inquiry, proxy.ID, record.Standing{Proxy: &proxy})
	return err
}

// steerProxy has the unfinished search of an inquiry's proxy decide again, with that inquiry's holder and, if one
// is given, in its new state. A search that was canceled only along with the inquiry goes on with it too.
func steerProxy(ctx context.Context, tx pgx.Tx, inquiry int64, state record.State) (topics []Topic, err error) {
	proxies, err := collect(ctx, tx, column[int64], `
		UPDATE inquiries i SET version = version + 1, state = coalesce(nullif($2, ''), state), holder = (SELECT holder FROM inquiries WHERE id = $1),
			active = active + CASE state WHEN 'running' THEN now() - clocked_at ELSE '0' END, clocked_at = now(),
			finished_at = CASE $2 WHEN 'canceled' THEN now() END
		WHERE proxy_of = $1 AND (state IN ('queued', 'running', 'paused')
			OR $2 = 'running' AND state = 'canceled' AND NOT EXISTS (SELECT FROM acts WHERE inquiry_id = i.id AND verb = 'cancel'))
		RETURNING id`, inquiry, state)
	if err != nil || len(proxies) == 0 {
		return nil, err
	}
	if state == record.Canceled {
		topics, err = dropRuns(ctx, tx, proxies[0])
	}
	return append(topics, InquiryTopic(proxies[0])), err
}

// tellOfProxy has the bisection that an inquiry searches for decide again. If this is lost, that one soon looks by itself.
func (s *Store) tellOfProxy(ctx context.Context, proxy record.Inquiry) {
	if proxy.ProxyOf != 0 {
		_, _ = s.pool.Exec(ctx, `UPDATE inquiries SET version = version + 1 WHERE id = $1 AND state IN ('queued', 'running') RETURNING pg_notify($2, $3)`,
			proxy.ProxyOf, channel, Undecided)
	}
}
