package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"bisectd/internal/api"
	"bisectd/internal/job"
)

// SaveJob adds or replaces a job.
func (c *Client) SaveJob(ctx context.Context, edit api.JobEdit) (api.Job, error) {
	if edit.New {
		return api.Job{}, fmt.Errorf("%w: the API has no way to save a job only if it is new", errors.ErrUnsupported)
	}
	body := job.Overrides{}
	maps.Copy(body, edit.Keys)
	body.Set("yaml", edit.YAML)
	put := Request{Method: http.MethodPut, Path: api.JobPath(edit.Name), Body: body}
	if edit.Revision != "" {
		put.Header = http.Header{"If-Match": {`"` + edit.Revision + `"`}}
	}
	return c.job(ctx, put)
}

// Job returns a saved job.
func (c *Client) Job(ctx context.Context, name string) (api.Job, error) {
	return c.job(ctx, Request{Method: http.MethodGet, Path: api.JobPath(name)})
}

func (c *Client) job(ctx context.Context, request Request) (saved api.Job, err error) {
	header, err := c.exchange(ctx, request, &saved)
	saved.Revision = api.RevisionIn(header.Get("ETag"))
	return saved, err
}

// Jobs lists the saved jobs by name.
func (c *Client) Jobs(ctx context.Context, paging api.Paging) (api.Page[api.Job], error) {
	return Get[api.Page[api.Job]](ctx, c, "/jobs", pageQuery(paging))
}

// JobVersions lists what saves have replaced of a job, the newest first.
func (c *Client) JobVersions(ctx context.Context, name string, paging api.Paging) (api.Page[api.JobVersion], error) {
	return Get[api.Page[api.JobVersion]](ctx, c, api.JobPath(name)+"/versions", pageQuery(paging))
}

// RestoreJob saves an earlier version of a job again.
func (c *Client) RestoreJob(ctx context.Context, name string, version int) (api.Job, error) {
	return c.job(ctx, Request{Method: http.MethodPost, Path: fmt.Sprintf("%s/versions/%d/restore", api.JobPath(name), version)})
}

// DeleteJob removes a job.
func (c *Client) DeleteJob(ctx context.Context, name string) error {
	_, err := c.Read(ctx, Request{Method: http.MethodDelete, Path: api.JobPath(name)})
	return err
}
