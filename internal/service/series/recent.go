package series

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/render"
	"bisectd/internal/store"
)

const (
	// A review reads at most so many points in all, and looks at so many of each series.
	mostReviewed  = 5_000_000
	longestSeries = 300
	// silentCommits without a value of the job's own metric or test are a problem.
	silentCommits = regression.SilentCommits
)

// recent is what a review looks at.
type recent struct {
	// all holds every series of the job, in the order of ids.
	all     []record.Series
	watched []regression.Series
	// from is the position of the oldest result, and commits counts those that have one.
	from, commits int
	// problem says why the job, or its own metric or test, cannot be judged.
	problem string
}

func (m Monitor) readRecent(ctx context.Context, watch record.Watch) (r recent, err error) {
	if r.commits, err = m.Inquiries.Store.UntestedCommits(ctx, watch.ID); err != nil {
		return r, err
	}
	if r.commits >= silentCommits {
		r.problem = fmt.Sprintf("the last %d or more commits could not be tested: their runs were skipped, or ended in infrastructure errors", silentCommits)
	}
	results, err := m.Inquiries.Store.RecentResults(ctx, watch.ID)
	if err != nil || len(results) == 0 {
		return r, err
	}
	if r.all, err = m.Inquiries.Store.AllSeries(ctx, watch.ID); err != nil {
		return r, err
	}
	subject, unknown := regression.SubjectOf(watch.Spec.Search, store.SeriesNames(r.all))
	r.from, r.commits = *results[0].Position, r.commits+commitsAfter(results, -1)
	covered := slices.DeleteFunc(slices.Clone(r.all), func(s record.Series) bool { return !subject.Covers(s.Kind, s.Name) })
	if r.watched, err = m.watchedSeries(ctx, watch, covered, len(covered) == len(r.all), results); err != nil {
		return r, err
	}
	if subject.Kind == regression.Test {
		excuseTimeouts(covered, r.watched)
	}
	switch {
	case unknown != nil && len(subject.Names) > 0:
		r.problem = "not all of its metrics are watched: " + unknown.Error()
	case unknown != nil:
		r.problem = "nothing is watched: " + unknown.Error()
	case len(subject.Names) == 1:
		if variant, silent := fellSilent(covered, r.watched, results); silent {
			r.problem = fmt.Sprintf("the last %d or more measured commits gave no value for %s%s; see whether their runs fail or time out",
				silentCommits, subject.Names[0], render.OnVariant(variant))
		}
	}
	return r, nil
}

// checkUnit refuses an effect that does not fit the series that the job names.
func (r recent) checkUnit(effect job.Effect) error {
	for _, s := range r.all {
		if s.Kind == regression.Metric && slices.ContainsFunc(r.watched, func(watched regression.Series) bool { return watched.ID == s.ID }) {
			return effect.CheckUnit(s.Name, s.Unit)
		}
	}
	return nil
}

// watchedSeries returns the points that some series, perhaps all of the job's, have in some results.
func (m Monitor) watchedSeries(ctx context.Context, watch record.Watch, covered []record.Series, all bool, results []record.Result) (series []regression.Series, err error) {
	ids := []int64{}
	for _, s := range covered {
		ids = append(ids, s.ID)
		series = append(series, regression.Series{ID: s.ID, Kind: s.Kind, Worse: s.WorseFor(watch.Spec), Elsewhere: elsewhere(watch, s)})
	}
	if all {
		ids, results = nil, newest(results, mostReviewed)
	}
	err = m.readPoints(ctx, results, ids, series)
	for i, s := range series {
		series[i].Points = s.Points[max(0, len(s.Points)-longestSeries):]
	}
	return series, err
}

// readPoints gives series their points in some results. Their ids may be left out if they are all of the job's.
func (m Monitor) readPoints(ctx context.Context, results []record.Result, ids []int64, series []regression.Series) error {
	index := make(map[int64]int, len(series))
	for i, s := range series {
		index[s.ID] = i
	}
	runs := make([]regression.Run, len(results))
	for i, r := range results {
		runs[i] = regression.Run{Commit: regression.Commit{Hash: r.Commit, Position: *r.Position}, Imported: r.Source == record.FromImport}
	}
	return m.Inquiries.Store.EachPoint(ctx, results, ids, func(result int, id int64, value float64) {
		if at, watched := index[id]; watched {
			series[at].Points = append(series[at].Points, regression.Point{Run: &runs[result], Value: value})
		}
	})
}

// elsewhere says why the job's own runs may not show what a series does, if they may not.
func elsewhere(watch record.Watch, series record.Series) string {
	spec, variant := watch.Spec, series.Variant
	// One leg is taken for the job's own, unless there is cause to doubt it.
	if !watch.Matrix && (spec.Variant != "" || spec.Runner == job.Local && !spec.ReusePushed) {
		variant = watch.SoleVariant
	}
	switch own := spec.OwnVariant(); {
	case variant != "" && variant != own:
		return fmt.Sprintf("It was seen on %s, and the job runs on %s; if those are the same, set the job's variant to %[1]s.", variant, cmp.Or(own, "no variant that it names"))
	case series.IsTimeouts() && spec.Timeout == 0:
		return "CI's runs time out, and the job has no timeout; give it CI's."
	}
	return ""
}

// excuseTimeouts clears the timeouts of runs in which the watched test had ended, since the hang was not its own.
func excuseTimeouts(covered []record.Series, watched []regression.Series) {
	ended := map[*regression.Run]bool{}
	for _, s := range watched {
		for _, p := range s.Points {
			ended[p.Run] = ended[p.Run] || s.Kind == regression.Test
		}
	}
	for i, s := range watched {
		for j, p := range s.Points {
			if covered[i].IsTimeouts() && ended[p.Run] {
				s.Points[j].Value = 0
			}
		}
	}
}

// fellSilent says that several commits have been measured since the job's metric or test last had a value, on some variant or on all.
func fellSilent(covered []record.Series, watched []regression.Series, results []record.Result) (variant string, silent bool) {
	newest := -1
	for i, series := range covered {
		if series.Kind == regression.Outcome {
			continue
		}
		last := -1
		if points := watched[i].Points; len(points) > 0 {
			last = points[len(points)-1].Position
		}
		newest = max(newest, last)
		own := slices.DeleteFunc(slices.Clone(results), func(r record.Result) bool { return r.SeriesVariant != series.Variant })
		if series.Variant != "" && commitsAfter(own, last) >= silentCommits {
			return series.Variant, true
		}
	}
	return "", commitsAfter(results, newest) >= silentCommits
}

// commitsAfter counts the commits beyond a position that have a result.
func commitsAfter(results []record.Result, position int) int {
	measured := map[int]bool{}
	for _, r := range results {
		if *r.Position > position {
			measured[*r.Position] = true
		}
	}
	return len(measured)
}

// newest returns the last results that hold about so many points.
func newest(results []record.Result, points int) []record.Result {
	from := len(results)
	for from > 0 && points > 0 {
		from--
		points -= results[from].Points
	}
	return results[from:]
}
