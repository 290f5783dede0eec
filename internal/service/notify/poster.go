package notify

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/pause"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/service/forge"
	"bisectd/internal/store"
)

const (
	// postTime bounds a try with all its requests, and postTerm is how long until another process repeats one that was never settled.
	postTime = time.Minute
	postTerm = postTime + 2*answerTime
	// mendingPause is the least wait for what only a person can mend, such as a token.
	mendingPause = time.Minute
	// commandPatience is how long a command waits for a forge: enough for a short rate limit, or a dead process's term.
	commandPatience = postTerm + 10*time.Second
	commandTries    = 4
)

// Wording is an inquiry as it stands, with the comments that tell of it, in Markdown.
type Wording interface {
	Answer() api.Result
	// Comment tells of some of a bisection's culprits, or of a comparison. It mentions the author, if one is given.
	Comment(culprits []api.Culprit, author string) string
	// Withdrawal says that what a comment told no longer holds.
	Withdrawal() string
}

// Poster makes a forge show what each inquiry says now. Any number may share a database.
type Poster struct {
	Store *store.Store
	// Read returns an inquiry's wording, and the page that shows more of it, if others can reach one.
	Read func(ctx context.Context, id int64) (wording Wording, page string, err error)
	// Getenv gives the tokens that jobs name.
	Getenv func(string) string
	Log    *slog.Logger
}

// Run posts for the served inquiries until ctx ends.
func (p Poster) Run(ctx context.Context) {
	changed, unwatch := p.Store.Watch(store.Posts)
	defer unwatch()
	for ctx.Err() == nil {
		wait := sweepEvery
		err := p.Store.Patiently(ctx, func() (err error) {
			if err = p.postNext(ctx, store.AllServed); err == nil {
				wait, err = p.Store.NextPost(ctx, store.AllServed, sweepEvery)
			}
			return err
		})
		if err != nil && ctx.Err() == nil {
			p.Log.Error("cannot read the posts", "cause", err)
			wait = sweepEvery
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(max(wait, leastWait)):
		}
	}
}

// Flush posts for an inquiry that a command runs, and for the others of its repository whose answers
// have changed. It waits out a short fault; what became of each post is stored with it.
func (p Poster) Flush(ctx context.Context, id int64) error {
	if err := p.Store.RetryPost(ctx, id); err != nil {
		return err
	}
	scope, deadline := store.Scope(id), time.Now().Add(commandPatience)
	for {
		if err := p.postNext(ctx, scope); err != nil {
			return err
		}
		wait, err := p.Store.NextPost(ctx, scope, time.Hour)
		if err != nil {
			return err
		}
		own, err := p.Store.PostsOf(ctx, id)
		waiting := len(own) > 0 && own[0].State == record.Pending && own[0].Tries < commandTries
		if err != nil || wait > 0 && !waiting || time.Now().Add(wait).After(deadline) || !pause.For(ctx, min(wait, firstPause)) {
			return err
		}
	}
}

// postNext makes one try at the next post that is due, if there is one.
func (p Poster) postNext(ctx context.Context, scope store.Scope) error {
	claimed, err := p.Store.ClaimPost(ctx, scope, postTerm)
	if err != nil || len(claimed) == 0 {
		return err
	}
	post, wait := claimed[0], time.Duration(0)
	post.State, post.Remark = record.Delivered, ""
	if err := p.try(ctx, &post); err != nil {
		var lasting bool
		wait, lasting = pauseAfterFault(err, post.Tries)
		post.State, post.Remark = record.Pending, err.Error()
		if time.Since(post.ChangedAt)+wait > giveUpAfter && post.Tries > 1 || lasting && scope == store.Scope(post.Inquiry) {
			post.State = record.Abandoned
		}
		p.Log.Warn("cannot post an answer", "inquiry", post.Inquiry, "tries", post.Tries, "state", post.State, "cause", err)
	}
	settling, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerTime)
	defer cancel()
	return p.Store.Patiently(ctx, func() error { return p.Store.SettlePost(settling, post, wait) })
}

// pauseAfterFault also says whether only a person can mend the fault.
func pauseAfterFault(err error, tries int) (wait time.Duration, lasting bool) {
	wait = pauseAfter(tries)
	_, lasting = errors.AsType[*refusal.Error](err)
	if refused, ok := errors.AsType[*forge.Refusal](err); ok {
		wait, lasting = max(wait, refused.Wait), refused.Lasting()
	}
	if lasting {
		wait = max(wait, mendingPause)
	}
	return wait, lasting
}
