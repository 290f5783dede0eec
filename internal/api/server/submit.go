package server

import (
	"context"
	"fmt"
	"net/http"

	"bisectd/internal/api"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// question is the part of a submission that is no key of a job.
type question interface {
	request() api.Request
}

type bisectionEnds struct {
	Job  string `json:"job,omitempty" doc:"A saved job, whose keys the others override; without one, give at least repo and command"`
	Good string `json:"good,omitempty" doc:"A revision that is fine; needed unless the ends differ in settings"`
	Bad  string `json:"bad,omitempty" doc:"A revision that is not; by default the job's branch"`
}

func (e bisectionEnds) request() api.Request {
	return api.Request{Kind: record.Bisection, Job: e.Job, Good: e.Good, Bad: e.Bad}
}

type comparisonSides struct {
	Job   string `json:"job,omitempty" doc:"A saved job, whose keys the others override; without one, give at least repo and command"`
	A     string `json:"a" doc:"The revision to compare against"`
	B     string `json:"b" doc:"The revision in question; with b_patch, only a name for it"`
	Patch []byte `json:"b_patch,omitempty" doc:"A patch that makes B from A"`
}

func (c comparisonSides) request() api.Request {
	return api.Request{Kind: record.Comparison, Job: c.Job, Good: c.A, Bad: c.B, Patch: c.Patch}
}

func requestOf[Q question](body keysAnd[Q]) (api.Request, error) {
	asked, keys, err := body.split()
	request := asked.request()
	request.Keys = keys
	return request, err
}

type submitInput[Q question] struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"255" doc:"The same key with the same body gives the same one again; with another body it is refused"`
	Join           bool   `query:"join" doc:"If an unfinished one of this job asks the same, whatever its budget, answer with that one; fresh overrules this"`
	Body           keysAnd[Q]
}

type submitted[T any] struct {
	Location string `header:"Location"`
	Replayed string `header:"Idempotent-Replayed" enum:"true" doc:"Set if it was there already"`
	Body     *T
}

func submitRoute[Q question, T any](s *Server, c collection[T]) {
	op := withKeys(operation(fmt.Sprintf("POST /%ss", c.kind), "start-"+string(c.kind), "Start a "+string(c.kind)))
	op.DefaultStatus = http.StatusCreated
	op.Description = "A token that may only operate names a job, sets only the keys marked with x-role, and names only revisions that the job's refs reach."
	route(s, api.Operate, op, func(ctx context.Context, in *submitInput[Q]) (*submitted[T], error) {
		if !s.Instance.Served() {
			return nil, refusal.Conflict("this address belongs to one `bisectd run`, which starts nothing else; submit to `bisectd serve`")
		}
		request, err := requestOf(in.Body)
		if err != nil {
			return nil, err
		}
		request.IdempotencyKey, request.Join = in.IdempotencyKey, in.Join
		inquiry, err := s.as(ctx).Submit(ctx, request)
		if err != nil {
			return nil, err
		}
		out := &submitted[T]{Location: fmt.Sprintf("%s/%ss/%d", prefix, c.kind, inquiry.ID)}
		if inquiry.Earlier {
			out.Replayed = "true"
		}
		out.Body, err = c.read(ctx, s, inquiry.ID)
		return out, err
	})
}

func (s *Server) preview(ctx context.Context, in *struct{ Body keysAnd[bisectionEnds] }) (*reply[api.Preview], error) {
	request, err := requestOf(in.Body)
	if err != nil {
		return nil, err
	}
	return answer(s.as(ctx).Preview(ctx, request))
}
