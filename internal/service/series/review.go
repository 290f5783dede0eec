package series

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/render"
	"bisectd/internal/store"
)

// budgetPause is how often a regression that waits for the budget asks again.
const budgetPause = time.Hour

// review looks at the job's newest points, and stores what package regression makes of them.
func (m Monitor) review(ctx context.Context, watch record.Watch) error {
	if !watch.ReviewDue {
		return nil
	}
	recent, err := m.readRecent(ctx, watch)
	if err != nil {
		return err
	}
	// A mistake in min_effect must not hide a regression.
	if err := recent.checkUnit(watch.Spec.MinEffect); err != nil {
		watch.Spec.MinEffect, recent.problem = job.Effect{}, cmp.Or(recent.problem, "changes of any size are watched: "+err.Error())
	}
	db, spec := m.Inquiries.Store, watch.Spec
	review := store.Review{Problem: recent.problem}
	// While a job's first files arrive, its metric may be in one that is still to come.
	if recent.problem != "" && watch.ReviewProblem == "" && recent.commits >= silentCommits {
		review.News = &record.News{Event: job.EventStuck, Job: watch.Name, Text: "Job " + watch.Name + ": " + recent.problem + ".", Path: api.JobPath(watch.Name)}
	}
	known, err := db.KnownRegressions(ctx, watch.ID, recent.from)
	if err != nil {
		return err
	}
	spent, err := db.SpentRuns(ctx, watch.ID)
	if err != nil {
		return err
	}
	settings := regression.Settings{
		MinEffect: spec.MinEffect, Recheck: spec.Rechecks(), Bisect: spec.AutoBisect, MaxRuns: spec.MaxRuns,
		Budget: regression.Budget{Runs: spec.AutoRuns, Spent: spent},
	}
	regressions, err := m.asReviewed(ctx, known, recent.all)
	if err != nil {
		return err
	}
	waiting := slices.ContainsFunc(known, func(r record.Regression) bool { return r.Waiting != "" })
	for _, update := range regression.Review(settings, recent.watched, regressions) {
		revision, err := m.revise(ctx, watch, update, recent.all, known)
		if err != nil {
			return err
		}
		review.Revisions, waiting = append(review.Revisions, revision), waiting || update.Waiting != ""
	}
	if waiting {
		review.Again = new(budgetPause)
	}
	return db.SaveReview(ctx, watch, review)
}

// revise adds to an update the task that it orders and the news that it makes.
func (m Monitor) revise(ctx context.Context, watch record.Watch, update regression.Update, all []record.Series, known []record.Regression) (store.Revision, error) {
	r := record.Regression{CreatedAt: watch.Now}
	if at := slices.IndexFunc(known, func(r record.Regression) bool { return r.ID == update.ID }); at >= 0 {
		r = known[at]
	}
	r.Job, r.Repo, r.Forge, r.UpdatedAt = watch.Name, watch.Spec.Repo, watch.Forge, watch.Now
	r.ReceiveOnly = watch.Spec.ReceiveOnly
	r.Status, r.Reason, r.Waiting, r.Good, r.Bad = update.Status, update.Reason, update.Waiting, update.Good, update.Bad
	r.Shifts, r.SeriesCount = nil, len(update.Shifts)
	for _, shift := range update.Shifts {
		r.Shifts = append(r.Shifts, record.Shift{Series: seriesByID(all, shift.Series), Before: shift.Before, After: shift.After})
	}
	revision := store.Revision{Update: update}
	if update.Order != nil {
		revision.Task = new(taskFor(watch.Spec, r, all, *update.Order))
	}
	r.Shifts = r.Shifts[:min(len(r.Shifts), api.ListedShifts)]
	if !update.Raised {
		return revision, nil
	}
	described, err := m.Describer.DescribeRegression(ctx, r)
	revision.News = func(id int64) record.News {
		described.ID = id
		document, _ := json.Marshal(described) // Its numbers are finite.
		text := "Regression: " + render.Regression(described) + "."
		text = strings.TrimSpace(text + " " + render.MachineChanged(described))
		if update.Order != nil {
			text += " A bisection is starting."
		}
		return record.News{Event: job.EventRegression, Job: watch.Name, Text: text, Path: api.RegressionLink("", id), Regression: document}
	}
	return revision, err
}

func seriesByID(all []record.Series, id int64) record.Series {
	at, _ := slices.BinarySearchFunc(all, id, func(s record.Series, id int64) int { return cmp.Compare(s.ID, id) })
	return all[at]
}

func (m Monitor) asReviewed(ctx context.Context, known []record.Regression, all []record.Series) (reviewed []regression.Regression, err error) {
	reviewed = make([]regression.Regression, len(known))
	for i := 0; i < len(known) && err == nil; i++ {
		reviewed[i], err = m.withVerdicts(ctx, known[i], all)
	}
	return reviewed, err
}

func (m Monitor) withVerdicts(ctx context.Context, r record.Regression, all []record.Series) (regression.Regression, error) {
	reviewed := regression.Regression{ID: r.ID, Status: r.Status, Reason: r.Reason, Good: r.Good, Bad: r.Bad, Rewritten: r.Rewritten, Waiting: r.Waiting}
	for _, s := range r.Shifts {
		reviewed.Shifts = append(reviewed.Shifts, regression.Shift{Series: s.Series.ID, Before: s.Before, After: s.After, Strength: s.Strength})
	}
	for _, task := range r.Tasks {
		// What was ended by closing the regression is ordered anew once it has been reopened.
		reopened := func(act record.RegressionAct) bool {
			return act.Verb == regression.Reopen && act.At.After(task.CreatedAt)
		}
		if task.Settled && finding(task) == regression.Void && slices.ContainsFunc(r.Acts, reopened) {
			continue
		}
		shown, err := m.verdictsOf(ctx, r, task, all)
		if err != nil {
			return reviewed, err
		}
		reviewed.Tasks = append(reviewed.Tasks, regression.Task{Order: regression.Order{Purpose: task.Purpose, Lasting: task.Lasting}, Finding: finding(task), Verdicts: shown})
	}
	return reviewed, nil
}

func finding(task record.Task) regression.Finding {
	switch task.State {
	case record.State(compare.Worse), record.State(bisect.Found):
		return regression.Worse
	case record.State(compare.Same), record.State(compare.Better), record.State(bisect.NoRegression):
		return regression.NotWorse
	}
	switch underWay := task.State.Open() || task.Inquiry == 0 && !task.Settled; {
	case !underWay:
		return regression.Void
	case task.Problem != "" || task.State == record.Paused:
		return regression.Stalled
	}
	return regression.Pending
}

// taskFor returns the task that carries out an order on a regression's series.
func taskFor(spec job.Spec, r record.Regression, all []record.Series, order regression.Order) record.Task {
	// The job's hints may lie outside this range, and a series shows a change of level. Null stands for a key's default.
	keys := job.Overrides{"suspect": nil, "path": nil, "find": nil, "judge": nil}
	switch series := r.Shifts[0].Series; {
	case series.Kind == regression.Metric && (!spec.Measures() || spec.Metric.Several()):
		bystanders := make([]record.Series, len(order.Bystanders))
		for i, id := range order.Bystanders {
			bystanders[i] = seriesByID(all, id)
		}
		setMetrics(keys, spec, r.Shifts, bystanders)
	case series.Kind == regression.Test && spec.Test == "":
		keys.Set("test", series.Name)
	}
	keys.Set("max_runs", order.MaxRuns)
	keys.Set("min_runs", min(spec.MinRuns, order.MaxRuns))
	if order.Purpose == regression.Recheck {
		keys.Set("confidence", order.Confidence)
		keys.Set("min_runs", 1)
		keys["notify"] = nil // People hear of a confirmed regression, and not of each suspect.
	}
	if order.Purpose == regression.Recheck || spec.MinEffect.Size == 0 {
		keys.Set("min_effect", order.MinEffect)
	}
	return record.Task{Purpose: order.Purpose, Good: r.Good.Hash, Bad: r.Bad.Hash, Overrides: keys, Lasting: order.Lasting, MaxRuns: order.MaxRuns, CreatedBy: actor}
}
