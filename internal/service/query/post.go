package query

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// posts returns what became of each inquiry's post, by its id.
func (v Reader) posts(ctx context.Context, inquiries []record.Inquiry) (map[int64]*api.Post, error) {
	var posting []int64
	for _, inquiry := range inquiries {
		if inquiry.Spec.PostToken != "" {
			posting = append(posting, inquiry.ID)
		}
	}
	stored, err := v.db.PostsOf(ctx, posting...)
	posts := map[int64]*api.Post{}
	for _, p := range stored {
		post := &api.Post{State: string(p.State), Remark: p.Remark, Comments: []api.Comment{}}
		for _, place := range p.Places {
			if place.URL != "" {
				post.Comments = append(post.Comments, api.Comment{URL: place.URL, Withdrawn: place.Withdrawn})
			}
		}
		posts[p.Inquiry] = post
	}
	return posts, err
}

// patchName is the name that a comparison's patch was given, or else one made from its content.
func patchName(inquiry record.Inquiry, patch []byte) string {
	if patch == nil || inquiry.Proposal.PatchName != "" {
		return inquiry.Proposal.PatchName
	}
	return plain.Short(job.Digest(patch)) + ".patch"
}

// Patch returns the patch that makes a comparison's B from its A.
func (v Reader) Patch(ctx context.Context, id int64) (api.Patch, error) {
	inquiry, err := v.db.Inquiry(ctx, id)
	if err != nil {
		return api.Patch{}, err
	}
	sides, err := v.db.Candidates(ctx, inquiry.Sides)
	if err != nil {
		return api.Patch{}, err
	}
	if inquiry.Kind != record.Comparison || sides[1].Patch == nil {
		return api.Patch{}, refusal.NotFound("%s %d has no patch; only a comparison whose B was a patch file has one", inquiry.Kind, id)
	}
	return api.Patch{Name: patchName(inquiry, sides[1].Patch), Content: sides[1].Patch}, nil
}
