package server

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/runner/remote"
)

// attemptRoutes answers `bisectd exec`, which has tokens of its own.
func (s *Server) attemptRoutes() {
	s.router.Handle(remote.Prefix+"*", s.Instance.AttemptHandler())
}

var memberVerbs = []struct {
	verb    api.MemberVerb
	summary string
	keys    []string
}{
	{api.Drain, "Take a member out of service once its run has ended", []string{"reason"}},
	{api.Reserve, "Keep a member for a person once its run has ended", []string{"reason", "for"}},
	{api.Release, "Put a drained, reserved or quarantined member back in service", nil},
}

// poolBody is decoded by the job package, so that the API and the command line say the same.
type poolBody struct{ document []byte }

func (b *poolBody) UnmarshalJSON(data []byte) error {
	b.document = append(b.document, data...)
	return nil
}

func (poolBody) Schema(registry huma.Registry) *huma.Schema {
	return huma.SchemaFromType(registry, reflect.TypeFor[job.Pool]())
}

type savePoolInput struct {
	Name string `path:"name"`
	Body poolBody
}

type memberInput struct {
	Name   string `path:"name"`
	Member string `path:"member"`
	Body   *api.MemberAct
}

func (s *Server) poolRoutes() {
	route(s, api.Read, operation("GET /pools", "list-pools", "List the pools by name"),
		func(ctx context.Context, _ *struct{}) (*reply[api.Page[api.Pool]], error) {
			return answer(s.as(ctx).Pools(ctx))
		})
	route(s, api.Read, operation("GET /pools/{name}", "get-pool", "Read a pool with its members, their leases and its queue"),
		func(ctx context.Context, in *named) (*reply[api.Pool], error) {
			return answer(s.as(ctx).Pool(ctx, in.Name))
		})
	save := operation("PUT /pools/{name}", "save-pool", "Add or replace a pool; members that stay keep their state")
	save.SkipValidateBody = true
	route(s, api.Administer, save, s.savePool)
	route(s, api.Administer, operation("DELETE /pools/{name}", "delete-pool", "Delete a pool that nothing uses"),
		func(ctx context.Context, in *named) (*struct{}, error) {
			return nil, s.as(ctx).DeletePool(ctx, in.Name)
		})
	for _, v := range memberVerbs {
		op := operation(fmt.Sprintf("POST /pools/{name}/members/{member}/%s", v.verb), fmt.Sprintf("%s-member", v.verb), v.summary)
		op.RequestBody = s.bodyOf(api.MemberAct{}, v.keys)
		route(s, api.Administer, op, func(ctx context.Context, in *memberInput) (*reply[api.Pool], error) {
			return answer(s.as(ctx).SteerMember(ctx, in.Name, in.Member, v.verb, *cmp.Or(in.Body, &api.MemberAct{})))
		})
	}
}

func (s *Server) savePool(ctx context.Context, in *savePoolInput) (*reply[api.Pool], error) {
	pool, err := job.DecodePool(in.Body.document)
	if err != nil {
		return nil, err
	}
	return answer(s.as(ctx).SavePool(ctx, in.Name, pool))
}
