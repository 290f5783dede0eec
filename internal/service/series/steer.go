package series

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/service/inquiries"
)

// Trigger measures the head of a job's branch now. A job does not overlap
// itself, so while a tick is under way it returns that one.
func (m Monitor) Trigger(ctx context.Context, job string, caller inquiries.Caller) (record.Task, error) {
	found, err := m.runnable(ctx, job)
	if err != nil {
		return record.Task{}, err
	}
	return m.Inquiries.Store.Trigger(ctx, found, caller.Name)
}

func (m Monitor) runnable(ctx context.Context, job string) (record.Job, error) {
	found, err := m.Inquiries.Store.Job(ctx, job)
	if err == nil && found.Spec.ReceiveOnly {
		err = refusal.Conflict("job %s only receives results, so it cannot run; give it a command, and leave receive_only out", job)
	}
	return found, err
}

// Accept closes a regression as a price worth paying, and ends what runs for it.
func (m Monitor) Accept(ctx context.Context, id int64, reason string, caller inquiries.Caller) error {
	return m.triage(ctx, id, regression.Accept, cmp.Or(strings.TrimSpace(reason), "It is intended."), caller)
}

// Dismiss closes a regression as none, and ends what runs for it.
func (m Monitor) Dismiss(ctx context.Context, id int64, reason string, caller inquiries.Caller) error {
	return m.triage(ctx, id, regression.Dismiss, cmp.Or(strings.TrimSpace(reason), "It is no regression."), caller)
}

// Reopen takes back an Accept or a Dismiss. What that ended is run again, as far as the job allows.
func (m Monitor) Reopen(ctx context.Context, id int64, reason string, caller inquiries.Caller) error {
	return m.triage(ctx, id, regression.Reopen, strings.TrimSpace(reason), caller)
}

func (m Monitor) triage(ctx context.Context, id int64, verb regression.Verb, reason string, caller inquiries.Caller) error {
	const longest = 8000
	if len(reason) > longest {
		return refusal.TooLarge("reason", "the reason is longer than %d bytes; shorten it, or link to the rest", longest)
	}
	found, err := m.Inquiries.Store.Regression(ctx, id)
	if err != nil {
		return err
	}
	if verb == regression.Reopen && found.Rewritten {
		return refusal.Conflict("regression %d cannot be reopened, since its commits are no longer on the branch", id)
	}
	job, err := m.Inquiries.Store.Job(ctx, found.Job)
	if err != nil {
		return err
	}
	return m.Inquiries.Store.Triage(ctx, job, record.RegressionAct{Regression: id, Verb: verb, Reason: reason, Actor: cmp.Or(caller.Name, "someone")})
}

// Bisect starts the bisection of an open regression, outside the job's budget for
// automatic work. It does nothing if one is under way or has found a culprit.
func (m Monitor) Bisect(ctx context.Context, id int64, caller inquiries.Caller) error {
	r, err := m.Inquiries.Store.Regression(ctx, id)
	if err != nil {
		return err
	}
	job, err := m.runnable(ctx, r.Job)
	switch {
	case err != nil:
		return err
	case !r.Status.Open():
		return refusal.Conflict("regression %d is %s; reopen it if a person closed it, or bisect its range with `bisectd run --job %s`", id, r.Status, r.Job)
	case slices.ContainsFunc(r.Tasks, func(t record.Task) bool { return t.State == record.State(bisect.Found) }):
		return nil
	}
	task, err := m.bisectionOf(ctx, r)
	if err != nil {
		return err
	}
	task.Regression, task.MaxRuns, task.CreatedBy = id, 0, caller.Name
	return m.Inquiries.Store.AddTask(ctx, job, task)
}

func (m Monitor) bisectionOf(ctx context.Context, r record.Regression) (task record.Task, err error) {
	watch, err := m.Inquiries.Store.WatchOf(ctx, r.Job)
	if err != nil {
		return task, err
	}
	recent, err := m.readRecent(ctx, watch)
	if err != nil {
		return task, err
	}
	known, err := m.Inquiries.Store.KnownRegressions(ctx, watch.ID, recent.from)
	if err != nil {
		return task, err
	}
	regressions, err := m.asReviewed(ctx, known, recent.all)
	if err != nil {
		return task, err
	}
	bystanders := regression.Bystanders(watch.Spec.MinEffect, recent.watched, regressions, r.ID)
	return taskFor(watch.Spec, r, recent.all, regression.Order{Purpose: regression.Bisection, MaxRuns: watch.Spec.MaxRuns, Bystanders: bystanders}), nil
}
