// Package auth makes, checks and revokes the tokens of the API and the dashboard.
package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/store"
)

const (
	// prefix lets scanners and people tell a token from other text.
	prefix = "bisectd_"
	// fixedName is the name of the token that the environment sets, and
	// firstName of the one that the first start makes.
	fixedName = "BISECTD_TOKEN"
	firstName = "admin"
)

// Tokens are those of one database.
type Tokens struct {
	Store *store.Store
	// Fixed, if set, is an administrator's token that is not stored.
	Fixed string
	// FixedName, if set, is whom that token stands for.
	FixedName string
}

// Identify returns whom a token stands for, or api.ErrUnknownToken.
func (t Tokens) Identify(ctx context.Context, secret string) (api.Caller, error) {
	return t.identifyHash(ctx, Hash(secret))
}

// identifyHash is Identify for one who kept only the token's Hash.
func (t Tokens) identifyHash(ctx context.Context, hash []byte) (api.Caller, error) {
	if t.Fixed != "" && subtle.ConstantTimeCompare(hash, Hash(t.Fixed)) == 1 {
		return api.Caller{Name: cmp.Or(t.FixedName, fixedName), Role: api.Administer}, nil
	}
	token, found, err := t.Store.UseToken(ctx, hash)
	if err == nil && !found {
		err = api.ErrUnknownToken
	}
	return api.Caller{Name: token.Name, Role: api.Role(token.Role)}, err
}

// Create makes a token. Its secret is in the result, and nowhere else.
func (t Tokens) Create(ctx context.Context, wanted api.NewToken, actor string) (api.Token, error) {
	if err := job.ValidateName("name", wanted.Name); err != nil {
		return api.Token{}, err
	}
	if wanted.Name == fixedName {
		return api.Token{}, refusal.Invalid("name", "%s names the token that the environment sets; choose another name", fixedName)
	}
	if !slices.Contains(api.Roles, api.Role(wanted.Role)) {
		return api.Token{}, refusal.Invalid("role", "role cannot be %q; give read, operate or administer", wanted.Role)
	}
	secret := prefix + rand.Text()
	added, err := t.Store.AddToken(ctx, wanted.Name, wanted.Role, Hash(secret), actor)
	if err != nil {
		return api.Token{}, err
	}
	token := describe(added)
	token.Secret = secret
	return token, nil
}

// First makes an administrator's token and returns it, unless one is fixed or was ever made.
func (t Tokens) First(ctx context.Context) (secret string, err error) {
	if t.Fixed != "" {
		return "", nil
	}
	tokens, err := t.Store.Tokens(ctx)
	if err != nil || slices.ContainsFunc(tokens, func(t record.Token) bool { return api.Role(t.Role) == api.Administer }) {
		return "", err
	}
	token, err := t.Create(ctx, api.NewToken{Name: firstName, Role: string(api.Administer)}, "the first start")
	if _, taken := errors.AsType[*refusal.Error](err); taken {
		return "", nil // Another server started at the same moment.
	}
	return token.Secret, err
}

// List returns the stored tokens, without their secrets.
func (t Tokens) List(ctx context.Context) ([]api.Token, error) {
	stored, err := t.Store.Tokens(ctx)
	tokens := make([]api.Token, len(stored))
	for i, token := range stored {
		tokens[i] = describe(token)
	}
	return tokens, err
}

// Revoke ends a token at once, on every server.
func (t Tokens) Revoke(ctx context.Context, name string) error {
	if name == fixedName {
		return refusal.Conflict("%s comes from the server's environment; unset it there, and restart the server", fixedName)
	}
	return t.Store.RevokeToken(ctx, name)
}

func describe(t record.Token) api.Token {
	return api.Token{
		NewToken:  api.NewToken{Name: t.Name, Role: t.Role},
		CreatedBy: t.CreatedBy, CreatedAt: t.CreatedAt, LastUsedAt: t.LastUsedAt, RevokedAt: t.RevokedAt,
	}
}

// Hash is what is stored of a token. It needs no salt or stretching, since a token has 130 random bits.
func Hash(secret string) []byte {
	sum := sha256.Sum256([]byte(strings.TrimSpace(secret)))
	return sum[:]
}
