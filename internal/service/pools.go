package service

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/job"
)

// SavePool adds or replaces a pool. Members that stay keep their state.
func (s Service) SavePool(ctx context.Context, name string, pool job.Pool) (api.Pool, error) {
	if err := s.caller.Require(api.Administer); err != nil {
		return api.Pool{}, err
	}
	if err := s.instance.Inquiries.SavePool(ctx, name, pool, s.actor()); err != nil {
		return api.Pool{}, err
	}
	return s.Pool(ctx, name)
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
