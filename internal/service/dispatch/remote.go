package dispatch

import (
	"context"
	"crypto/rand"
	"os"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/runner"
	"bisectd/internal/store"
)

const (
	// tidyGrace is how long a process that is stopping still spends on attempts that are over.
	tidyGrace = 15 * time.Second
	// looksPerDeadline sets how late a deadline may be noticed.
	looksPerDeadline = 8
	slowestLook      = 30 * time.Second
	firstBackoff     = 500 * time.Millisecond
	longestBackoff   = time.Minute
)

// remoteAttempt follows an attempt that runs elsewhere, and may outlive this process.
type remoteAttempt struct {
	*supervision
	launched  bool
	nextStart time.Time
	backoff   time.Duration
	// explained is the reason for waiting that was stored last.
	explained string
	watchdog  watchdog
}

// superviseRemote returns nil without ending the attempt if ctx ends while that is still wanted.
func (s *supervision) superviseRemote(ctx context.Context, how arrival) error {
	lasting, done := lingeringFor(ctx, tidyGrace)
	defer done()
	o := &remoteAttempt{supervision: s, backoff: firstBackoff, watchdog: newWatchdog(s.assignment.Spec.Place)}
	if err := s.Store.Patiently(lasting, func() error { return o.issueTicket(lasting) }); err != nil {
		return err
	}
	why := interrupted("its lease lapsed")
	if how != evicted {
		var over bool
		var err error
		if why, over, err = o.follow(ctx, lasting); err != nil || !over {
			return err
		}
	}
	// One that is lost is retried at once. One that is interrupted may first run its teardown and send its log.
	if !why.interrupted {
		if err := s.end(lasting, why); err != nil {
			return err
		}
	}
	if hold, err := s.hold(lasting); err != nil || hold.Lost {
		return err
	}
	stuck := o.remove(lasting)
	if err := s.end(lasting, why); err != nil || stuck != nil && lasting.Err() != nil {
		return err // Whoever adopts it removes the rest.
	}
	return s.release(lasting, stuck)
}

func (o *remoteAttempt) issueTicket(ctx context.Context) error {
	ticket, err := o.Store.IssueTicket(ctx, o.assignment.Attempt, rand.Text())
	o.launch.URL, o.launch.Ticket, o.launched = o.URL, ticket.Text, ticket.Launched
	return err
}

// follow starts the attempt, and watches it until it is over or ctx ends.
func (o *remoteAttempt) follow(ctx, lasting context.Context) (why cause, over bool, err error) {
	changed, unwatch := o.Store.Watch(store.RunTopic(o.assignment.Run))
	defer unwatch()
	stopping := ctx.Done()
	for {
		hold, err := o.hold(lasting)
		switch {
		case err != nil || hold.Lost:
			return why, false, err
		case hold.Finished, hold.Dropped && !o.awaitsLeave(hold):
			return interrupted("the run is no longer wanted"), true, nil
		case ctx.Err() != nil && !hold.Dropped:
			return why, false, nil
		}
		status := o.observe(ctx, hold)
		if why, over := o.watchdog.judge(hold, status, time.Now()); over && ctx.Err() == nil || over && hold.Dropped {
			why.interrupted = hold.Dropped
			return why, true, nil
		}
		o.explain(lasting, hold, status)
		wait := o.watchdog.every
		if !o.launched {
			wait = min(wait, time.Until(o.nextStart))
		}
		select {
		case <-lasting.Done():
			return interrupted("the run is no longer wanted"), hold.Dropped, nil
		case <-stopping:
			stopping = nil
		case <-changed:
		case <-o.woken:
		case <-time.After(wait):
		}
	}
}

// awaitsLeave says that a CI job is at work, which only its next heartbeat can stop.
func (o *remoteAttempt) awaitsLeave(hold store.Hold) bool {
	return o.assignment.Spec.Runner == job.ByWebhook && !hold.Heard.IsZero() && hold.LeaveReason == ""
}

// observe starts the attempt if that is due, and returns what its runner sees. An error there is a reason to wait.
func (o *remoteAttempt) observe(ctx context.Context, hold store.Hold) runner.Status {
	if o.launched = o.launched || !hold.Heard.IsZero(); !o.launched {
		if time.Now().Before(o.nextStart) {
			return runner.Status{Stage: runner.Waiting, Reason: o.explained}
		}
		if err := o.start(ctx); err != nil {
			o.nextStart, o.backoff = time.Now().Add(o.backoff), min(2*o.backoff, longestBackoff)
			return runner.Status{Stage: runner.Waiting, Reason: err.Error()}
		}
	}
	status, err := o.runner.Poll(ctx, o.launch)
	if err != nil {
		return runner.Status{Stage: runner.Waiting, Reason: err.Error()}
	}
	return status
}

func (o *remoteAttempt) start(ctx context.Context) error {
	if spec := o.assignment.Spec; spec.Runner == job.ByWebhook {
		// It is stored with the ticket, so that a server which lacks it can answer too.
		hash := hashSecret(o.launch.Ticket, os.Getenv(spec.SecretVariable()))
		if err := o.Store.DemandSecret(ctx, o.assignment.Attempt, hash); err != nil {
			return err
		}
	}
	if err := o.runner.Start(ctx, o.launch); err != nil {
		return err
	}
	o.launched = true
	ctx, done := lingering(ctx)
	defer done()
	_ = o.Store.MarkLaunched(ctx, o.assignment.Attempt) // At worst, whoever adopts it starts it again.
	return nil
}

func (o *remoteAttempt) explain(ctx context.Context, hold store.Hold, status runner.Status) {
	reason := status.Reason
	switch {
	case !hold.Heard.IsZero():
		reason = ""
	case status.Stage == runner.Unseen && o.watchdog.waited >= slowestLook:
		reason = "the CI system took the request, but no job has come with the ticket and the secret; see its queue or its log"
	}
	if reason != o.explained && o.Store.ExplainWait(ctx, o.assignment, reason) == nil {
		o.explained = reason
	}
}

// remove tries for a while, and returns why something may be left. The ticket
// dies with the attempt, so what is left cannot begin to run.
func (o *remoteAttempt) remove(ctx context.Context) error {
	began := time.Now()
	for backoff := firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		err := o.runner.Remove(ctx, o.launch)
		if err == nil || !o.launched {
			return nil
		}
		if time.Since(began) > 10*o.watchdog.silence || !pause.For(ctx, backoff) {
			o.Log.Warn("cannot remove an attempt", "name", o.launch.Name, "cause", err)
			return err
		}
	}
}
