package service

import (
	"context"

	"bisectd/internal/api"
)

// SaveJob checks a job as far as can be done without running it, and adds or replaces it.
func (s Service) SaveJob(ctx context.Context, edit api.JobEdit) (api.Job, error) {
	if err := s.caller.Require(api.Administer); err != nil {
		return api.Job{}, err
	}
	saved, err := s.instance.Inquiries.SaveJob(ctx, edit, s.actor())
	return s.JobOf(saved), err
}

// JobVersions lists what saves have replaced of a job. A secret may have been taken out of one, so only administrators see them.
func (s Service) JobVersions(ctx context.Context, name string, paging api.Paging) (api.Page[api.JobVersion], error) {
	if err := s.caller.Require(api.Administer); err != nil {
		return api.Page[api.JobVersion]{}, err
	}
	return s.Reader.JobVersions(ctx, name, paging)
}

// RestoreJob saves an earlier version of a job again.
func (s Service) RestoreJob(ctx context.Context, name string, version int) (api.Job, error) {
	if err := s.caller.Require(api.Administer); err != nil {
		return api.Job{}, err
	}
	saved, err := s.instance.Store.RestoreJob(ctx, name, version, s.actor().Name)
	return s.JobOf(saved), err
}

// DeleteJob removes a job with its series. Its bisections and runs stay.
func (s Service) DeleteJob(ctx context.Context, name string) error {
	if err := s.caller.Require(api.Administer); err != nil {
		return err
	}
	return s.instance.Store.DeleteJob(ctx, name)
}
