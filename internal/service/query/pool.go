package query

import (
	"cmp"
	"context"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/record"
)

// shownQueue is how many of a pool's waiting runs are listed.
const shownQueue = 100

// Pools lists all pools by name.
func (v Reader) Pools(ctx context.Context) (api.Page[api.Pool], error) {
	pools, err := v.db.ListPools(ctx, "")
	page := api.Page[api.Pool]{Items: make([]api.Pool, len(pools))}
	for i := 0; i < len(pools) && err == nil; i++ {
		page.Items[i], err = v.pool(ctx, pools[i])
	}
	return page, err
}

// Pool returns one pool.
func (v Reader) Pool(ctx context.Context, name string) (api.Pool, error) {
	pool, err := v.db.Pool(ctx, name)
	if err != nil {
		return api.Pool{}, err
	}
	return v.pool(ctx, pool)
}

func (v Reader) pool(ctx context.Context, p record.Pool) (api.Pool, error) {
	queue, err := v.db.PoolQueue(ctx, p.Name, shownQueue)
	p.Spec.Members = convert(p.Members, func(m record.Member) job.Member {
		if v.showsEnv {
			return m.Spec.Redacted()
		}
		return m.Spec.WithoutValues()
	})
	members := convert(p.Members, func(m record.Member) api.Member { return member(m, p.Spec.CleanUp != "") })
	return api.Pool{
		Name: p.Name, Health: poolHealth(p.Members), Members: members, Queued: p.Queued,
		Queue: convert(queue, func(q record.QueuedRun) api.QueuedRun {
			return api.QueuedRun{Run: q.Run, Inquiry: q.Inquiry, Kind: string(q.Kind), Job: q.Job, Commit: q.Commit, Priority: q.Priority, Since: q.CreatedAt}
		}),
		Spec: p.Spec, UpdatedBy: p.UpdatedBy, UpdatedAt: p.UpdatedAt,
	}, err
}

func poolHealth(members []record.Member) string {
	serving := 0
	for _, m := range members {
		if m.Status == "" && m.Dirty == "" {
			serving++
		}
	}
	switch serving {
	case len(members):
		return "healthy"
	case 0:
		return "unavailable"
	}
	return "degraded"
}

func member(m record.Member, cleaned bool) api.Member {
	shown := api.Member{
		Name: m.Spec.Name, State: string(m.State), Reason: cmp.Or(m.Reason, m.Dirty), By: m.SetBy, Until: m.Until, Since: m.ChangedAt,
		Results: m.Results, Faults: m.Faults, LastFault: m.LastFault, FailedRun: m.FailedRun, FailedAttempt: m.FailedAttempt,
		NeedsPerson: m.State == record.Quarantined || m.State == record.Dirty && !cleaned,
	}
	if m.Status != m.State {
		shown.Then = string(m.Status)
	}
	if m.State == record.Leased {
		shown.Lease = &api.Lease{Run: m.Run, Inquiry: m.Inquiry, Job: m.Job, Commit: m.Commit, Phase: m.Phase}
	}
	return shown
}
