package service

import (
	"context"
	"errors"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/refusal"
)

// SavePool adds or replaces a pool. Members that stay keep their state.
func (s Service) SavePool(ctx context.Context, name string, pool job.Pool) (api.Pool, error) {
	if err := s.caller.Require(api.Administer); err != nil {
		return api.Pool{}, err
	}
	return s.savePool(ctx, name, pool, nil)
}

func (s Service) savePool(ctx context.Context, name string, pool job.Pool, seen *time.Time) (api.Pool, error) {
	if err := s.instance.Inquiries.SavePool(ctx, name, pool, s.actor(), seen); err != nil {
		return api.Pool{}, err
	}
	return s.Pool(ctx, name)
}

// EditPool is SavePool for an editor, and refuses to replace what someone else has saved meanwhile.
func (s Service) EditPool(ctx context.Context, edit api.PoolEdit) (api.Pool, error) {
	if err := s.caller.Require(api.Administer); err != nil {
		return api.Pool{}, err
	}
	now, err := s.Pool(ctx, edit.Name)
	_, none := errors.AsType[*refusal.Error](err)
	switch {
	case err != nil && !none:
		return api.Pool{}, err
	case none && edit.Revision != "":
		return api.Pool{}, refusal.Conflict("pool %q was deleted while you were editing it; to have it again, add it as a new pool", edit.Name)
	case !none && edit.Revision == "":
		return api.Pool{}, refusal.Conflict("there is a pool %q already; choose another name, or edit that one", edit.Name)
	case !none && edit.Revision != now.Revision():
		return api.Pool{}, refusal.Conflict("%s saved this pool while you were editing it; make your changes to that version", now.UpdatedBy)
	}
	return s.savePool(ctx, edit.Name, edit.Spec, &now.UpdatedAt)
}

// DeletePool removes a pool that nothing uses.
func (s Service) DeletePool(ctx context.Context, name string) error {
	if err := s.caller.Require(api.Administer); err != nil {
		return err
	}
	return s.instance.Store.DeletePool(ctx, name)
}

// SteerMember drains, reserves or releases a member, and returns its pool.
func (s Service) SteerMember(ctx context.Context, pool, member string, verb api.MemberVerb, act api.MemberAct) (api.Pool, error) {
	if err := s.caller.Require(api.Administer); err != nil {
		return api.Pool{}, err
	}
	if err := s.instance.Inquiries.SteerMember(ctx, pool, member, verb, act, s.actor()); err != nil {
		return api.Pool{}, err
	}
	return s.Pool(ctx, pool)
}
