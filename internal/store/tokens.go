package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

const tokenColumns = `name, role, created_by, created_at, last_used_at, revoked_at`

func tokenFields(t *record.Token) []any {
	return []any{&t.Name, &t.Role, &t.CreatedBy, &t.CreatedAt, &t.LastUsedAt, &t.RevokedAt}
}

// AddToken stores a token, unless a live one has its name.
func (s *Store) AddToken(ctx context.Context, name, role string, hash []byte, actor string) (added record.Token, err error) {
	err = s.pool.QueryRow(ctx, `
		INSERT INTO tokens (name, role, hash, created_by) VALUES ($1, $2, $3, $4)
		ON CONFLICT DO NOTHING RETURNING `+tokenColumns, name, role, hash, storable(actor)).Scan(tokenFields(&added)...)
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.Conflict("there is already a token %q; choose another name, or revoke that one first", name)
	}
	return added, err
}

// UseToken returns the live token with a hash, and notes that it was used.
func (s *Store) UseToken(ctx context.Context, hash []byte) (token record.Token, found bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT `+tokenColumns+` FROM tokens WHERE hash = $1 AND revoked_at IS NULL`, hash).Scan(tokenFields(&token)...)
	if errors.Is(err, pgx.ErrNoRows) {
		return record.Token{}, false, nil
	}
	if err == nil && (token.LastUsedAt == nil || time.Since(*token.LastUsedAt) > time.Minute) {
		// Reads go on while the database takes no writes.
		_, _ = s.pool.Exec(ctx, `UPDATE tokens SET last_used_at = now() WHERE hash = $1`, hash)
	}
	return token, err == nil, err
}

// Tokens lists every token by name, the revoked ones last.
func (s *Store) Tokens(ctx context.Context) ([]record.Token, error) {
	return collect(ctx, s.pool, tokenFields, `SELECT `+tokenColumns+` FROM tokens ORDER BY revoked_at IS NOT NULL, name, id`)
}

// RevokeToken ends the token with a name. To revoke it again changes nothing.
func (s *Store) RevokeToken(ctx context.Context, name string) error {
	tag, err := s.pool.Exec(ctx, `UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE name = $1`, storable(name))
	if err == nil && tag.RowsAffected() == 0 {
		return refusal.NotFound("there is no token %q; `bisectd token list` shows them", name)
	}
	return err
}
