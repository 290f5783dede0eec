package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/job/schedule"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
)

// How many ticks are shown.
const (
	nextTicks = 5
	lastTicks = 10
)

// Watch returns what servers do for a job unattended.
func (v Reader) Watch(ctx context.Context, job string) (shown api.Watch, err error) {
	w, err := v.db.WatchOf(ctx, job)
	if err != nil {
		return shown, err
	}
	ticks, err := v.db.Ticks(ctx, w.ID, lastTicks)
	if err != nil {
		return shown, err
	}
	counts, err := v.db.CountSeries(ctx, w.ID)
	if err != nil {
		return shown, err
	}
	spent, err := v.db.SpentRuns(ctx, w.ID)
	if err != nil {
		return shown, err
	}
	healths, err := v.db.Healths(ctx, w.ID)
	if err != nil {
		return shown, err
	}
	names, err := v.branchNames(ctx, w, []string{w.Head})
	shown = api.Watch{
		Job: job, Branch: cmp.Or(w.Spec.Branch, w.Branch), Schedule: w.Spec.Schedule, NextTicks: upcoming(w), Ticks: convert(ticks, TaskOf),
		Problem: cmp.Or(w.FetchProblem, w.ReviewProblem), Series: counts.Series, Results: counts.Results, LeftOut: counts.LeftOut,
		Regressions: counts.Regressions, Since: counts.Since, Budget: api.Budget{Runs: w.Spec.AutoRuns, Spent: spent},
	}
	for _, own := range healths { // A job that was just deleted has none.
		shown.Health = healthOf(own)
	}
	if w.Head != "" {
		shown.Head = new(names.Of(w.Head))
	}
	return shown, err
}

// upcoming returns a job's next ticks. The first is in the past while it waits for the one before to end.
func upcoming(w record.Watch) []time.Time {
	ticks := []time.Time{}
	line, err := schedule.Parse(w.Spec.Schedule)
	if err != nil {
		return ticks // The job has none.
	}
	next := line.Next(w.UpdatedAt, w.Now)
	if w.NextTick != nil && w.Schedule == w.Spec.Schedule {
		next = *w.NextTick
	}
	for len(ticks) < nextTicks {
		ticks = append(ticks, next.UTC())
		if next.Before(w.Now) {
			next = line.Next(next, w.Now)
		} else {
			next = line.Next(next, next)
		}
	}
	return ticks
}

// TaskOf describes a piece of unattended work.
func TaskOf(task record.Task) api.Task {
	state := cmp.Or(task.State, record.Queued)
	if task.Settled && task.Inquiry == 0 {
		state = record.Failed
	}
	return api.Task{
		Purpose: string(task.Purpose), Inquiry: optional(task.Inquiry), State: string(state), Commit: task.Bad,
		Problem: task.Problem, CreatedBy: task.CreatedBy, CreatedAt: task.CreatedAt,
	}
}

// RunResults returns a job's results, the last to arrive first, or only those of which something was left out.
func (v Reader) RunResults(ctx context.Context, job string, leftOutOnly bool, paging api.Paging) (page api.Page[api.RunResult], err error) {
	before, limit, err := position(paging)
	if err != nil {
		return page, err
	}
	w, err := v.db.WatchOf(ctx, job)
	if err != nil {
		return page, err
	}
	results, err := v.db.Results(ctx, w.ID, leftOutOnly, before, limit+1)
	if err != nil {
		return page, err
	}
	results, page.Next = cut(results, limit, func(r record.Result) int64 { return r.ID })
	page.Items, err = v.DescribeResults(ctx, w, results...)
	return page, err
}

// DescribeResults describes some results of a job.
func (v Reader) DescribeResults(ctx context.Context, w record.Watch, results ...record.Result) ([]api.RunResult, error) {
	names, err := v.branchNames(ctx, w, convert(results, func(r record.Result) string { return r.Commit }))
	return convert(results, func(r record.Result) api.RunResult {
		return api.RunResult{
			ID: r.ID, Commit: names.Of(r.Commit), Run: r.Run, Variant: r.Variant, ScheduledRun: optional(r.RunID), Origin: string(r.Source), Outcome: string(r.Outcome),
			Points: r.Points, LeftOut: leftOut(w, r), Pending: isPending(w, r), Notes: list(notesOn(r)), MeasuredAt: r.MeasuredAt, Machine: r.Machine,
		}
	}), err
}

func notesOn(r record.Result) []string {
	if r.Outcome == outcome.Timeout && r.Points > 1 {
		return append(slices.Clip(r.Notes), "The run timed out, so no number that it gave is a metric's value.")
	}
	return r.Notes
}

// isPending says that the branch has not been read since a result came for a commit that was not on it.
func isPending(w record.Watch, r record.Result) bool {
	return r.Position == nil && !r.Rewritten && (w.FetchedAt == nil || w.FetchedAt.Before(r.ReceivedAt))
}

func leftOut(w record.Watch, r record.Result) string {
	switch {
	case r.Voided:
		return "The run was voided."
	case r.Outcome == outcome.Infrastructure:
		return "The run ended in an infrastructure error, which says nothing of its commit."
	case r.Outcome == outcome.Skip:
		return "The commit could not be tested."
	case r.Position != nil:
		return ""
	case r.Rewritten:
		return fmt.Sprintf("Its commit was on the branch and is not on %s now, as after a force-push.", w.Branch)
	case isPending(w, r) && w.FetchProblem != "":
		return "The branch cannot be read: " + w.FetchProblem
	case isPending(w, r):
		return ""
	}
	return fmt.Sprintf("Its commit is not on the first-parent line of %s. It joins the series if it gets there.", w.Branch)
}
