package service

import (
	"bytes"
	"context"

	"bisectd/internal/api"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/service/query"
)

// Push adds one file of a CI run, its outcome or both to a job's series. It is safe to repeat.
func (s Service) Push(ctx context.Context, job string, push api.Push) (api.Receipt, error) {
	if err := s.caller.Require(api.Operate); err != nil {
		return api.Receipt{}, err
	}
	defer s.instance.largeFiles.take(push.File)()
	receipt, err := s.instance.Series.Push(ctx, job, push)
	if err != nil {
		return receipt, err
	}
	return receipt, s.place(ctx, job)
}

// Import adds a table of past results to a job's series. It is safe to repeat.
func (s Service) Import(ctx context.Context, job, variant string, table []byte) (api.Imported, error) {
	if err := s.caller.Require(api.Operate); err != nil {
		return api.Imported{}, err
	}
	defer s.instance.largeFiles.take(table)()
	imported, err := s.instance.Series.Import(ctx, job, variant, bytes.NewReader(table))
	if err != nil {
		return imported, err
	}
	return imported, s.place(ctx, job)
}

// place puts new results on the job's branch at once, where no server does so in the background.
func (s Service) place(ctx context.Context, job string) error {
	if s.instance.Served() {
		return nil
	}
	return s.instance.Series.Place(ctx, job)
}

// SeriesList returns those of a job's series that pass a filter.
func (s Service) SeriesList(ctx context.Context, job string, filter api.SeriesFilter, paging api.Paging) (api.Page[api.Series], error) {
	s.catchUp(ctx, job)
	return s.Reader.SeriesList(ctx, job, filter, paging)
}

// Watch returns what servers do for a job unattended, and its health.
func (s Service) Watch(ctx context.Context, job string) (api.Watch, error) {
	s.catchUp(ctx, job)
	return s.Reader.Watch(ctx, job)
}

// catchUp surveys a job's newest results, if that is quick or no server would. A database that takes no writes can still be read.
func (s Service) catchUp(ctx context.Context, job string) {
	if err := s.instance.Series.CatchUp(ctx, job, !s.instance.Served()); err != nil && ctx.Err() == nil {
		s.instance.Log.Warn("cannot survey a job's series", "job", job, "cause", err)
	}
}

// largeFiles take turns, since reading one takes several times its size in memory.
type largeFiles chan struct{}

func (turns largeFiles) take(file []byte) (release func()) {
	const large = 8 << 20
	if len(file) < large {
		return func() {}
	}
	turns <- struct{}{}
	return func() { <-turns }
}

// Trigger measures the head of a job's branch now. While a tick is under way it returns that one.
func (s Service) Trigger(ctx context.Context, job string) (api.Task, error) {
	if err := s.caller.Require(api.Operate); err != nil {
		return api.Task{}, err
	}
	tick, err := s.instance.Series.Trigger(ctx, job, s.actor())
	return query.TaskOf(tick), err
}

// SeriesCSV returns the newest api.MaxPoints of a series as a table.
func (s Service) SeriesCSV(ctx context.Context, job string, id int64) ([]byte, error) {
	detail, err := s.Series(ctx, job, id, api.MaxPoints)
	if err != nil {
		return nil, err
	}
	var table bytes.Buffer
	err = render.WriteSeriesCSV(&table, detail)
	return table.Bytes(), err
}

// DeleteSeries removes a series with its points, and the regressions that it leads.
func (s Service) DeleteSeries(ctx context.Context, job string, id int64) error {
	if err := s.caller.Require(api.Administer); err != nil {
		return err
	}
	return s.instance.Store.DeleteSeries(ctx, job, id)
}

// SteerRegression accepts, dismisses, reopens or bisects a regression.
func (s Service) SteerRegression(ctx context.Context, id int64, verb api.RegressionVerb, reason string) (_ api.Regression, err error) {
	if err := s.caller.Require(api.Operate); err != nil {
		return api.Regression{}, err
	}
	switch monitor := s.instance.Series; verb {
	case api.Accept:
		err = monitor.Accept(ctx, id, reason, s.actor())
	case api.Dismiss:
		err = monitor.Dismiss(ctx, id, reason, s.actor())
	case api.Reopen:
		err = monitor.Reopen(ctx, id, reason, s.actor())
	case api.Bisect:
		err = monitor.Bisect(ctx, id, s.actor())
	default:
		err = refusal.NotFound("there is no act %.40q; a regression takes accept, dismiss, reopen and bisect", verb)
	}
	if err != nil {
		return api.Regression{}, err
	}
	return s.Regression(ctx, id)
}
