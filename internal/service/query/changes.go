package query

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
	"bisectd/internal/render"
)

// Leads returns the series whose changes rank highest in a job, or in all jobs if the name is empty.
func (v Reader) Leads(ctx context.Context, job string, limit int) (_ []api.Lead, err error) {
	var found record.Job
	if job != "" {
		if found, err = v.db.Job(ctx, job); err != nil {
			return nil, err
		}
	}
	ranked, err := v.db.LeadingSeries(ctx, found.ID, limit)
	if err != nil {
		return nil, err
	}
	series, err := v.withChanges(ctx, ranked)
	leads := make([]api.Lead, len(series))
	for i, s := range series {
		leads[i] = api.Lead{Series: s, Others: ranked[i].Others}
	}
	return leads, err
}

// withChanges describes series, of any jobs, as far as can be done without their points.
func (v Reader) withChanges(ctx context.Context, ranked []record.RankedSeries) ([]api.Series, error) {
	hashes := map[string][]string{}
	for _, r := range ranked {
		if r.Change.Shape != "" {
			hashes[r.Repo] = append(hashes[r.Repo], r.Change.From.Hash, r.Change.To.Hash)
		}
	}
	names := map[string]Names{}
	for repo, wanted := range hashes {
		commits, err := v.db.Commits(ctx, repo, wanted)
		if err != nil {
			return nil, err
		}
		names[repo] = Names{commits: commits}
	}
	return convert(ranked, func(r record.RankedSeries) api.Series {
		return api.Series{
			ID: r.ID, Job: r.Job, Kind: string(r.Kind), Name: r.Name, Unit: r.Unit, Worse: r.Worse, Variant: r.Variant, TimesTest: r.TimesTest,
			Regressed: r.Status.Open(), Change: changeOf(r, Names{forge: r.Forge, commits: names[r.Repo].commits}),
		}
	}), nil
}

func changeOf(r record.RankedSeries, names Names) *api.SeriesChange {
	c := r.Change
	if c.Shape == "" {
		return nil
	}
	shown := &api.SeriesChange{
		Shape: string(c.Shape), Status: string(regression.Suspect), Before: c.Before, After: c.After,
		From: names.Of(c.From.Hash), To: names.Of(c.To.Hash), RangeCommits: c.To.Position - c.From.Position,
		Since: r.FromAt, At: r.SeenAt, Regression: optional(r.Regression), Bisection: optional(r.Bisection),
	}
	if r.Regression != 0 {
		shown.Status = string(r.Status)
	} else if c.Lasting {
		shown.Status = string(regression.Confirmed)
	}
	if c.Shape != regression.Stopped {
		shown.Effect, shown.Direction = regression.Effect(r.Kind, c.Before, c.After), map[bool]string{true: "regression", false: "improvement"}[c.Worse]
	}
	return shown
}

// Healths sums up every job, by name.
func (v Reader) Healths(ctx context.Context) ([]api.JobHealth, error) {
	found, err := v.db.Healths(ctx, 0)
	return convert(found, func(h record.Health) api.JobHealth { return api.JobHealth{Job: h.Job, Health: healthOf(h)} }), err
}

func healthOf(h record.Health) api.Health {
	shown := api.Health{
		State: api.JobHealthy, OpenRegressions: h.Open, Worse: h.Worse, Stopped: h.Stopped, Flaky: h.Flaky,
		LastResultAt: h.LastResultAt, Overdue: h.Overdue, Surveying: h.Surveying,
	}
	switch {
	case h.Problem != "":
		shown.State = api.JobStuck
	case h.Overdue:
		shown.State = api.JobOverdue
	case h.Open > 0:
		shown.State = api.JobRegressed
	case h.Worse+h.Stopped > 0:
		shown.State = api.JobChanged
	case h.LastResultAt == nil:
		shown.State = api.JobEmpty
	}
	shown.Summary = render.HealthSummary(shown, h.Problem)
	return shown
}
