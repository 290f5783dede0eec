// Package client speaks to a bisectd server. What the server refuses comes
// back as a refusal, so a command ends as it would without a server.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"unicode"

	"bisectd/internal/api"
	"bisectd/internal/refusal"
)

// ErrAway marks an error that waiting may cure: the server or its database is not there for now.
var ErrAway = errors.New("the server is away")

var refusalKinds = map[int]refusal.Kind{
	http.StatusBadRequest:            refusal.KindInvalid,
	http.StatusUnprocessableEntity:   refusal.KindInvalid,
	http.StatusNotFound:              refusal.KindNotFound,
	http.StatusConflict:              refusal.KindConflict,
	http.StatusUnauthorized:          refusal.KindForbidden,
	http.StatusForbidden:             refusal.KindForbidden,
	http.StatusRequestEntityTooLarge: refusal.KindTooLarge,
}

// Client uses one server with one token.
type Client struct {
	server string
	token  string
	http   *http.Client
	// kinds remembers, by id, whether an inquiry is a bisection or a comparison.
	kinds sync.Map
}

var _ api.Service = (*Client)(nil)

// New returns a client for the server at a URL.
func New(server, token string) (*Client, error) {
	server = strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(server), "/"), "/api/v1")
	address, err := url.Parse(server)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil {
		return nil, refusal.Invalid("server", "the server's URL is not valid; write it as http://127.0.0.1:8420 or https://bisectd.example.com, with no password")
	}
	if token = strings.TrimSpace(token); strings.ContainsFunc(token, unicode.IsControl) {
		return nil, refusal.Invalid("token", "the token holds a line break or a control character; set BISECTD_TOKEN to the token alone")
	}
	// A redirect would turn a POST into a GET, and may lead to a sign-in page.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{server: server, token: token, http: &http.Client{CheckRedirect: stay}}, nil
}

// Request is a call of one route.
type Request struct {
	Method string
	// Path lies below /api/v1, with its names escaped.
	Path   string
	Query  url.Values
	Header http.Header
	// Body is sent as it is if it is an io.Reader, and otherwise as JSON.
	Body any
}

// Call makes a request and decodes its JSON answer.
func Call[T any](ctx context.Context, c *Client, request Request) (document T, err error) {
	_, err = c.exchange(ctx, request, &document)
	return document, err
}

func (c *Client) exchange(ctx context.Context, request Request, document any) (http.Header, error) {
	data, header, err := c.read(ctx, request)
	if err == nil && len(data) > 0 && json.Unmarshal(data, document) != nil {
		return header, c.stranger()
	}
	return header, err
}

func (c *Client) stranger() error {
	return fmt.Errorf("%s does not answer as bisectd does; check the server's URL", c.server)
}

// Passing says that an error may go away by waiting.
func (c *Client) Passing(err error) bool { return errors.Is(err, ErrAway) }

// Read makes a request and returns the body of its answer.
func (c *Client) Read(ctx context.Context, request Request) ([]byte, error) {
	data, _, err := c.read(ctx, request)
	return data, err
}

func (c *Client) read(ctx context.Context, request Request) ([]byte, http.Header, error) {
	response, err := c.send(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return data, response.Header, c.away(ctx, err)
}

// Open makes a request and returns the body of its answer, to be closed.
func (c *Client) Open(ctx context.Context, request Request) (io.ReadCloser, error) {
	response, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (c *Client) send(ctx context.Context, request Request) (*http.Response, error) {
	sent, err := c.prepare(ctx, request)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(sent)
	if err != nil {
		return nil, c.away(ctx, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	return nil, c.failure(response)
}

func (c *Client) prepare(ctx context.Context, request Request) (*http.Request, error) {
	body, raw := request.Body.(io.Reader)
	contentType := "application/octet-stream"
	if !raw && request.Body != nil {
		data, err := json.Marshal(request.Body)
		if err != nil {
			return nil, err
		}
		body, contentType = bytes.NewReader(data), "application/json"
	}
	sent, err := http.NewRequestWithContext(ctx, request.Method, c.server+"/api/v1"+request.Path, body)
	if err != nil {
		return nil, err
	}
	// An empty parameter is one that is not given.
	query := maps.Clone(request.Query)
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	sent.URL.RawQuery = query.Encode()
	if body != nil {
		sent.Header.Set("Content-Type", contentType)
	}
	if c.token != "" {
		sent.Header.Set("Authorization", "Bearer "+c.token)
	}
	maps.Copy(sent.Header, request.Header)
	return sent, nil
}

// away words the error of a connection.
func (c *Client) away(ctx context.Context, err error) error {
	if err == nil || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("%w: no answer from %s (%w); check that it runs, and its URL", ErrAway, c.server, err)
}

func (c *Client) failure(response *http.Response) error {
	var problem api.Problem
	status := response.StatusCode
	ours := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&problem) == nil && problem.Detail != ""
	if kind, refused := refusalKinds[status]; ours && refused {
		return &refusal.Error{Kind: kind, Field: problem.Field, Message: problem.Detail}
	}
	if !ours {
		problem = api.Problem{Status: status, Detail: fmt.Sprintf("%s answers %s, and not as bisectd does; check the server's URL", c.server, response.Status)}
		if target := response.Header.Get("Location"); target != "" {
			problem.Detail += ", which leads to " + target
		}
	}
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return fmt.Errorf("%w: %w", ErrAway, &problem)
	}
	return &problem
}

// Get reads a path below /api/v1.
func Get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return Call[T](ctx, c, Request{Method: http.MethodGet, Path: path, Query: query})
}

// pageQuery returns the parameters that ask for a part of a list.
func pageQuery(paging api.Paging) url.Values {
	query := url.Values{"cursor": {paging.Cursor}}
	if paging.Limit != 0 {
		query.Set("limit", fmt.Sprint(paging.Limit))
	}
	return query
}
