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

// DeleteJob removes a job with its series. Its bisections and runs stay.
func (s Service) DeleteJob(ctx context.Context, name string) error {
	if err := s.caller.Require(api.Administer); err != nil {
		return err
	}
	return s.instance.Store.DeleteJob(ctx, name)
}
