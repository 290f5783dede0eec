package inquiries

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/store"
)

// maxMemberReason is the longest reason for taking a member out of service.
const maxMemberReason = 2000

// SavePool checks a pool and saves it. Secrets that were shown masked are kept.
func (e *Coordinator) SavePool(ctx context.Context, name string, pool job.Pool, caller Caller, seen *time.Time) error {
	if err := job.ValidateName("name", name); err != nil {
		return err
	}
	earlier, err := e.Store.ListPools(ctx, name)
	if err != nil {
		return err
	}
	pool.Members = slices.Clone(pool.Members)
	known := map[string]job.Member{}
	for _, saved := range earlier {
		for _, old := range saved.Members {
			known[old.Spec.Name] = old.Spec
		}
	}
	for i, member := range pool.Members {
		if pool.Members[i], err = member.Unmasked(known[member.Name]); err != nil {
			return fmt.Errorf("member %s: %w", member.Name, err)
		}
	}
	if err := pool.Validate(); err != nil {
		return err
	}
	return e.Store.SavePool(ctx, name, pool.WithDefaults(), caller.Name, seen)
}

// SteerMember drains, reserves or releases a member of a pool.
func (e *Coordinator) SteerMember(ctx context.Context, pool, member string, verb api.MemberVerb, act api.MemberAct, caller Caller) error {
	standby := store.Standby{Reason: strings.TrimSpace(act.Reason), Actor: caller.Name, For: time.Duration(act.For)}
	switch {
	case len(standby.Reason) > maxMemberReason:
		return refusal.TooLarge("reason", "the reason is longer than %d bytes; link to the rest", maxMemberReason)
	case act.For != 0 && verb != api.Reserve:
		return refusal.Invalid("for", "only a reservation ends by itself; leave out its time, or reserve the member")
	case verb == api.Drain:
		standby.Status = record.Drained
	case verb == api.Reserve:
		standby.Status = record.Reserved
	case verb == api.Release:
		standby = store.Standby{}
	default:
		return refusal.Invalid("verb", "a member cannot be told to %q; give drain, reserve or release", verb)
	}
	return e.Store.SetStandby(ctx, pool, member, standby)
}

// checkPlace refuses a job that is known not to run where it is meant to.
func (e *Coordinator) checkPlace(ctx context.Context, spec job.Spec) error {
	members := []job.Member{{}}
	if spec.Pool != "" {
		pool, err := e.Store.Pool(ctx, spec.Pool)
		if _, unknown := errors.AsType[*refusal.Error](err); unknown {
			return refusal.Invalid("pool", "%v", err)
		} else if err != nil {
			return err
		}
		members = nil
		for _, member := range pool.Members {
			if member.Status == "" {
				members = append(members, member.Spec)
			}
		}
	}
	if e.CheckRunner == nil || !spec.Runner.Remote() {
		return nil
	}
	return e.CheckRunner(ctx, spec, members)
}
