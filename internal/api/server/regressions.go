package server

import (
	"cmp"
	"context"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
)

func (s *Server) regressionRoutes() {
	route(s, api.Read, operation("GET /regressions", "list-regressions", "List regressions, the newest first"),
		func(ctx context.Context, in *regressionsInput) (*reply[api.Page[api.Regression]], error) {
			return answer(s.as(ctx).Regressions(ctx, api.RegressionFilter{Job: in.Job, Statuses: regression.StatusesOf(in.Status)}, in.paging()))
		})
	route(s, api.Read, operation("GET /regressions/{id}", "get-regression", "Read a regression with all its series"),
		func(ctx context.Context, in *regressionID) (*reply[api.Regression], error) {
			return answer(s.as(ctx).Regression(ctx, in.ID))
		})
	route(s, api.Operate, operation("POST /regressions/{id}/accept", "accept-regression", "Close a regression as intended"), s.triage(api.Accept))
	route(s, api.Operate, operation("POST /regressions/{id}/dismiss", "dismiss-regression", "Close a regression as none"), s.triage(api.Dismiss))
	route(s, api.Operate, operation("POST /regressions/{id}/reopen", "reopen-regression", "Take back the accepting or dismissing of a regression"), s.triage(api.Reopen))
	route(s, api.Operate, operation("POST /regressions/{id}/bisect", "bisect-regression", "Bisect a regression now, unless that is under way or done"),
		func(ctx context.Context, in *regressionID) (*reply[api.Regression], error) {
			return answer(s.as(ctx).SteerRegression(ctx, in.ID, api.Bisect, ""))
		})
}

type regressionsInput struct {
	Job    string   `query:"job"`
	Status []string `query:"status" doc:"Any of suspect, confirmed, refuted, accepted, dismissed and recovered, with commas between"`
	Paged
}

type regressionID struct {
	ID int64 `path:"id"`
}

type triageInput struct {
	ID   int64 `path:"id"`
	Body *api.Triage
}

func (s *Server) triage(verb api.RegressionVerb) func(context.Context, *triageInput) (*reply[api.Regression], error) {
	return func(ctx context.Context, in *triageInput) (*reply[api.Regression], error) {
		return answer(s.as(ctx).SteerRegression(ctx, in.ID, verb, cmp.Or(in.Body, &api.Triage{}).Reason))
	}
}
