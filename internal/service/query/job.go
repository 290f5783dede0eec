package query

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/record"
)

// Job returns a saved job.
func (v Reader) Job(ctx context.Context, name string) (api.Job, error) {
	saved, err := v.db.Job(ctx, name)
	return v.JobOf(saved), err
}

// Jobs lists the saved jobs by name.
func (v Reader) Jobs(ctx context.Context, paging api.Paging) (page api.Page[api.Job], err error) {
	_, limit, err := position(api.Paging{Limit: paging.Limit})
	if err != nil {
		return page, err
	}
	jobs, err := v.db.ListJobs(ctx, paging.Cursor, limit+1)
	if len(jobs) > limit {
		jobs, page.Next = jobs[:limit], &jobs[limit-1].Name
	}
	page.Items = convert(jobs, v.JobOf)
	return page, err
}

// JobVersions lists what saves have replaced of a job, the newest first.
func (v Reader) JobVersions(ctx context.Context, name string, paging api.Paging) (page api.Page[api.JobVersion], err error) {
	before, limit, err := position(paging)
	if err != nil {
		return page, err
	}
	saved, err := v.db.Job(ctx, name)
	if err != nil {
		return page, err
	}
	versions, err := v.db.JobVersions(ctx, saved.ID, before, limit+1)
	versions, page.Next = cut(versions, limit, func(old record.JobVersion) int64 { return int64(old.Version) })
	page.Items = convert(versions, func(old record.JobVersion) api.JobVersion {
		return api.JobVersion{Version: old.Version, ReplacedAt: old.ReplacedAt, Job: v.JobOf(old.Job)}
	})
	return page, err
}

// JobOf returns a job as it may be shown.
func (v Reader) JobOf(saved record.Job) api.Job {
	shown := api.Job{Name: saved.Name, Spec: v.spec(saved.Spec), UpdatedBy: saved.UpdatedBy, CreatedAt: saved.CreatedAt, UpdatedAt: saved.UpdatedAt, Revision: saved.Revision()}
	if v.showsEnv {
		shown.YAML = saved.YAML
	}
	return shown
}
