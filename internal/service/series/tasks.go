package series

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
	"bisectd/internal/measure/format"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/store"
)

// startPauses lie between the tries to start a task whose fault may pass.
var startPauses = []time.Duration{10 * time.Second, time.Minute, 10 * time.Minute, time.Hour}

// longest is the max_time of a task whose job sets none, so that none waits for its infrastructure forever.
var longest = map[regression.Purpose]time.Duration{
	regression.Tick:      7 * 24 * time.Hour,
	regression.Recheck:   7 * 24 * time.Hour,
	regression.Bisection: 30 * 24 * time.Hour,
}

// moveTasks starts the tasks that are due, ends those that nobody wants, and takes in those that have ended.
func (m Monitor) moveTasks(ctx context.Context, watch record.Watch) error {
	db := m.Inquiries.Store
	tasks, err := db.UnsettledTasks(ctx, watch.ID)
	for i := 0; i < len(tasks) && err == nil; i++ {
		switch task := tasks[i]; {
		case task.Inquiry == 0 && task.Unwanted:
			err = db.Settle(ctx, watch.Job, task, "the regression was closed before it started")
		case task.Inquiry == 0 && task.Due:
			err = m.start(ctx, watch, task)
		case task.State.Open() && task.Unwanted:
			err = m.Inquiries.Steer(ctx, task.Inquiry, record.Cancel, api.Steering{Reason: fmt.Sprintf("Regression %d was closed.", task.Regression)}, inquiries.Caller{Name: actor})
		case task.Inquiry == 0 || task.State.Open():
		case task.Purpose == regression.Tick:
			err = m.takeInTick(ctx, watch, task)
		default:
			err = db.Settle(ctx, watch.Job, task, "")
		}
	}
	return err
}

func (m Monitor) start(ctx context.Context, watch record.Watch, task record.Task) error {
	db := m.Inquiries.Store
	err := m.submit(ctx, watch, task)
	switch {
	case err == nil:
		return db.Started(ctx, watch.Job)
	case ctx.Err() != nil || store.Unavailable(err):
		return err
	case isRefusal(err) || task.Tries >= len(startPauses):
		m.Inquiries.Log.Warn("giving up a "+string(task.Purpose), "job", watch.Name, "cause", err)
		return db.Settle(ctx, watch.Job, task, err.Error())
	}
	return db.Postpone(ctx, watch.Job, task, err.Error(), startPauses[task.Tries])
}

func (m Monitor) submit(ctx context.Context, watch record.Watch, task record.Task) error {
	request := inquiries.Request{
		Job: watch.Name, Keys: task.Overrides, Good: task.Good, Bad: task.Bad,
		IdempotencyKey: task.Key, Caller: inquiries.Caller{Name: task.CreatedBy},
	}
	request.Keys.Set("max_time", cmp.Or(watch.Spec.MaxTime, job.Duration(longest[task.Purpose])))
	switch task.Purpose {
	case regression.Recheck:
		request.Kind = record.Comparison
		request.Keys.Set("post_token", "") // Its B is no proposal, and may be innocent.
	case regression.Bisection:
		request.Kind = record.Bisection
	case regression.Tick:
		mirror, err := m.Inquiries.Mirror(ctx, watch.Spec)
		if err != nil {
			return err
		}
		_, commit, err := head(ctx, mirror, watch.Spec)
		if err != nil {
			return err
		}
		request.Kind, request.Commits = record.Measurement, []string{commit}
	}
	_, err := m.Inquiries.Submit(ctx, request)
	return err
}

// takeInTick adds the run of a tick that has ended to the job's series.
func (m Monitor) takeInTick(ctx context.Context, watch record.Watch, tick record.Task) error {
	db := m.Inquiries.Store
	runs, err := db.Evidence(ctx, tick.Inquiry)
	if err != nil {
		return err
	}
	if len(runs) == 0 || runs[0].State != record.RunDone {
		return db.Settle(ctx, watch.Job, tick, "it ended before its run did")
	}
	attempts, err := db.Attempts(ctx, runs[0].ID)
	if err != nil {
		return err
	}
	delivery, problem := deliveryOfTick(watch.Spec, attempts)
	delivery.Commit, delivery.Run, delivery.Digest = runs[0].Candidate.Commit, fmt.Sprint("bisectd-", runs[0].ID), tick.Key
	delivery.Source, delivery.RunID, delivery.MeasuredAt = record.FromSchedule, runs[0].ID, *runs[0].FinishedAt
	if _, err := db.Deliver(ctx, watch.Job, delivery); isRefusal(err) {
		problem = err.Error()
	} else if err != nil {
		return err
	}
	return db.Settle(ctx, watch.Job, tick, problem)
}

// deliveryOfTick returns what the attempts of a tick give its series, and why the last gave nothing, if it did.
func deliveryOfTick(spec job.Spec, attempts []record.Attempt) (d store.Delivery, problem string) {
	lost := slices.ContainsFunc(attempts, func(a record.Attempt) bool {
		_, mayBeFailure := outcome.AsFailure(spec, a.Result)
		return mayBeFailure
	})
	spec.Test = "" // Each test has its own series; this is the outcome of the whole run.
	result := attempts[len(attempts)-1].Result
	judged := outcome.Of(spec, result)
	if command, _ := result.Ended(attempt.Command); command.TimedOut && judged.Kind != outcome.Timeout {
		result.Measurements = nil // It is not the failure that the job looks for, and its numbers are partial all the same.
	}
	d = deliveryOf(format.Report{Measurements: result.Measurements, Tests: result.Tests, Notes: result.Warnings}, judged.Kind)
	if judged.Kind == outcome.Infrastructure || judged.Kind == outcome.Skip {
		problem, d.Notes = judged.Detail, append(d.Notes, judged.Detail)
		if lost {
			d = store.Delivery{Notes: d.Notes} // The loss is all that counts of it.
		}
	}
	if lost {
		d.Series, d.Points = append(d.Series, record.LossSeries), append(d.Points, store.NewPoint{Series: len(d.Series), Value: 1})
	}
	d.Variant, d.Machine = spec.Variant, result.Machine
	return d, problem
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*refusal.Error](err)
	return refused
}
