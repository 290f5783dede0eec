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

// SeriesList returns a job's series by name, those in open regressions first, or its flaky tests by rate.
func (v Reader) SeriesList(ctx context.Context, job string, filter api.SeriesFilter, paging api.Paging) (page api.Page[api.Series], err error) {
	offset, limit, err := position(paging)
	if err != nil {
		return page, err
	}
	offset = max(offset, 0)
	found, err := v.db.Job(ctx, job)
	if err != nil {
		return page, err
	}
	results, err := v.db.RecentResults(ctx, found.ID)
	if err != nil {
		return page, err
	}
	var series []record.Series
	if filter.Flaky {
		series, err = v.db.FailedSeries(ctx, found.ID, store.SeriesFilter(filter), results)
	} else {
		series, err = v.db.ListSeries(ctx, found.ID, store.SeriesFilter(filter), offset, limit+1)
	}
	if err != nil {
		return page, err
	}
	items, err := v.describeSeries(ctx, found, series, results)
	if filter.Flaky {
		items = flakiestFirst(items)
		items = items[min(offset, int64(len(items))):]
	}
	page.Items, page.Next = cut(items, limit, func(api.Series) int64 { return offset + int64(limit) })
	return page, err
}

// flakiestFirst keeps the tests that failed, passed and failed again, or failed just once among passes.
func flakiestFirst(tests []api.Series) []api.Series {
	tests = slices.DeleteFunc(tests, func(s api.Series) bool {
		return s.Flips < 2 || s.Flips == 2 && s.Failures > 1 && s.Recent[len(s.Recent)-1] == 0
	})
	slices.SortStableFunc(tests, func(a, b api.Series) int { return cmp.Compare(b.Failures*a.Runs, a.Failures*b.Runs) })
	return tests
}

func (v Reader) describeSeries(ctx context.Context, job record.Job, series []record.Series, results []record.Result) ([]api.Series, error) {
	subject, err := v.subject(ctx, job)
	if err != nil {
		return nil, err
	}
	regressed, err := v.db.RegressedSeries(ctx, job.ID)
	if err != nil {
		return nil, err
	}
	values := map[int64][]float64{}
	ids := convert(series, func(s record.Series) int64 { return s.ID })
	err = v.db.EachPoint(ctx, results, ids, func(_ int, id int64, value float64) { values[id] = append(values[id], value) })
	return convert(series, func(s record.Series) api.Series {
		own := values[s.ID]
		shown := api.Series{
			ID: s.ID, Job: job.Name, Kind: string(s.Kind), Name: s.Name, Unit: s.Unit, Worse: s.Worse, Variant: s.Variant,
			Watched: subject.Covers(s.Kind, s.Name), Regressed: slices.Contains(regressed, s.ID),
			Recent: list(own[max(0, len(own)-recentPoints):]), Runs: len(own),
		}
		if shown.Watched {
			shown.Worse = s.WorseFor(job.Spec)
		}
		for i := 0; i < len(own) && s.Kind != regression.Metric; i++ {
			if shown.Failures += int(own[i]); i > 0 && own[i] != own[i-1] {
				shown.Flips++
			}
		}
		return shown
	}), err
}

func (v Reader) subject(ctx context.Context, job record.Job) (regression.Subject, error) {
	all, err := v.db.AllSeries(ctx, job.ID)
	subject, _ := regression.SubjectOf(job.Spec.Search, store.SeriesNames(all)) // The job's watch says why none is covered.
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
	series, err := v.db.Series(ctx, w.Job, id)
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
	recent, err := v.db.RecentResults(ctx, w.ID)
	if err != nil {
		return detail, err
	}
	described, err := v.describeSeries(ctx, w.Job, []record.Series{series}, recent)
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
	return Names{w.Forge, commits}, err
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
		if at < 0 {
			shift := r.Shifts[slices.IndexFunc(r.Shifts, func(s record.Shift) bool { return s.Series.ID == series.ID })]
			at, found = len(found), append(found, api.Change{Index: first, Commit: points[first].Commit.Commit, Direction: "regression", Before: shift.Before, After: shift.After})
		}
		found[at].Status, found[at].Regression, found[at].Bisection = string(r.Status), &r.ID, lastInquiry(r, regression.Bisection)
	}
	slices.SortStableFunc(found, func(a, b api.Change) int { return a.Index - b.Index })
	return found
}
