package auth

import (
	"context"
	"crypto/rand"
	"time"

	"bisectd/internal/api"
)

// SessionLife is how long a browser stays signed in.
const SessionLife = 14 * 24 * time.Hour

// SignIn opens a session for a token and returns the session's secret, or api.ErrUnknownToken.
func (t Tokens) SignIn(ctx context.Context, token string) (session string, err error) {
	if _, err := t.Identify(ctx, token); err != nil {
		return "", err
	}
	session = rand.Text()
	return session, t.Store.AddSession(ctx, Hash(session), Hash(token), SessionLife)
}

// IdentifySession returns whom a session stands for, or api.ErrUnknownToken. It asks about
// the session's token each time, so revoking that ends the session on every server.
func (t Tokens) IdentifySession(ctx context.Context, session string) (api.Caller, error) {
	token, err := t.Store.SessionToken(ctx, Hash(session))
	if err != nil {
		return api.Caller{}, err
	}
	if token == nil {
		return api.Caller{}, api.ErrUnknownToken
	}
	return t.identifyHash(ctx, token)
}

// SignOut ends a session.
func (t Tokens) SignOut(ctx context.Context, session string) error {
	return t.Store.EndSession(ctx, Hash(session))
}
