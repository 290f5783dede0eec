package client

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"bisectd/internal/api"
)

// Push sends one file of a CI run, its outcome or both. It is safe to repeat.
func (c *Client) Push(ctx context.Context, job string, of api.Push) (api.Receipt, error) {
	query := url.Values{"commit": {of.Commit}, "run": {of.Run}, "variant": {of.Variant}, "ci_job": {of.CIJob}, "outcome": {string(of.Outcome)}}
	m := of.Machine
	maps.Copy(query, url.Values{"cpu": {m.CPU}, "cores": {strconv.Itoa(m.Cores)}, "kernel": {m.Kernel}, "system": {m.System}, "image": {m.Image}})
	return Call[api.Receipt](ctx, c, Request{Method: http.MethodPost, Path: api.JobPath(job) + "/results", Query: query, Body: bytes.NewReader(of.File)})
}

// Import sends a table of past results. It is safe to repeat.
func (c *Client) Import(ctx context.Context, job, variant string, table []byte) (api.Imported, error) {
	query := url.Values{"variant": {variant}}
	return Call[api.Imported](ctx, c, Request{Method: http.MethodPost, Path: api.JobPath(job) + "/history", Query: query, Body: bytes.NewReader(table)})
}

// Trigger measures the head of a job's branch now.
func (c *Client) Trigger(ctx context.Context, job string) (api.Task, error) {
	return Call[api.Task](ctx, c, Request{Method: http.MethodPost, Path: api.JobPath(job) + "/trigger"})
}

// Watch returns what the server does for a job unattended.
func (c *Client) Watch(ctx context.Context, job string) (api.Watch, error) {
	return Get[api.Watch](ctx, c, api.JobPath(job)+"/watch", nil)
}

// RunResults lists a job's results, or only those of which something was left out.
func (c *Client) RunResults(ctx context.Context, job string, leftOutOnly bool, paging api.Paging) (api.Page[api.RunResult], error) {
	query := pageQuery(paging)
	query.Set("left_out", fmt.Sprint(leftOutOnly))
	return Get[api.Page[api.RunResult]](ctx, c, api.JobPath(job)+"/results", query)
}

// SeriesList lists a job's series.
func (c *Client) SeriesList(ctx context.Context, job string, filter api.SeriesFilter, paging api.Paging) (api.Page[api.Series], error) {
	query := pageQuery(paging)
	query.Set("search", filter.Search)
	query.Set("kind", filter.Kind)
	query.Set("change", string(filter.Change))
	query.Set("sort", string(filter.Sort))
	query.Set("flaky", fmt.Sprint(filter.Flaky))
	return Get[api.Page[api.Series]](ctx, c, api.JobPath(job)+"/series", query)
}

// Series returns a series with its newest points.
func (c *Client) Series(ctx context.Context, job string, id int64, limit int) (api.SeriesDetail, error) {
	return Get[api.SeriesDetail](ctx, c, fmt.Sprint(api.JobPath(job), "/series/", id), pageQuery(api.Paging{Limit: limit}))
}

// DeleteSeries deletes a series with its points.
func (c *Client) DeleteSeries(ctx context.Context, job string, id int64) error {
	_, err := c.Read(ctx, Request{Method: http.MethodDelete, Path: fmt.Sprint(api.JobPath(job), "/series/", id)})
	return err
}

// Regressions lists regressions, the newest first.
func (c *Client) Regressions(ctx context.Context, filter api.RegressionFilter, paging api.Paging) (api.Page[api.Regression], error) {
	statuses := make([]string, len(filter.Statuses))
	for i, status := range filter.Statuses {
		statuses[i] = string(status)
	}
	query := pageQuery(paging)
	query.Set("job", filter.Job)
	query.Set("status", strings.Join(statuses, ","))
	return Get[api.Page[api.Regression]](ctx, c, "/regressions", query)
}

// Regression returns one regression with all its series.
func (c *Client) Regression(ctx context.Context, id int64) (api.Regression, error) {
	return Get[api.Regression](ctx, c, fmt.Sprint("/regressions/", id), nil)
}

// SteerRegression accepts, dismisses, reopens or bisects a regression.
func (c *Client) SteerRegression(ctx context.Context, id int64, verb api.RegressionVerb, reason string) (api.Regression, error) {
	return Call[api.Regression](ctx, c, Request{Method: http.MethodPost, Path: fmt.Sprintf("/regressions/%d/%s", id, verb), Body: api.Triage{Reason: reason}})
}
