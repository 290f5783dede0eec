package series

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/service/view"
)

// Trigger measures the head of a job's branch now. A job does not overlap
// itself, so while a tick is under way it returns that one.
func (w Watcher) Trigger(ctx context.Context, job string, caller inquiries.Caller) (api.Task, error) {
	found, err := w.runnable(ctx, job)
	if err != nil {
		return api.Task{}, err
	}
	tick, err := w.Engine.Store.Trigger(ctx, found, caller.Name)
	return view.TaskOf(tick), err
}

func (w Watcher) runnable(ctx context.Context, job string) (record.Job, error) {
	found, err := w.Engine.Store.Job(ctx, job)
	if err == nil && found.Spec.ReceiveOnly {
		err = refusal.Conflict("job %s only receives results, so it cannot run; give it a command, and leave receive_only out", job)
	}
	return found, err
}

// Accept closes a regression as a price worth paying, and ends what runs for it.
func (w Watcher) Accept(ctx context.Context, id int64, reason string, caller inquiries.Caller) error {
	return w.triage(ctx, id, regression.Accept, cmp.Or(strings.TrimSpace(reason), "It is intended."), caller)
}

// Dismiss closes a regression as none, and ends what runs for it.
func (w Watcher) Dismiss(ctx context.Context, id int64, reason string, caller inquiries.Caller) error {
	return w.triage(ctx, id, regression.Dismiss, cmp.Or(strings.TrimSpace(reason), "It is no regression."), caller)
}

// Reopen takes back an Accept or a Dismiss. What that ended is run again, as far as the job allows.
func (w Watcher) Reopen(ctx context.Context, id int64, reason string, caller inquiries.Caller) error {
	return w.triage(ctx, id, regression.Reopen, strings.TrimSpace(reason), caller)
}

func (w Watcher) triage(ctx context.Context, id int64, verb regression.Verb, reason string, caller inquiries.Caller) error {
	const longest = 8000
	if len(reason) > longest {
		return refusal.TooLarge("reason", "the reason is longer than %d bytes; shorten it, or link to the rest", longest)
	}
	found, err := w.Engine.Store.Regression(ctx, id)
	if err != nil {
		return err
	}
	if verb == regression.Reopen && found.Rewritten {
		return refusal.Conflict("regression %d cannot be reopened, since its commits are no longer on the branch", id)
	}
	job, err := w.Engine.Store.Job(ctx, found.Job)
	if err != nil {
		return err
	}
	return w.Engine.Store.Triage(ctx, job, record.RegressionAct{Regression: id, Verb: verb, Reason: reason, Actor: cmp.Or(caller.Name, "someone")})
}

// Bisect starts the bisection of an open regression, outside the job's budget for
// automatic work. It does nothing if one is under way or has found a culprit.
func (w Watcher) Bisect(ctx context.Context, id int64, caller inquiries.Caller) error {
	r, err := w.Engine.Store.Regression(ctx, id)
	if err != nil {
		return err
	}
	job, err := w.runnable(ctx, r.Job)
	switch {
	case err != nil:
		return err
	case !r.Status.Open():
		return refusal.Conflict("regression %d is %s; reopen it if a person closed it, or search its range with `bisectd run --job %s`", id, r.Status, r.Job)
	case slices.ContainsFunc(r.Tasks, func(t record.Task) bool { return t.State == record.State(bisect.Found) }):
		return nil
	}
	task := taskFor(job.Spec, r.Shifts[0].Series, r.Good, r.Bad, regression.Order{Purpose: regression.Bisection, MaxRuns: job.Spec.MaxRuns})
	task.Regression, task.MaxRuns, task.CreatedBy = id, 0, caller.Name
	return w.Engine.Store.AddTask(ctx, job, task)
}
