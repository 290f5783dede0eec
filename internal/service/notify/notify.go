// Package notify tells of what has happened, with retries: hooks at least once, by a signed
// webhook or a Slack message, and a forge by a comment and a status that are kept up to date.
package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"bisectd/internal/api"
	"bisectd/internal/pause"
	"bisectd/internal/record"
	"bisectd/internal/store"
)

const (
	// atOnce is how many receivers may be slow without holding up the rest.
	atOnce = 32
	// answerTime is how long a receiver may take, and term how long until another server repeats a try that was never settled.
	answerTime = 15 * time.Second
	term       = 2 * answerTime
	// The pause after a failed try doubles from firstPause to longestPause, until giveUpAfter.
	firstPause   = time.Second
	longestPause = time.Hour
	giveUpAfter  = 3 * 24 * time.Hour
	// sweepEvery bounds the wait for what a dead server had claimed.
	sweepEvery = time.Minute
	leastWait  = 50 * time.Millisecond
)

// rejection is a receiver's answer that is no success.
type rejection struct {
	status     int
	retryAfter time.Duration
}

func (r rejection) Error() string {
	return fmt.Sprintf("the receiver answered %d %s", r.status, http.StatusText(r.status))
}

// poster does not follow a redirect, which would drop the body.
var poster = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Sender delivers notifications. Any number may share a database.
type Sender struct {
	Store *store.Store
	// Result reads the inquiry that a notification tells of.
	Result    func(ctx context.Context, id int64) (api.Result, error)
	PublicURL string
	// Getenv gives the addresses and keys that hooks name.
	Getenv func(string) string
	Log    *slog.Logger
	// Tries counts tries by the state in which they leave their notification.
	Tries *prometheus.CounterVec
}

// Run delivers until ctx ends, and then waits for the tries under way.
func (s Sender) Run(ctx context.Context) {
	db := s.Store
	var tries sync.WaitGroup
	defer tries.Wait()
	added, unwatch := db.Watch(store.Outbox)
	defer unwatch()
	busy, done := 0, make(chan struct{}, atOnce)
	for ctx.Err() == nil {
		wait := sweepEvery
		err := db.Patiently(ctx, func() error {
			claimed, err := db.ClaimNotifications(ctx, atOnce-busy, term)
			for _, notification := range claimed {
				busy++
				tries.Go(func() {
					s.deliver(ctx, notification)
					done <- struct{}{}
				})
			}
			if err == nil && busy < atOnce {
				wait, err = db.NextNotification(ctx, sweepEvery)
			}
			return err
		})
		if err != nil && ctx.Err() == nil {
			s.Log.Error("cannot read the outbox", "cause", err)
			wait = sweepEvery
		}
		select {
		case <-ctx.Done():
		case <-added:
		case <-done:
			busy--
		case <-time.After(max(wait, leastWait)):
		}
	}
}

// deliver makes one try, and records it even if the server is stopping.
func (s Sender) deliver(ctx context.Context, n record.Notification) {
	n.State, n.Error = record.Delivered, ""
	wait := pauseAfter(n.Tries)
	if err := s.try(ctx, &n); err != nil {
		n.State, n.Error = record.Pending, err.Error()
		refused, _ := errors.AsType[rejection](err)
		wait = max(wait, refused.retryAfter)
		// Gone is a receiver's way to say that it wants no more tries.
		if refused.status == http.StatusGone || time.Since(n.CreatedAt)+wait > giveUpAfter && n.Tries > 1 {
			n.State = record.Abandoned
		}
		s.Log.Warn("cannot deliver a notification", "hook", n.Hook.Shown(), "event", n.News.Event, "tries", n.Tries, "state", n.State, "cause", err)
	}
	s.Tries.WithLabelValues(string(n.State)).Inc()
	settling, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTime)
	defer cancel()
	db := s.Store
	_ = db.Patiently(ctx, func() error { return db.SettleNotification(settling, n, wait) }) // Otherwise it is tried again after its term.
}

func pauseAfter(tries int) time.Duration { return min(firstPause<<min(tries-1, 20), longestPause) }

func (s Sender) try(ctx context.Context, n *record.Notification) error {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	address, err := n.Hook.Address(s.Getenv)
	if err != nil {
		return err
	}
	key, err := n.Hook.Key(s.Getenv)
	if err != nil {
		return err
	}
	if n.Body == nil {
		if n.Body, err = s.compose(ctx, *n, address); err != nil {
			return err
		}
	}
	request := &http.Request{Method: http.MethodPost, URL: address, Body: io.NopCloser(bytes.NewReader(n.Body)), ContentLength: int64(len(n.Body))}
	request.Header = headers(n.Name, time.Now(), n.Body, key)
	return post(request.WithContext(ctx))
}

// post returns an error without the address or the receiver's words, which may repeat it.
func post(request *http.Request) error {
	response, err := poster.Do(request)
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		return withAddress.Err
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return rejection{response.StatusCode, pause.Asked(response.Header, time.Now())}
	}
	return nil
}
