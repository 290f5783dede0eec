package server

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/runner/remote"
	"bisectd/internal/store"
)

// attemptRoutes answers `bisectd exec`, which has tokens of its own.
func (s *Server) attemptRoutes() {
	s.Instance.PublicURL = s.PublicURL()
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
	s.Metrics.MustRegister(poolCensus{s.Instance.Store})
	route(s, api.Read, operation("GET /pools", "list-pools", "List the pools by name"),
		func(ctx context.Context, _ *struct{}) (*reply[api.Page[api.Pool]], error) {
			return answer(s.view(ctx).Pools(ctx))
		})
	route(s, api.Read, operation("GET /pools/{name}", "get-pool", "Read a pool with its members, their leases and its queue"),
		func(ctx context.Context, in *named) (*reply[api.Pool], error) {
			return answer(s.view(ctx).Pool(ctx, in.Name))
		})
	save := operation("PUT /pools/{name}", "save-pool", "Add or replace a pool; members that stay keep their state")
	save.SkipValidateBody = true
	route(s, api.Administer, save, s.savePool)
	route(s, api.Administer, operation("DELETE /pools/{name}", "delete-pool", "Delete a pool that nothing uses"),
		func(ctx context.Context, in *named) (*struct{}, error) {
			return nil, s.Instance.Store.DeletePool(ctx, in.Name)
		})
	for _, v := range memberVerbs {
		op := operation(fmt.Sprintf("POST /pools/{name}/members/{member}/%s", v.verb), fmt.Sprintf("%s-member", v.verb), v.summary)
		op.RequestBody = s.bodyOf(api.MemberAct{}, v.keys)
		route(s, api.Administer, op, func(ctx context.Context, in *memberInput) (*reply[api.Pool], error) {
			if err := s.Instance.Inquiries.SteerMember(ctx, in.Name, in.Member, v.verb, *cmp.Or(in.Body, &api.MemberAct{}), caller(ctx)); err != nil {
				return nil, err
			}
			return answer(s.view(ctx).Pool(ctx, in.Name))
		})
	}
}

func (s *Server) savePool(ctx context.Context, in *savePoolInput) (*reply[api.Pool], error) {
	pool, err := job.DecodePool(in.Body.document)
	if err == nil {
		err = s.Instance.Inquiries.SavePool(ctx, in.Name, pool, caller(ctx))
	}
	if err != nil {
		return nil, err
	}
	return answer(s.view(ctx).Pool(ctx, in.Name))
}

var (
	memberState    = prometheus.NewDesc("bisectd_pool_member_state", "1 for the state that a pool's member is in.", []string{"pool", "member", "state"}, nil)
	memberSeconds  = prometheus.NewDesc("bisectd_pool_member_state_seconds", "How long it has been in that state.", []string{"pool", "member"}, nil)
	memberAttempts = prometheus.NewDesc("bisectd_pool_member_attempts_total", "Its attempts, by how they ended.", []string{"pool", "member", "ending"}, nil)
	poolQueued     = prometheus.NewDesc("bisectd_pool_queued_runs", "The runs that wait for a member.", []string{"pool"}, nil)
)

// poolCensus reads the pools at each scrape.
type poolCensus struct{ store *store.Store }

// Describe says nothing, which lets Collect leave out what it cannot read.
func (poolCensus) Describe(chan<- *prometheus.Desc) {}

func (c poolCensus) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), censusTimeout)
	defer cancel()
	pools, err := c.store.ListPools(ctx, "")
	if err != nil {
		return
	}
	for _, pool := range pools {
		metrics <- prometheus.MustNewConstMetric(poolQueued, prometheus.GaugeValue, float64(pool.Queued), pool.Name)
		for _, m := range pool.Members {
			add := func(about *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
				metrics <- prometheus.MustNewConstMetric(about, kind, value, append([]string{pool.Name, m.Spec.Name}, labels...)...)
			}
			for _, state := range store.MemberStates {
				add(memberState, prometheus.GaugeValue, map[record.MemberState]float64{m.State: 1}[state], string(state))
			}
			add(memberSeconds, prometheus.GaugeValue, max(0, time.Since(m.ChangedAt).Seconds()))
			add(memberAttempts, prometheus.CounterValue, float64(m.Results), string(record.WithResult))
			add(memberAttempts, prometheus.CounterValue, float64(m.Faults), string(record.WithFault))
		}
	}
}
