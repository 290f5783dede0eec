package service

import (
	"context"
	"fmt"
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// Patch returns the patch that makes a comparison's B from its A, or the parts of a bisection's culprits.
func (s Service) Patch(ctx context.Context, id int64) (api.Patch, error) {
	inquiry, err := s.instance.Store.Inquiry(ctx, id)
	if err != nil || inquiry.Kind != record.Bisection {
		return s.Reader.Patch(ctx, id)
	}
	standing := inquiry.Standing.Bisection
	if bisect.State(inquiry.State) != bisect.Found || !slices.ContainsFunc(standing.Culprits, func(c stages.Culprit) bool { return c.Split != nil }) {
		return api.Patch{}, refusal.NotFound("bisection %d has no patch, since it has not split a culprit; `bisectd split %[1]d` does that", id)
	}
	mirror, err := s.instance.Inquiries.Mirror(ctx, inquiry.Spec)
	if err != nil {
		return api.Patch{}, err
	}
	patch := api.Patch{Name: api.PartsPatch(id)}
	for _, c := range standing.Culprits {
		if c.Split == nil {
			continue
		}
		parts, base, err := mirror.Patch(ctx, record.InGit(c.Split.Selection))
		if err != nil {
			return api.Patch{}, err
		}
		patch.Content = fmt.Appendf(patch.Content, "The parts of %s that show its change on %s.\n\n%s", plain.Short(c.Split.Selection.Last), base, parts)
	}
	return patch, nil
}
