package series

import (
	"context"
	"errors"
	"slices"
	"time"

	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
	"bisectd/internal/store"
)

const (
	// restPerPoint keeps the surveys of a large job that gets results all day to about a tenth of a core.
	restPerPoint = 20 * time.Microsecond
	// quickSurvey is the most points that a reader waits for, where a server will survey them anyway.
	quickSurvey = 200_000
)

// CatchUp surveys a job that has new results, for a reader. Unless that is patient, it leaves a large one to the server.
func (m Monitor) CatchUp(ctx context.Context, job string, patient bool) error {
	state, err := m.Inquiries.Store.SurveyState(ctx, job)
	if err != nil || !state.Outdated || !patient && state.Points > quickSurvey {
		return err
	}
	watch, err := m.Inquiries.Store.WatchOf(ctx, job)
	if err != nil {
		return err
	}
	return m.survey(ctx, watch)
}

func (m Monitor) surveyIfDue(ctx context.Context, watch record.Watch) error {
	if state, err := m.Inquiries.Store.SurveyState(ctx, watch.Name); err != nil || !state.Due {
		return err
	}
	return m.survey(ctx, watch)
}

// survey stores the trend of each of a job's series, watched or not.
func (m Monitor) survey(ctx context.Context, watch record.Watch) error {
	db := m.Inquiries.Store
	results, err := db.SurveyedResults(ctx, watch.ID)
	if err != nil {
		return err
	}
	all, err := db.AllSeries(ctx, watch.ID)
	if err != nil {
		return err
	}
	subject, _ := regression.SubjectOf(watch.Spec.Search, store.SeriesNames(all)) // The review says why none is covered.
	series := make([]regression.Series, len(all))
	for i, s := range all {
		if series[i] = (regression.Series{ID: s.ID, Kind: s.Kind, Worse: s.Worse}); subject.Covers(s.Kind, s.Name) {
			series[i].Worse = s.WorseFor(watch.Spec)
		}
	}
	survey := rhythmOf(results)
	results = newest(results, mostReviewed)
	if err := m.readPoints(ctx, results, nil, series); err != nil {
		return err
	}
	var measured []regression.Commit
	for _, r := range results {
		measured = append(measured, regression.Commit{Hash: r.Commit, Position: *r.Position})
	}
	measured = slices.Compact(measured)
	changes := regression.Survey(series, measured)
	for i, s := range series {
		survey.Rest += time.Duration(len(s.Points)) * restPerPoint
		trend := record.Trend{Series: s.ID, Change: changes[s.ID]}
		if s.Kind != regression.Metric && len(s.Points) > 0 {
			trend.Flips = flipsSince(s, measured[max(0, len(measured)-store.RecentCommits)])
		}
		if !subject.Covers(s.Kind, all[i].Name) {
			trend.Change.Weight /= 2
		}
		if trend.Change.Shape != "" || trend.Flips.Count > 0 {
			survey.Trends = append(survey.Trends, trend)
		}
	}
	if err := db.SaveSurvey(ctx, watch, survey); !errors.Is(err, store.ErrStale) {
		return err
	}
	return nil // Another was quicker.
}

// rhythmOf begins a survey with when the last result came, and when the next is due.
func rhythmOf(results []record.Result) store.Survey {
	if len(results) == 0 {
		return store.Survey{}
	}
	times := make([]time.Time, len(results))
	for i, r := range results {
		times[i] = r.MeasuredAt
	}
	return store.Survey{LastResultAt: new(slices.MaxFunc(times, time.Time.Compare)), ExpectedBy: record.ExpectedBy(times)}
}

func flipsSince(s regression.Series, first regression.Commit) regression.Flips {
	var values []float64
	for _, p := range s.Points {
		if p.Position >= first.Position {
			values = append(values, p.Value)
		}
	}
	return regression.FlipsOf(values)
}
