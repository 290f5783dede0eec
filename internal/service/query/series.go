package query

import (
	"cmp"
	"context"
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/stats/changepoint"
	"bisectd/internal/store"
)

// recentPoints is how many values of a series a list shows.
const recentPoints = 30

// SeriesList returns those of a job's series that pass a filter.
func (v Reader) SeriesList(ctx context.Context, job string, filter api.SeriesFilter, paging api.Paging) (page api.Page[api.Series], err error) {
	offset, limit, err := position(paging)
	if err != nil {
		return page, err
	}
	offset = max(offset, 0)
	if filter.Flaky {
		filter.Sort = cmp.Or(filter.Sort, record.ByFlips)
	}
	if filter.Sort = cmp.Or(filter.Sort, record.ByRank); !slices.Contains(record.SeriesOrders, filter.Sort) {
		return page, refusal.Invalid("sort", "sort cannot be %.40q; give one of %v", filter.Sort, record.SeriesOrders)
	}
	if filter.Change != "" && !slices.Contains(record.ChangeFilters, filter.Change) {
		return page, refusal.Invalid("change", "change cannot be %.40q; give one of %v", filter.Change, record.ChangeFilters)
	}
	if kinds := []regression.Kind{regression.Metric, regression.Test, regression.Outcome}; filter.Kind != "" && !slices.Contains(kinds, regression.Kind(filter.Kind)) {
		return page, refusal.Invalid("kind", "kind cannot be %.40q; give one of %v", filter.Kind, kinds)
	}
	found, err := v.db.Job(ctx, job)
	if err != nil {
		return page, err
	}
	series, err := v.db.ListSeries(ctx, found.ID, store.SeriesFilter(filter), offset, limit+1)
	if err != nil {
		return page, err
	}
	series, page.Next = cut(series, limit, func(record.RankedSeries) int64 { return offset + int64(limit) })
	page.Items, err = v.describeSeries(ctx, found, series)
	return page, err
}

// describeSeries describes some series of one job, with their recent values.
func (v Reader) describeSeries(ctx context.Context, job record.Job, series []record.RankedSeries) ([]api.Series, error) {
	subject, err := v.subject(ctx, job)
	if err != nil {
		return nil, err
	}
	results, err := v.db.RecentResults(ctx, job.ID)
	if err != nil {
		return nil, err
	}
	described, err := v.withChanges(ctx, series)
	if err != nil {
		return nil, err
	}
	values, failing := map[int64][]float64{}, map[int64]api.Bounds{}
	ids := convert(series, func(s record.RankedSeries) int64 { return s.ID })
	err = v.db.EachPoint(ctx, results, ids, func(result int, id int64, value float64) {
		bounds, commit := failing[id], results[result].Commit
		if bounds.Good = cmp.Or(bounds.Good, commit); value == 1 && commit != bounds.Good {
			bounds.Bad = commit
		}
		values[id], failing[id] = append(values[id], value), bounds
	})
	for i, s := range series {
		shown, own := &described[i], values[s.ID]
		shown.Recent, shown.Runs = list(own[max(0, len(own)-recentPoints):]), len(own)
		if shown.Watched = subject.Covers(s.Kind, s.Name); shown.Watched {
			shown.Worse = s.WorseFor(job.Spec)
		}
		if s.Kind != regression.Metric {
			flips := regression.FlipsOf(own)
			if shown.Failures, shown.Flips = flips.Failures, flips.Count; flips.Flaky && failing[s.ID].Bad != "" {
				shown.ToBisect = new(failing[s.ID])
			}
		}
		if s.Change.Worse {
			shown.ToBisect = &api.Bounds{Good: s.Change.From.Hash, Bad: s.Change.To.Hash}
		}
	}
	return described, err
}

func (v Reader) subject(ctx context.Context, job record.Job) (regression.Subject, error) {
	subject, _ := regression.SubjectOf(job.Spec.Search, nil) // The job's watch says why none is covered.
	if subject.Kind != regression.Metric && subject.Kind != regression.Test {
		return subject, nil
	}
	names, err := v.db.NamesOf(ctx, job.ID, subject.Kind)
	subject, _ = regression.SubjectOf(job.Spec.Search, map[regression.Kind][]string{subject.Kind: names})
	return subject, err
}

// Series returns a series with its newest points and its changes. A limit of 0 means api.DefaultPoints.
func (v Reader) Series(ctx context.Context, job string, id int64, limit int) (detail api.SeriesDetail, err error) {
	if limit = cmp.Or(limit, api.DefaultPoints); limit < 1 || limit > api.MaxPoints {
		return detail, refusal.Invalid("limit", "limit %d is out of range; give 1 to %d", limit, api.MaxPoints)
	}
	w, err := v.db.WatchOf(ctx, job)
	if err != nil {
		return detail, err
	}
	series, err := v.db.RankedSeries(ctx, w.Job, id)
	if err != nil {
		return detail, err
	}
	points, err := v.db.Points(ctx, w.ID, id, limit+1)
	if err != nil {
		return detail, err
	}
	if detail.Earlier = len(points) > limit; detail.Earlier {
		points = points[1:]
	}
	described, err := v.describeSeries(ctx, w.Job, []record.RankedSeries{series})
	if err != nil {
		return detail, err
	}
	names, err := v.branchNames(ctx, w, convert(points, func(p record.Point) string { return p.Commit }))
	if err != nil {
		return detail, err
	}
	detail.Series = described[0]
	detail.Points = convert(points, func(p record.Point) api.Point {
		return api.Point{
			Commit: names.Of(p.Commit), Position: *p.Position, Value: p.Value,
			Run: p.Run, ScheduledRun: optional(p.RunID), Origin: string(p.Source), MeasuredAt: p.MeasuredAt,
		}
	})
	known, err := v.db.Regressions(ctx, store.RegressionFilter{Job: job, Series: id}, 0, api.MaxPage, store.MaxSeries)
	detail.Changes = changes(detail, known)
	return detail, err
}

func (v Reader) branchNames(ctx context.Context, w record.Watch, hashes []string) (Names, error) {
	commits, err := v.db.Commits(ctx, w.Spec.Repo, hashes)
	return Names{forge: w.Forge, commits: commits}, err
}

// changes returns the steps that a series shows, each with its regression, and
// the regressions that it does not show by itself.
func changes(series api.SeriesDetail, known []record.Regression) []api.Change {
	points, found := series.Points, []api.Change{}
	for _, change := range changepoint.Detect(convert(points, func(p api.Point) float64 { return p.Value })) {
		shown := api.Change{
			Index: change.Index, Commit: points[change.Index].Commit.Commit,
			Status: string(regression.Suspect), Direction: "improvement", Before: change.Before, After: change.After,
		}
		if change.Confirmed {
			shown.Status = string(regression.Confirmed)
		}
		if (change.After > change.Before) == (series.Worse == measure.Higher) {
			shown.Direction = "regression"
		}
		if c := series.Change; c != nil && c.Shape == string(regression.Step) && shown.Direction == c.Direction && holds(points, *c, change.Index) {
			shown.Bisection = c.Bisection
		}
		found = append(found, shown)
	}
	for _, r := range known {
		first := slices.IndexFunc(points, func(p api.Point) bool { return p.Position >= r.Bad.Position })
		if r.Rewritten || first <= 0 {
			continue
		}
		at := slices.IndexFunc(found, func(c api.Change) bool {
			const near = 2
			within := points[c.Index].Position > r.Good.Position && c.Index <= first || r.Status != regression.Refuted && max(c.Index-first, first-c.Index) <= near
			return c.Direction == "regression" && c.Regression == nil && within
		})
		if at < 0 && r.Status == regression.Refuted {
			continue
		}
		shift := r.Shifts[slices.IndexFunc(r.Shifts, func(s record.Shift) bool { return s.Series.ID == series.ID })]
		if at < 0 {
			at, found = len(found), append(found, api.Change{Index: first, Commit: points[first].Commit.Commit, Direction: "regression", Before: shift.Before, After: shift.After})
		} else if r.Status.Open() {
			// An open regression keeps its size current, without the noise that the job's series share.
			found[at].Before, found[at].After = shift.Before, shift.After
		}
		found[at].Status, found[at].Regression, found[at].Bisection = string(r.Status), &r.ID, cmp.Or(lastInquiry(r, regression.Bisection), found[at].Bisection)
	}
	slices.SortStableFunc(found, func(a, b api.Change) int { return a.Index - b.Index })
	return found
}

// holds says that a point is one of those at which a change may begin.
func holds(points []api.Point, change api.SeriesChange, index int) bool {
	return api.IndexOf(points, change.From.Commit) < index && index <= api.IndexOf(points, change.To.Commit)
}
