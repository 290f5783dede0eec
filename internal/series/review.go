package series

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/job"
	"bisectd/internal/regression"
	"bisectd/internal/store"
	"bisectd/internal/view"
	"bisectd/internal/words"
)

const (
	// A review reads at most so many points in all, and looks at so many of each series.
	mostReviewed  = 5_000_000
	longestSeries = 300
	// silentCommits without a value of the job's own metric or test are a problem.
	silentCommits = 3
	// budgetPause is how often a regression that waits for the budget asks again.
	budgetPause = time.Hour
)

// recent is what a review looks at.
type recent struct {
	// all holds every series of the job, in the order of ids.
	all     []store.Series
	watched []regression.Series
	// from is the position of the oldest result, and commits counts those that have one.
	from, commits int
	// problem says why the job's own metric or test cannot be judged.
	problem string
}

func (w Watcher) readRecent(ctx context.Context, watch store.Watch) (r recent, err error) {
	results, err := w.Engine.Store.RecentResults(ctx, watch.ID)
	if err != nil || len(results) == 0 {
		return r, err
	}
	if r.all, err = w.Engine.Store.AllSeries(ctx, watch.ID); err != nil {
		return r, err
	}
	subject, unknown := regression.SubjectOf(watch.Spec.Search, store.SeriesNames(r.all))
	r.from, r.commits = *results[0].Position, commitsAfter(results, -1)
	r.watched, err = w.watchedSeries(ctx, watch.Spec, subject, r.all, results)
	if unknown != nil {
		r.problem = "nothing is watched: " + unknown.Error()
	} else if subject.Name != "" && fellSilent(r.watched[0], results) {
		r.problem = fmt.Sprintf("the last %d or more measured commits gave no value for %s; see whether their runs fail or time out", silentCommits, subject.Name)
	}
	return r, err
}

// checkUnit refuses an effect that does not fit the series that the job names.
func (r recent) checkUnit(effect job.Effect) error {
	for _, s := range r.all {
		if len(r.watched) > 0 && s.ID == r.watched[0].ID {
			return effect.CheckUnit(s.Name, s.Unit)
		}
	}
	return nil
}

// review looks at the job's newest points, and stores what package regression makes of them.
func (w Watcher) review(ctx context.Context, watch store.Watch) error {
	if !watch.ReviewDue {
		return nil
	}
	recent, err := w.readRecent(ctx, watch)
	if err != nil {
		return err
	}
	// A mistake in min_effect must not hide a regression.
	if err := recent.checkUnit(watch.Spec.MinEffect); err != nil {
		watch.Spec.MinEffect, recent.problem = job.Effect{}, cmp.Or(recent.problem, "changes of any size are watched: "+err.Error())
	}
	db, spec := w.Engine.Store, watch.Spec
	review := store.Review{Problem: recent.problem}
	// While a job's first files arrive, its metric may be in one that is still to come.
	if recent.problem != "" && watch.ReviewProblem == "" && recent.commits >= silentCommits {
		review.News = &store.News{Event: job.EventStuck, Job: watch.Name, Text: "Job " + watch.Name + ": " + recent.problem + ".", Path: api.JobPath(watch.Name)}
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
	regressions := make([]regression.Regression, len(known))
	waiting := false
	for i, r := range known {
		regressions[i], waiting = asReviewed(r), waiting || r.Waiting != ""
	}
	for _, update := range regression.Review(settings, recent.watched, regressions) {
		revision, err := w.revise(ctx, watch, update, recent.all, known)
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
func (w Watcher) revise(ctx context.Context, watch store.Watch, update regression.Update, all []store.Series, known []store.Regression) (store.Revision, error) {
	r := store.Regression{CreatedAt: watch.Now}
	if at := slices.IndexFunc(known, func(r store.Regression) bool { return r.ID == update.ID }); at >= 0 {
		r = known[at]
	}
	r.Job, r.Repo, r.Forge, r.UpdatedAt = watch.Name, watch.Spec.Repo, watch.Forge, watch.Now
	r.Status, r.Reason, r.Waiting, r.Good, r.Bad = update.Status, update.Reason, update.Waiting, update.Good, update.Bad
	r.Shifts, r.SeriesCount = nil, len(update.Shifts)
	for _, shift := range update.Shifts[:min(len(update.Shifts), view.ListedShifts)] {
		at, _ := slices.BinarySearchFunc(all, shift.Series, func(s store.Series, id int64) int { return cmp.Compare(s.ID, id) })
		r.Shifts = append(r.Shifts, store.Shift{Series: all[at], Before: shift.Before, After: shift.After})
	}
	revision := store.Revision{Update: update}
	if update.Order != nil {
		revision.Task = new(taskFor(watch.Spec, r.Shifts[0].Series, update.Good, update.Bad, *update.Order))
	}
	if !update.Raised {
		return revision, nil
	}
	described, err := view.View{Store: w.Engine.Store}.DescribeRegression(ctx, r)
	revision.News = func(id int64) store.News {
		described.ID = id
		document, _ := json.Marshal(described) // Its numbers are finite.
		text := "Regression: " + words.Regression(described) + "."
		if update.Order != nil {
			text += " A bisection is starting."
		}
		return store.News{Event: job.EventRegression, Job: watch.Name, Text: text, Path: api.RegressionLink("", id), Regression: document}
	}
	return revision, err
}

// watchedSeries returns the points that the watched series have in some results.
func (w Watcher) watchedSeries(ctx context.Context, spec job.Spec, subject regression.Subject, all []store.Series, results []store.Result) (series []regression.Series, err error) {
	ids, index := []int64{}, map[int64]int{}
	for _, s := range all {
		if subject.Covers(s.Kind, s.Name) {
			ids, index[s.ID] = append(ids, s.ID), len(series)
			series = append(series, regression.Series{ID: s.ID, Kind: s.Kind, Worse: cmp.Or(spec.Worse, s.Worse)})
		}
	}
	if len(ids) == len(all) {
		ids, results = nil, newest(results, mostReviewed)
	}
	runs := make([]regression.Run, len(results))
	for i, r := range results {
		runs[i] = regression.Run{Commit: regression.Commit{Hash: r.Commit, Position: *r.Position}, Imported: r.Source == store.FromImport}
	}
	err = w.Engine.Store.EachPoint(ctx, results, ids, func(result int, id int64, value float64) {
		if at, watched := index[id]; watched {
			series[at].Points = append(series[at].Points, regression.Point{Run: &runs[result], Value: value})
		}
	})
	for i, s := range series {
		series[i].Points = s.Points[max(0, len(s.Points)-longestSeries):]
	}
	return series, err
}

// fellSilent says that several commits have been measured since a series' last point.
func fellSilent(series regression.Series, results []store.Result) bool {
	last := -1
	if len(series.Points) > 0 {
		last = series.Points[len(series.Points)-1].Position
	}
	return commitsAfter(results, last) >= silentCommits
}

// commitsAfter counts the commits beyond a position that have a result.
func commitsAfter(results []store.Result, position int) int {
	measured := map[int]bool{}
	for _, r := range results {
		if *r.Position > position {
			measured[*r.Position] = true
		}
	}
	return len(measured)
}

// newest returns the last results that hold about so many points.
func newest(results []store.Result, points int) []store.Result {
	from := len(results)
	for from > 0 && points > 0 {
		from--
		points -= results[from].Points
	}
	return results[from:]
}

func asReviewed(r store.Regression) regression.Regression {
	reviewed := regression.Regression{ID: r.ID, Status: r.Status, Reason: r.Reason, Good: r.Good, Bad: r.Bad, Rewritten: r.Rewritten, Waiting: r.Waiting}
	for _, s := range r.Shifts {
		reviewed.Shifts = append(reviewed.Shifts, regression.Shift{Series: s.Series.ID, Before: s.Before, After: s.After, Strength: s.Strength})
	}
	for _, task := range r.Tasks {
		reviewed.Tasks = append(reviewed.Tasks, regression.Task{Order: regression.Order{Purpose: task.Purpose, Lasting: task.Lasting}, Finding: finding(task)})
	}
	return reviewed
}

func finding(task store.Task) regression.Finding {
	switch task.State {
	case store.State(bisect.CompareWorse), store.State(bisect.Found):
		return regression.Worse
	case store.State(bisect.CompareSame), store.State(bisect.CompareBetter), store.State(bisect.NoRegression):
		return regression.NotWorse
	}
	switch underWay := task.State.Open() || task.Inquiry == 0 && !task.Settled; {
	case !underWay:
		return regression.Void
	case task.Problem != "" || task.State == store.Paused:
		return regression.Stalled
	}
	return regression.Pending
}

// taskFor returns the task that carries out an order on one series.
func taskFor(spec job.Spec, series store.Series, good, bad regression.Commit, order regression.Order) store.Task {
	// The job's hints may lie outside this range. Null stands for a key's default.
	keys := job.Overrides{"suspect": nil, "path": nil, "find": nil}
	switch {
	case series.Kind == regression.Metric && spec.Metric == "":
		keys.Set("metric", series.Name)
		keys.Set("worse", series.Worse)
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
	return store.Task{Purpose: order.Purpose, Good: good.Hash, Bad: bad.Hash, Overrides: keys, Lasting: order.Lasting, MaxRuns: order.MaxRuns, CreatedBy: actor}
}
