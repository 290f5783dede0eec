package service

import (
	"context"

	"bisectd/internal/store"
)

// RunSeconds returns how long a run of a job is likely to take, going by its last inquiries, or 0 if none timed any.
func (s Service) RunSeconds(ctx context.Context, job string) (float64, error) {
	recent, err := s.instance.Store.ListInquiries(ctx, store.InquiryFilter{Job: job, Limit: 10})
	for _, inquiry := range recent {
		if seconds := inquiry.Standing.RunSeconds; seconds > 0 {
			return seconds, nil
		}
	}
	return 0, err
}
