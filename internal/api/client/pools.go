package client

import (
	"context"
	"net/http"
	"net/url"

	"bisectd/internal/api"
	"bisectd/internal/job"
)

func poolPath(name string) string { return "/pools/" + url.PathEscape(name) }

// Pools lists all pools by name.
func (c *Client) Pools(ctx context.Context) (api.Page[api.Pool], error) {
	return Call[api.Page[api.Pool]](ctx, c, Request{Method: http.MethodGet, Path: "/pools"})
}

// Pool returns one pool.
func (c *Client) Pool(ctx context.Context, name string) (api.Pool, error) {
	return Call[api.Pool](ctx, c, Request{Method: http.MethodGet, Path: poolPath(name)})
}

// SavePool adds or replaces a pool.
func (c *Client) SavePool(ctx context.Context, name string, pool job.Pool) (api.Pool, error) {
	return Call[api.Pool](ctx, c, Request{Method: http.MethodPut, Path: poolPath(name), Body: pool})
}

// DeletePool removes a pool that nothing uses.
func (c *Client) DeletePool(ctx context.Context, name string) error {
	_, err := c.Read(ctx, Request{Method: http.MethodDelete, Path: poolPath(name)})
	return err
}

// SteerMember drains, reserves or releases a member, and returns its pool.
func (c *Client) SteerMember(ctx context.Context, pool, member string, verb api.MemberVerb, act api.MemberAct) (api.Pool, error) {
	return Call[api.Pool](ctx, c, Request{Method: http.MethodPost, Path: poolPath(pool) + "/members/" + url.PathEscape(member) + "/" + string(verb), Body: act})
}
