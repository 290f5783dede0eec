package service

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/service/auth"
)

// SessionLife is how long a browser stays signed in.
const SessionLife = auth.SessionLife

// CreateToken makes a token. Its secret is in the result, and nowhere else.
func (s Service) CreateToken(ctx context.Context, wanted api.NewToken) (api.Token, error) {
	if err := s.caller.Require(api.Administer); err != nil {
		return api.Token{}, err
	}
	return s.instance.Tokens.Create(ctx, wanted, s.caller.Name)
}

// Tokens lists the stored tokens, without their secrets.
func (s Service) Tokens(ctx context.Context) ([]api.Token, error) {
	if err := s.caller.Require(api.Administer); err != nil {
		return nil, err
	}
	return s.instance.Tokens.List(ctx)
}

// RevokeToken ends a token at once, on every server.
func (s Service) RevokeToken(ctx context.Context, name string) error {
	if err := s.caller.Require(api.Administer); err != nil {
		return err
	}
	return s.instance.Tokens.Revoke(ctx, name)
}
