package server

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"bisectd/internal/api"
	"bisectd/internal/measure/format"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

func (s *Server) seriesRoutes() {
	fileRoute(s, operation("POST /jobs/{name}/results", "push-result", "Add a CI run's result file, its outcome or both"),
		func(ctx context.Context, in *pushInput) (*reply[api.Receipt], error) {
			return answer(s.as(ctx).Push(ctx, in.Name, api.Push{
				Commit: in.Commit, Run: in.Run, Variant: in.Variant, CIJob: in.CIJob, Outcome: outcome.Kind(in.Outcome), File: in.RawBody,
				Machine: attempt.Machine{CPU: in.CPU, Cores: in.Cores, Kernel: in.Kernel, System: in.System, Image: in.Image},
			}))
		})
	fileRoute(s, operation("POST /jobs/{name}/history", "import-history", "Add past results from a table with a column of commits"),
		func(ctx context.Context, in *importInput) (*reply[api.Imported], error) {
			return answer(s.as(ctx).Import(ctx, in.Name, in.Variant, in.RawBody))
		})
	route(s, api.Read, operation("GET /jobs/{name}/results", "list-results", "List a job's results, the last to arrive first"),
		func(ctx context.Context, in *resultsInput) (*reply[api.Page[api.RunResult]], error) {
			return answer(s.as(ctx).RunResults(ctx, in.Name, in.LeftOut, in.paging()))
		})
	route(s, api.Read, operation("GET /jobs/{name}/series", "list-series", "List a job's series, those that changed first"),
		func(ctx context.Context, in *seriesListInput) (*reply[api.Page[api.Series]], error) {
			filter := api.SeriesFilter{Search: in.Search, Kind: in.Kind, Flaky: in.Flaky, Change: record.ChangeFilter(in.Change), Sort: record.SeriesOrder(in.Sort)}
			return answer(s.as(ctx).SeriesList(ctx, in.Name, filter, in.paging()))
		})
	route(s, api.Read, operation("GET /jobs/{name}/series/{id}", "get-series", "Read a series' points and changes"),
		func(ctx context.Context, in *seriesInput) (*reply[api.SeriesDetail], error) {
			return answer(s.as(ctx).Series(ctx, in.Name, in.ID, in.Limit))
		})
	route(s, api.Read, operation("GET /jobs/{name}/series/{id}/csv", "export-series", "Download a series as CSV"), s.exportSeries)
	route(s, api.Administer, operation("DELETE /jobs/{name}/series/{id}", "delete-series", "Delete a series, as when its metric has changed its unit"),
		func(ctx context.Context, in *seriesName) (*struct{}, error) {
			return nil, s.as(ctx).DeleteSeries(ctx, in.Name, in.ID)
		})
	route(s, api.Read, operation("GET /jobs/{name}/watch", "get-watch", "Read a job's next and last ticks, its budget and its health"),
		func(ctx context.Context, in *named) (*reply[api.Watch], error) {
			return answer(s.as(ctx).Watch(ctx, in.Name))
		})
	trigger := operation("POST /jobs/{name}/trigger", "trigger-job", "Measure the head of a job's branch now, unless a tick is under way")
	trigger.DefaultStatus = http.StatusAccepted
	route(s, api.Operate, trigger, func(ctx context.Context, in *named) (*reply[api.Task], error) {
		return answer(s.as(ctx).Trigger(ctx, in.Name))
	})
}

// fileRoute adds an operator's route whose body is a file of any type, or empty.
func fileRoute[I, O any](s *Server, op huma.Operation, handler func(context.Context, *I) (*O, error)) {
	op.MaxBodyBytes = format.MaxFile + 1
	op.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{
		"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
	}}
	route(s, api.Operate, op, handler)
	op.RequestBody.Required = false // Adding the route has set it.
}

type pushInput struct {
	Name    string `path:"name"`
	Commit  string `query:"commit" doc:"The hash of the tested commit; needed unless the file names it"`
	Run     string `query:"run" doc:"CI's id for the run, which joins its files; the same run and file again changes nothing"`
	Variant string `query:"variant" doc:"The leg of a matrix, such as linux/arm64; where a job has several, each has series of its own"`
	CIJob   string `query:"ci_job" doc:"CI's name for the job; the receipt warns if another gave the same variant the same metric"`
	Outcome string `query:"outcome" enum:"pass,failure,timeout,infrastructure"`
	CPU     string `query:"cpu" doc:"With cores, kernel, system and image, the machine that it ran on"`
	Cores   int    `query:"cores" minimum:"0"`
	Kernel  string `query:"kernel"`
	System  string `query:"system"`
	Image   string `query:"image"`
	RawBody []byte
}

type importInput struct {
	Name    string `path:"name"`
	Variant string `query:"variant" doc:"The leg of a matrix that the results are of"`
	RawBody []byte
}

type resultsInput struct {
	Name    string `path:"name"`
	LeftOut bool   `query:"left_out" doc:"Only those that are in no series, or have notes"`
	Paged
}

type seriesListInput struct {
	Name   string `path:"name"`
	Search string `query:"search" maxLength:"2000" doc:"Words that must all be in the name or the variant"`
	Kind   string `query:"kind" enum:"metric,test,outcome"`
	Flaky  bool   `query:"flaky" doc:"Only the tests that have lately failed and passed by turns"`
	Change string `query:"change" enum:"any,worse,better,creep,stopped" doc:"Only the series with such a change"`
	Sort   string `query:"sort" enum:"rank,size,date,flips,name" doc:"By default rank, and flips with flaky"`
	Paged
}

type seriesName struct {
	Name string `path:"name"`
	ID   int64  `path:"id"`
}

type seriesInput struct {
	Name  string `path:"name"`
	ID    int64  `path:"id"`
	Limit int    `query:"limit" minimum:"1" maximum:"100000" default:"1000" doc:"How many of the newest points"`
}

type csvReply struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (s *Server) exportSeries(ctx context.Context, in *seriesName) (*csvReply, error) {
	table, err := s.as(ctx).SeriesCSV(ctx, in.Name, in.ID)
	return &csvReply{"text/csv; charset=utf-8", table}, err
}
