package service

import (
	"context"

	"bisectd/internal/api"
)

// RunPatch returns the patch that makes a run's tree from its commit, for a person who tests it in a clone of their own.
func (s Service) RunPatch(ctx context.Context, run int64) ([]byte, error) {
	if err := s.caller.Require(api.Operate); err != nil {
		return nil, err
	}
	return s.instance.Inquiries.RunPatch(ctx, run)
}
