package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"bisectd/internal/pause"
	"bisectd/internal/plain"
	"bisectd/internal/runner/attempt"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 10 * time.Second
	// announceTimeout is how long a phase waits for bisectd to hear of it.
	announceTimeout = 2 * time.Second
)

// link is an attempt's Reporter across the network. It waits out whatever is
// not bisectd's own refusal, since a proxy may answer anything for a server that is away.
type link struct {
	url, token string
	patience   time.Duration
	// echo receives the log, and notes the lines of `bisectd exec` itself.
	echo, notes io.Writer

	// turn is held while a phase is reported, which keeps phases in order.
	turn    chan struct{}
	entered int

	echoing sync.Mutex
	echoed  int
}

var _ attempt.Reporter = (*link)(nil)

// final is an error that repeating will not cure.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// once makes one request, and hands a good answer to read.
func (l *link) once(ctx context.Context, method, path string, body []byte, read reader) error {
	if method == http.MethodPost {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, transferTime(int64(len(body))))
		defer cancel()
	}
	return l.exchange(ctx, method, path, body, read)
}

// exchange is once with no limit on its time.
func (l *link) exchange(ctx context.Context, method, path string, body []byte, read reader) error {
	request, err := http.NewRequestWithContext(ctx, method, l.url+Prefix+path, bytes.NewReader(body))
	if err != nil {
		return final{err}
	}
	request.Header.Set("Authorization", "Bearer "+l.token)
	response, err := unredirected.Do(request)
	if err != nil {
		return errors.Unwrap(err) // The rest repeats the URL.
	}
	defer response.Body.Close()
	var refusal problem
	switch status := response.StatusCode; {
	case status == http.StatusOK && read != nil:
		return read(response.Header, response.Body)
	case status == http.StatusOK && response.ContentLength <= 0:
		return nil
	case status == http.StatusRequestEntityTooLarge:
		return final{fmt.Errorf("a proxy before bisectd refused a body of %d bytes; raise its limit", len(body))}
	case response.Header.Get("Content-Type") != problemType || json.NewDecoder(response.Body).Decode(&refusal) != nil:
		return fmt.Errorf("something other than bisectd answered %s", response.Status)
	case status == http.StatusUnauthorized:
		return final{ErrRefused}
	case status == http.StatusServiceUnavailable:
		return errors.New(refusal.Detail)
	}
	return final{errors.New(refusal.Detail)}
}

// unredirected keeps the secret and the token from going anywhere but to the given URL.
var unredirected = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// persist repeats a request until it is answered or patience runs out.
func (l *link) persist(ctx context.Context, patience time.Duration, request func() error) error {
	began, told := time.Now(), false
	for wait := firstPause; ; wait = min(2*wait, longestPause) {
		err := request()
		if _, refused := errors.AsType[final](err); err == nil || refused {
			return err
		}
		if ctx.Err() == nil && time.Since(began) >= patience {
			return fmt.Errorf("cannot reach bisectd at %s (%w); check its --public-url", l.url, err)
		}
		if wait == longestPause && !told {
			told = true
			l.note("waiting for bisectd at %s, for up to %s: %v", l.url, patience, err)
		}
		if !pause.For(ctx, wait/2+rand.N(wait/2)) { // Many may wait for one server.
			return context.Cause(ctx)
		}
	}
}

func (l *link) note(format string, args ...any) {
	fmt.Fprintln(l.notes, "bisectd:", plain.Line(fmt.Sprintf(format, args...)))
}

// reader takes in a good answer.
type reader func(http.Header, io.Reader) error

func decodeInto(document any) reader {
	return func(_ http.Header, body io.Reader) error { return json.NewDecoder(body).Decode(document) }
}

func (l *link) post(ctx context.Context, path string, body []byte) error {
	return l.persist(ctx, l.patience, func() error { return l.once(ctx, http.MethodPost, path, body, nil) })
}

func (l *link) send(ctx context.Context, path string, facts report) error {
	body, err := json.Marshal(facts)
	if err != nil {
		return err
	}
	return l.post(ctx, path, body)
}

func (l *link) Enter(ctx context.Context, phase attempt.Phase) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	position := slices.Index(phases, phase) + 1
	if position <= l.entered {
		return nil
	}
	err := l.send(ctx, "phase", report{Phase: phase})
	if err == nil {
		l.entered = position
	}
	return err
}

// announce reports a phase before it runs. If the phase takes the whole pod
// down for lack of memory, bisectd then knows which one it was.
func (l *link) announce(ctx context.Context, phase attempt.Phase) {
	ctx, cancel := context.WithTimeout(ctx, announceTimeout)
	defer cancel()
	_ = l.Enter(ctx, phase) // The attempt's own reports make up for it.
}

func (l *link) Log(ctx context.Context, chunks []attempt.Chunk) error {
	l.show(chunks)
	return l.send(ctx, "log", report{Chunks: chunks})
}

// show copies the log to where kubectl or the CI system displays it.
func (l *link) show(chunks []attempt.Chunk) {
	l.echoing.Lock()
	defer l.echoing.Unlock()
	for _, chunk := range chunks {
		if chunk.Seq >= l.echoed {
			l.echoed = chunk.Seq + 1
			_, _ = l.echo.Write(chunk.Text) // bisectd has the copy that matters.
		}
	}
}

func (l *link) Artifact(ctx context.Context, path string, content []byte) error {
	err := l.post(ctx, "artifact?path="+url.QueryEscape(path), content)
	if _, refused := errors.AsType[final](err); refused && !errors.Is(err, ErrRefused) {
		l.note("artifact %s was not kept: %v", path, err) // It is not worth the result.
		return nil
	}
	return err
}

func (l *link) Measured(ctx context.Context, result attempt.Result) error {
	return l.send(ctx, "measured", report{Result: result})
}

func (l *link) Finish(ctx context.Context, result attempt.Result, tail []attempt.Chunk) error {
	l.show(tail)
	body, err := json.Marshal(report{Result: result, Chunks: tail})
	if err != nil {
		return err
	}
	repeated := false
	return l.persist(ctx, l.patience, func() error {
		err := l.once(ctx, http.MethodPost, "finish", body, nil)
		if repeated && errors.Is(err, ErrRefused) {
			l.note("the attempt has ended meanwhile, most likely with this result")
			return nil
		}
		repeated = true
		return err
	})
}
