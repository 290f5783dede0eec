package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/plain"
)

const (
	answerTime = 15 * time.Second
	// perPage is the most that either forge gives, and mostPages is beyond the 5,000 comments that GitLab allows a thread.
	perPage   = 100
	mostPages = 100
	// mostBytes holds a page of the longest comments.
	mostBytes = 128 << 20
	// limitedPause is what GitHub asks for where a limit names no time; both forges' windows end within longestLimit.
	limitedPause = time.Minute
	longestLimit = time.Hour
)

// Refusal is a forge's answer that is no success.
type Refusal struct {
	Status int
	// Wait is set where a rate limit was reached.
	Wait time.Duration
	text string
}

func (r *Refusal) Error() string { return r.text }

// Lasting says that the same request will fail until a person mends something.
func (r *Refusal) Lasting() bool {
	return r.Wait == 0 && r.Status < http.StatusInternalServerError && r.Status != http.StatusConflict && r.Status != http.StatusRequestTimeout
}

// Missing says that an error is a forge's word that something is not there.
func Missing(err error) bool {
	refused, ok := errors.AsType[*Refusal](err)
	return ok && refused.Status == http.StatusNotFound
}

// client sends its token below one address and nowhere else: it follows no redirect, and no link in an answer.
type client struct {
	name, api, token string
	header           http.Header
	// rights says what a token needs, and limitHeader begins the names of the rate limit's headers.
	rights, limitHeader string
}

var sender = &http.Client{Timeout: answerTime, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// do makes a request with a JSON body, if one is given, and says whether the answer has a next page.
func (c client) do(ctx context.Context, method, path string, body, into any) (more bool, err error) {
	var sent []byte
	if body != nil {
		sent, _ = json.Marshal(body) // It holds only strings.
	}
	request, err := http.NewRequestWithContext(ctx, method, c.api+path, bytes.NewReader(sent))
	if err != nil {
		return false, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}, "User-Agent": {"bisectd"}}
	for name, values := range c.header {
		request.Header[name] = values
	}
	response, err := sender.Do(request)
	if err != nil {
		return false, fmt.Errorf("cannot reach %s: %w", c.name, err)
	}
	defer response.Body.Close()
	answer := json.NewDecoder(io.LimitReader(response.Body, mostBytes))
	if response.StatusCode >= http.StatusMultipleChoices {
		return false, c.refusal(response, answer)
	}
	if into != nil && answer.Decode(into) != nil {
		return false, fmt.Errorf("%s did not answer as %s does; check forge and forge_url", request.URL.Redacted(), c.name)
	}
	return strings.Contains(strings.Join(response.Header.Values("Link"), ","), `rel="next"`), nil
}

func (c client) refusal(response *http.Response, answer *json.Decoder) *Refusal {
	var said struct{ Message, Error, Errors json.RawMessage }
	_ = answer.Decode(&said) // A proxy may answer with a page.
	words := strings.Trim(string(said.Message)+string(said.Error), `"`) + " " + string(said.Errors)
	words = cmp.Or(clip(plain.Line(c.withoutToken(words)), 300), http.StatusText(response.StatusCode))

	status := response.StatusCode
	r, remedy := &Refusal{Status: status, Wait: c.limitedFor(response, words)}, ""
	switch {
	case r.Wait > 0:
		remedy = "; it asks to wait " + r.Wait.Round(time.Second).String()
	case status < http.StatusBadRequest:
		remedy = "; if the repository has moved, give its new page as forge_url"
	case status == http.StatusUnauthorized:
		remedy = "; the token is wrong or has expired"
	case status == http.StatusForbidden, status == http.StatusNotFound:
		remedy = "; the token needs " + c.rights
	}
	r.text = fmt.Sprintf("%s answered %s %s with %d (%s)%s", c.name, response.Request.Method, response.Request.URL.EscapedPath(), status, words, remedy)
	return r
}

// limitedFor returns how long a forge asks to be left alone, or 0.
func (c client) limitedFor(response *http.Response, words string) time.Duration {
	if wait := pause.Asked(response.Header, time.Now()); wait > 0 {
		return wait
	}
	if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		return 0
	}
	reset, err := strconv.ParseInt(response.Header.Get(c.limitHeader+"Reset"), 10, 64)
	if err == nil && response.Header.Get(c.limitHeader+"Remaining") == "0" {
		return min(max(time.Until(time.Unix(reset, 0)), time.Second), longestLimit)
	}
	if response.StatusCode == http.StatusTooManyRequests || strings.Contains(words, "rate limit") {
		return limitedPause
	}
	return 0
}

func (c client) withoutToken(text string) string {
	return strings.ReplaceAll(text, c.token, job.Masked)
}

func get[T any](ctx context.Context, c client, path string) (answer T, err error) {
	_, err = c.do(ctx, "GET", path, nil, &answer)
	return answer, err
}

// list returns every page of a list. Its query is empty, or ends with "&".
func list[T any](ctx context.Context, c client, path, query string) (all []T, err error) {
	for page := 1; page <= mostPages; page++ {
		var items []T
		more, err := c.do(ctx, "GET", fmt.Sprintf("%s?%sper_page=%d&page=%d", path, query, perPage, page), nil, &items)
		if all = append(all, items...); err != nil || !more {
			return all, err
		}
	}
	return nil, fmt.Errorf("%s lists more than %d items at %s", c.name, perPage*mostPages, path)
}
