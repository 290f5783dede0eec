package server

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/refusal"
)

func (s *Server) jobRoutes() {
	route(s, api.Read, operation("GET /jobs", "list-jobs", "List the jobs by name"),
		func(ctx context.Context, in *Paged) (*reply[api.Page[api.Job]], error) {
			return answer(s.as(ctx).Jobs(ctx, in.paging()))
		})
	route(s, api.Read, operation("GET /jobs/{name}", "get-job", "Read a job, with its secrets masked"),
		func(ctx context.Context, in *named) (*jobReply, error) {
			return tagged(s.as(ctx).Job(ctx, in.Name))
		})
	route(s, api.Administer, withKeys(operation("PUT /jobs/{name}", "save-job", "Add or replace a job")), s.saveJob)
	route(s, api.Administer, operation("GET /jobs/{name}/versions", "list-job-versions", "List what saves have replaced of a job, the newest first"),
		func(ctx context.Context, in *jobVersionsInput) (*reply[api.Page[api.JobVersion]], error) {
			return answer(s.as(ctx).JobVersions(ctx, in.Name, in.paging()))
		})
	route(s, api.Administer, operation("POST /jobs/{name}/versions/{version}/restore", "restore-job", "Save an earlier version of a job again"),
		func(ctx context.Context, in *restoreJobInput) (*jobReply, error) {
			return tagged(s.as(ctx).RestoreJob(ctx, in.Name, in.Version))
		})
	route(s, api.Administer, operation("DELETE /jobs/{name}", "delete-job", "Delete a job and its series; its bisections and runs stay"),
		func(ctx context.Context, in *named) (*struct{}, error) {
			return nil, s.as(ctx).DeleteJob(ctx, in.Name)
		})
}

type named struct {
	Name string `path:"name"`
}

type jobVersionsInput struct {
	Name string `path:"name"`
	Paged
}

type restoreJobInput struct {
	Name    string `path:"name"`
	Version int    `path:"version"`
}

// jobRecord is what GET adds to a job's keys, so that its answer can be edited and sent back.
type jobRecord struct {
	Name      string `json:"name,omitempty" doc:"If given, the name in the path"`
	YAML      string `json:"yaml,omitempty" doc:"The job as it was typed, whose comments and layout are kept; where it differs from the keys, they count"`
	UpdatedBy string `json:"updated_by,omitempty" readOnly:"true"`
	CreatedAt string `json:"created_at,omitempty" readOnly:"true"`
	UpdatedAt string `json:"updated_at,omitempty" readOnly:"true"`
}

type saveJobInput struct {
	Name    string `path:"name"`
	IfMatch string `header:"If-Match" doc:"The ETag of the job that was edited; the save is refused if it has been saved or deleted since"`
	Body    keysAnd[jobRecord]
}

type jobReply struct {
	ETag string `header:"ETag"`
	Body api.Job
}

func tagged(saved api.Job, err error) (*jobReply, error) {
	return &jobReply{`"` + saved.Revision + `"`, saved}, err
}

func (s *Server) saveJob(ctx context.Context, in *saveJobInput) (*jobReply, error) {
	record, keys, err := in.Body.split()
	if err != nil {
		return nil, err
	}
	if record.Name != "" && record.Name != in.Name {
		return nil, refusal.Invalid("name", "the body names job %.120q and the path %.120q; make them agree, or leave the name out of the body", record.Name, in.Name)
	}
	revision := api.RevisionIn(in.IfMatch)
	if revision == "*" {
		found, err := s.as(ctx).Job(ctx, in.Name)
		if err != nil {
			return nil, err
		}
		revision = found.Revision
	}
	return tagged(s.as(ctx).SaveJob(ctx, api.JobEdit{Name: in.Name, Keys: keys, YAML: record.YAML, Revision: revision}))
}
