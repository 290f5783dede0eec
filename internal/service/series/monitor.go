// Package series keeps each job's results as series along its branch, and acts on
// them unattended: it ticks the job's schedule, opens regressions, and starts their
// rechecks and bisections. What to make of a series is decided in package regression.
//
// It keeps no state of its own. Every step is safe to repeat and is fenced in the
// store, so any number of servers may watch the same jobs, and crash at any point.
package series

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/job/schedule"
	"bisectd/internal/pause"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/store"
)

const (
	// sweepEvery is how often a monitor looks for work that no signal announced.
	sweepEvery = time.Minute
	// mostAtOnce is how many jobs are tended at once; most of that time goes to git.
	mostAtOnce = 8
	// faultPause keeps a job that cannot be tended from taking a core.
	faultPause = 10 * time.Second
)

// actor is who unattended work is put down to.
const actor = inquiries.Unattended

// Monitor takes in results and watches jobs.
type Monitor struct {
	Inquiries *inquiries.Coordinator
	Describer Describer
}

// Describer gives the wire form of what goes into receipts and notifications.
type Describer interface {
	DescribeResults(ctx context.Context, watch record.Watch, results ...record.Result) ([]api.RunResult, error)
	DescribeRegression(ctx context.Context, r record.Regression) (api.Regression, error)
}

// Run tends each job whenever it has something to do, until ctx ends.
func (m Monitor) Run(ctx context.Context) {
	db := m.Inquiries.Store
	var tenders sync.WaitGroup
	defer tenders.Wait()
	changed, unwatch := db.Watch(store.Watches, store.Jobs, store.Inquiries)
	defer unwatch()
	busy, done := map[string]bool{}, make(chan string, mostAtOnce)

	for ctx.Err() == nil {
		var jobs []string
		var wait time.Duration
		err := db.Patiently(ctx, func() (err error) {
			jobs, wait, err = db.DueWatches(ctx, sweepEvery)
			return err
		})
		if err != nil && ctx.Err() == nil {
			m.Inquiries.Log.Error("cannot list the jobs to tend", "cause", err)
			wait = faultPause
		}
		for _, job := range jobs {
			if !busy[job] && len(busy) < mostAtOnce {
				busy[job] = true
				tenders.Go(func() {
					m.tendPatiently(ctx, job)
					done <- job
				})
			}
		}
		select {
		case <-ctx.Done():
		case job := <-done:
			delete(busy, job)
		case <-changed:
		case <-time.After(wait):
		}
	}
}

func (m Monitor) tendPatiently(ctx context.Context, job string) {
	err := m.Inquiries.Store.Patiently(ctx, func() error { return m.Tend(ctx, job) })
	refused, isRefusal := errors.AsType[*refusal.Error](err)
	deleted := isRefusal && refused.Kind == refusal.KindNotFound
	if err == nil || errors.Is(err, store.ErrStale) || deleted || ctx.Err() != nil {
		return
	}
	m.Inquiries.Log.Error("cannot tend a job", "job", job, "cause", err)
	pause.For(ctx, faultPause)
}

// Tend does what is due for one job. It returns store.ErrStale if another server was quicker.
func (m Monitor) Tend(ctx context.Context, job string) (err error) {
	// One job must not take down a server, again at every start.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in bisectd itself; please report it: %v\n%s", cause, debug.Stack())
		}
	}()
	for _, step := range []func(context.Context, record.Watch) error{m.takeIn, m.tick, m.moveTasks, m.fetchIfDue, m.review, m.surveyIfDue} {
		watch, err := m.Inquiries.Store.WatchOf(ctx, job)
		if err != nil {
			return err
		}
		if err := step(ctx, watch); err != nil {
			return err
		}
	}
	return nil
}

func (m Monitor) takeIn(ctx context.Context, watch record.Watch) error {
	if !watch.Edited {
		return nil
	}
	var firstTick *time.Time
	if watch.Spec.Schedule != "" {
		line, err := schedule.Parse(watch.Spec.Schedule)
		if err != nil {
			return err
		}
		firstTick = new(line.Next(watch.UpdatedAt, watch.UpdatedAt))
	}
	return m.Inquiries.Store.TakeInJob(ctx, watch.Job, firstTick)
}

// tick adds one tick for all that are due.
func (m Monitor) tick(ctx context.Context, watch record.Watch) error {
	if watch.NextTick == nil || watch.NextTick.After(watch.Now) {
		return nil
	}
	line, err := schedule.Parse(watch.Schedule)
	if err != nil {
		return err
	}
	return m.Inquiries.Store.Tick(ctx, watch, line.Next(*watch.NextTick, watch.Now), actor)
}
