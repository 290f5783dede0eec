package api

import (
	"context"

	"bisectd/internal/job"
	"bisectd/internal/record"
)

// Service holds the use cases that commands need, on behalf of one caller. Package
// service carries them out, and package client has a server do so.
type Service interface {
	// Session says who the caller is, and where people reach the server.
	Session(ctx context.Context) (Session, error)

	Inquiries
	Runs
	Jobs
	Histories
	Pools
	Tokens
}

// Inquiries holds the use cases of bisections and comparisons.
type Inquiries interface {
	Submit(ctx context.Context, request Request) (Submitted, error)
	Steer(ctx context.Context, id int64, verb record.Verb, steering Steering) error
	Result(ctx context.Context, id int64) (Result, error)
	Results(ctx context.Context, filter InquiryFilter) (Page[Result], error)
	Acts(ctx context.Context, id int64) ([]Act, error)
	Report(ctx context.Context, id int64) (markdown string, err error)
	Patch(ctx context.Context, id int64) (Patch, error)
	// Changes is signalled when an inquiry may have changed, until ctx ends.
	Changes(ctx context.Context, id int64) <-chan struct{}
}

// Runs holds the use cases of runs.
type Runs interface {
	Runs(ctx context.Context, inquiry int64, paging Paging) (Page[Run], error)
	Run(ctx context.Context, id int64) (RunDetail, error)
	RunPatch(ctx context.Context, run int64) ([]byte, error)
	Log(ctx context.Context, run int64, attempt, from int) (Log, error)
	Artifact(ctx context.Context, run int64, attempt int, path string) ([]byte, error)
}

// Jobs holds the use cases of saved jobs.
type Jobs interface {
	SaveJob(ctx context.Context, edit JobEdit) (Job, error)
	Job(ctx context.Context, name string) (Job, error)
	Jobs(ctx context.Context, paging Paging) (Page[Job], error)
	JobVersions(ctx context.Context, name string, paging Paging) (Page[JobVersion], error)
	RestoreJob(ctx context.Context, name string, version int) (Job, error)
	DeleteJob(ctx context.Context, name string) error
}

// Histories holds the use cases of a job's series and regressions.
type Histories interface {
	Push(ctx context.Context, job string, push Push) (Receipt, error)
	Import(ctx context.Context, job, variant string, table []byte) (Imported, error)
	Trigger(ctx context.Context, job string) (Task, error)
	Watch(ctx context.Context, job string) (Watch, error)
	RunResults(ctx context.Context, job string, leftOutOnly bool, paging Paging) (Page[RunResult], error)
	SeriesList(ctx context.Context, job string, filter SeriesFilter, paging Paging) (Page[Series], error)
	Series(ctx context.Context, job string, id int64, limit int) (SeriesDetail, error)
	DeleteSeries(ctx context.Context, job string, id int64) error
	Regressions(ctx context.Context, filter RegressionFilter, paging Paging) (Page[Regression], error)
	Regression(ctx context.Context, id int64) (Regression, error)
	SteerRegression(ctx context.Context, id int64, verb RegressionVerb, reason string) (Regression, error)
}

// Pools holds the use cases of pools.
type Pools interface {
	SavePool(ctx context.Context, name string, pool job.Pool) (Pool, error)
	Pool(ctx context.Context, name string) (Pool, error)
	Pools(ctx context.Context) (Page[Pool], error)
	DeletePool(ctx context.Context, name string) error
	SteerMember(ctx context.Context, pool, member string, verb MemberVerb, act MemberAct) (Pool, error)
}

// Tokens holds the use cases of API tokens.
type Tokens interface {
	CreateToken(ctx context.Context, wanted NewToken) (Token, error)
	Tokens(ctx context.Context) ([]Token, error)
	RevokeToken(ctx context.Context, name string) error
}
