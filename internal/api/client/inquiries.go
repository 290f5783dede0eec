package client

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/record"
)

const (
	// retryEvery is the pause before a broken stream or a submission is tried again.
	retryEvery = time.Second
	// submitTries carries a submission over a restart of the server.
	submitTries = 30
)

// Submit starts a bisection or a comparison, once however often it has to ask.
// It says whether the server had that one before this call.
func (c *Client) Submit(ctx context.Context, request api.Request) (api.Submitted, error) {
	body := job.Overrides{}
	maps.Copy(body, request.Keys)
	body.Set("job", request.Job)
	if request.Kind == record.Comparison {
		body.Set("a", request.Good)
		body.Set("b", request.Bad)
		body.Set("b_patch", request.Patch)
	} else {
		body.Set("good", request.Good)
		body.Set("bad", request.Bad)
	}
	if request.IdempotencyKey == "" {
		request.IdempotencyKey = rand.Text()
	}
	post := Request{
		Method: http.MethodPost, Path: fmt.Sprintf("/%ss", request.Kind), Body: body,
		Query: url.Values{"join": {fmt.Sprint(request.Join)}}, Header: http.Header{"Idempotency-Key": {request.IdempotencyKey}},
	}
	for try := 1; ; try++ {
		var inquiry api.Inquiry
		header, err := c.exchange(ctx, post, &inquiry)
		if !c.Passing(err) || try == submitTries || !pause.For(ctx, retryEvery) {
			return api.Submitted{ID: inquiry.ID, Earlier: try == 1 && header.Get("Idempotent-Replayed") != ""}, err
		}
	}
}

// Steer does one act to a bisection or a comparison.
func (c *Client) Steer(ctx context.Context, id int64, verb record.Verb, steering api.Steering) error {
	path, err := c.pathOf(ctx, id, string(verb))
	if err == nil {
		_, err = c.Read(ctx, Request{Method: http.MethodPost, Path: path, Body: steering})
	}
	return err
}

// Result returns a bisection or a comparison as it stands.
func (c *Client) Result(ctx context.Context, id int64) (api.Result, error) {
	result, err := Get[api.Result](ctx, c, fmt.Sprint("/inquiries/", id), nil)
	if err != nil {
		return result, err
	}
	if result.Bisection == nil && result.Comparison == nil {
		return result, c.stranger()
	}
	c.kinds.Store(id, result.Inquiry().Kind)
	return result, nil
}

// pathOf returns a path below the bisection or the comparison with an id.
func (c *Client) pathOf(ctx context.Context, id int64, below string) (string, error) {
	if _, known := c.kinds.Load(id); !known {
		if _, err := c.Result(ctx, id); err != nil {
			return "", err
		}
	}
	kind, _ := c.kinds.Load(id)
	return fmt.Sprintf("/%ss/%d/%s", kind, id, below), nil
}

// Results lists bisections and comparisons, the newest first.
func (c *Client) Results(ctx context.Context, filter api.InquiryFilter) (api.Page[api.Result], error) {
	states := make([]string, len(filter.States))
	for i, state := range filter.States {
		states[i] = string(state)
	}
	query := pageQuery(filter.Paging)
	query.Set("kind", string(filter.Kind))
	query.Set("job", filter.Job)
	query.Set("state", strings.Join(states, ","))
	return Get[api.Page[api.Result]](ctx, c, "/inquiries", query)
}

// Runs lists the runs that an inquiry made or reused, the oldest first.
func (c *Client) Runs(ctx context.Context, id int64, paging api.Paging) (page api.Page[api.Run], err error) {
	path, err := c.pathOf(ctx, id, "runs")
	if err != nil {
		return page, err
	}
	return Get[api.Page[api.Run]](ctx, c, path, pageQuery(paging))
}

// Acts returns what people did to an inquiry, the oldest first.
func (c *Client) Acts(ctx context.Context, id int64) ([]api.Act, error) {
	path, err := c.pathOf(ctx, id, "acts")
	if err != nil {
		return nil, err
	}
	page, err := Get[api.Page[api.Act]](ctx, c, path, nil)
	return page.Items, err
}

// Report returns an inquiry's report in Markdown.
func (c *Client) Report(ctx context.Context, id int64) (string, error) {
	path, err := c.pathOf(ctx, id, "report")
	if err != nil {
		return "", err
	}
	text, err := c.Read(ctx, Request{Method: http.MethodGet, Path: path})
	return string(text), err
}

// Patch returns the patch that makes a comparison's B from its A, or the parts of a bisection's culprits.
func (c *Client) Patch(ctx context.Context, id int64) (api.Patch, error) {
	result, err := c.Result(ctx, id)
	if err != nil {
		return api.Patch{}, err
	}
	patch := api.Patch{Name: api.PartsPatch(id)}
	if result.Comparison != nil {
		patch.Name = result.Comparison.B.PatchName
	}
	patch.Content, err = c.Read(ctx, Request{Method: http.MethodGet, Path: fmt.Sprintf("/%ss/%d/patch", result.Inquiry().Kind, id)})
	return patch, err
}

// Run returns a run with its attempts.
func (c *Client) Run(ctx context.Context, id int64) (api.RunDetail, error) {
	return Get[api.RunDetail](ctx, c, fmt.Sprint("/runs/", id), nil)
}

// RunPatch returns the patch that makes a run's tree from its commit.
func (c *Client) RunPatch(ctx context.Context, run int64) ([]byte, error) {
	return c.Read(ctx, Request{Method: http.MethodGet, Path: fmt.Sprintf("/runs/%d/patch", run)})
}

// Log returns the log of a run's attempt from a chunk on. Attempt 0 is the latest.
func (c *Client) Log(ctx context.Context, run int64, attempt, from int) (api.Log, error) {
	return Get[api.Log](ctx, c, fmt.Sprintf("/runs/%d/log", run), url.Values{"attempt": {fmt.Sprint(attempt)}, "from": {fmt.Sprint(from)}})
}

// Artifact returns the content of a file that an attempt kept.
func (c *Client) Artifact(ctx context.Context, run int64, attempt int, path string) ([]byte, error) {
	return c.Read(ctx, Request{Method: http.MethodGet, Path: fmt.Sprintf("/runs/%d/attempts/%d/artifact", run, attempt), Query: url.Values{"path": {path}}})
}

// Changes is signalled when an inquiry may have changed, until ctx ends. It connects again by itself.
func (c *Client) Changes(ctx context.Context, id int64) <-chan struct{} {
	changes := make(chan struct{}, 1)
	go func() {
		for more := true; more; more = pause.For(ctx, retryEvery) {
			c.watch(ctx, id, changes)
		}
	}()
	return changes
}

// watch drops its errors, since the reads that a signal leads to meet the same.
func (c *Client) watch(ctx context.Context, id int64, changes chan<- struct{}) {
	stream, err := c.Open(ctx, Request{Method: http.MethodGet, Path: "/events", Query: url.Values{"id": {fmt.Sprint(id)}}})
	if err != nil {
		return
	}
	defer stream.Close()
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		if lines.Text() == "event: change" {
			select {
			case changes <- struct{}{}:
			default:
			}
		}
	}
}
