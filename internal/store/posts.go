package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
)

// Posts is signalled when a post may be claimed.
const Posts Topic = "posts"

// markPost makes an inquiry's post pending when it ends, and when it gives up a conclusion.
func markPost(ctx context.Context, tx pgx.Tx, inquiry record.Inquiry, state record.State) error {
	if inquiry.Spec.PostToken == "" || inquiry.Kind == record.Measurement {
		return nil
	}
	tag, err := tx.Exec(ctx, `
		INSERT INTO posts (inquiry_id, project, served, concluded)
		SELECT $1, $2, $3, $4 WHERE $4 OR EXISTS (SELECT FROM posts WHERE inquiry_id = $1 AND concluded)
		ON CONFLICT (inquiry_id) DO UPDATE SET concluded = $4, revision = posts.revision + 1, changed_at = now(), state = 'pending', tries = 0`,
		inquiry.ID, storable(inquiry.Spec.Project(inquiry.Forge)), inquiry.Served, !state.Open())
	if err != nil || tag.RowsAffected() == 0 {
		return err
	}
	return notify(ctx, tx, Posts)
}

const postColumns = `inquiry_id, name::text, places, state, tries, remark, revision, epoch, changed_at`

func postFields(p *record.Post) []any {
	return []any{&p.Inquiry, &p.Name, &p.Places, &p.State, &p.Tries, &p.Remark, &p.Revision, &p.Epoch, &p.ChangedAt}
}

// postTurn is when post p may be claimed. Those of one project take turns, so that two never both add a comment.
const postTurn = `greatest(p.due_at, (SELECT max(held_until) FROM posts WHERE project = p.project AND state = 'pending'))`

// postInScope is the condition for post p and the scope in the first parameter. A command
// posts only to the project of its own inquiry, since its token is meant for that one.
const postInScope = `p.state = 'pending' AND CASE WHEN $1::bigint = 0 THEN p.served
	ELSE NOT p.served AND p.project = (SELECT project FROM posts WHERE inquiry_id = $1) END`

// ClaimPost takes a post that is due, if there is one. One that is not settled within the term is due again.
func (s *Store) ClaimPost(ctx context.Context, scope Scope, term time.Duration) (claimed []record.Post, err error) {
	err = s.transact(ctx, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended('posts', 0))`); err != nil {
			return err
		}
		claimed, err = collect(ctx, tx, postFields, `
			UPDATE posts SET tries = tries + 1, epoch = epoch + 1, held_until = now() + $2::interval
			WHERE inquiry_id = (SELECT inquiry_id FROM posts p WHERE `+postInScope+` AND `+postTurn+` <= now() ORDER BY changed_at LIMIT 1)
			RETURNING `+postColumns, scope, term)
		return err
	})
	return claimed, err
}

// NextPost returns how long until one can be claimed.
func (s *Store) NextPost(ctx context.Context, scope Scope, longest time.Duration) (wait time.Duration, err error) {
	err = s.pool.QueryRow(ctx, `SELECT least(min(`+postTurn+`) - now(), $2) FROM posts p WHERE `+postInScope, scope, longest).Scan(&wait)
	return wait, err
}

// RetryPost makes an inquiry's post due at once, unless it was delivered.
func (s *Store) RetryPost(ctx context.Context, inquiry int64) error {
	_, err := s.pool.Exec(ctx, `UPDATE posts SET state = 'pending', tries = 0, due_at = now(), changed_at = now() WHERE inquiry_id = $1 AND state <> 'delivered'`, inquiry)
	return err
}

// SavePlaces stores where a claimed post is about to write. It returns ErrStale if another has claimed it since.
func (s *Store) SavePlaces(ctx context.Context, post record.Post) error {
	tag, err := s.pool.Exec(ctx, `UPDATE posts SET places = $3 WHERE inquiry_id = $1 AND epoch = $2`, post.Inquiry, post.Epoch, array(post.Places))
	if err == nil && tag.RowsAffected() == 0 {
		return ErrStale
	}
	return err
}

// SettlePost records a try. The post stays pending if its answer has changed meanwhile, and is due after pause.
func (s *Store) SettlePost(ctx context.Context, post record.Post, pause time.Duration) error {
	return s.transact(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			UPDATE posts SET places = $3, remark = $4, state = CASE revision WHEN $5 THEN $6 ELSE state END, due_at = now() + $7::interval, held_until = now()
			WHERE inquiry_id = $1 AND epoch = $2`, post.Inquiry, post.Epoch, array(post.Places), storable(post.Remark), post.Revision, post.State, pause)
		if err != nil {
			return err
		}
		return notify(ctx, tx, Posts, InquiryTopic(post.Inquiry))
	})
}

// PostsOf returns the posts that these inquiries have.
func (s *Store) PostsOf(ctx context.Context, inquiries ...int64) ([]record.Post, error) {
	if len(inquiries) == 0 {
		return nil, nil
	}
	return collect(ctx, s.pool, postFields, `SELECT `+postColumns+` FROM posts WHERE inquiry_id = ANY($1)`, inquiries)
}
