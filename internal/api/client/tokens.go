package client

import (
	"context"
	"net/http"
	"net/url"

	"bisectd/internal/api"
)

// Session says whom the token stands for, and where people reach the server.
func (c *Client) Session(ctx context.Context) (api.Session, error) {
	return Get[api.Session](ctx, c, "/session", nil)
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, wanted api.NewToken) (api.Token, error) {
	return Call[api.Token](ctx, c, Request{Method: http.MethodPost, Path: "/tokens", Body: wanted})
}

// Tokens lists the tokens, without their secrets.
func (c *Client) Tokens(ctx context.Context) ([]api.Token, error) {
	page, err := Get[api.Page[api.Token]](ctx, c, "/tokens", nil)
	return page.Items, err
}

// RevokeToken ends a token.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	_, err := c.Read(ctx, Request{Method: http.MethodDelete, Path: "/tokens/" + url.PathEscape(name)})
	return err
}
