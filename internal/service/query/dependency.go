package query

import (
	"bisectd/internal/api"
	"bisectd/internal/bisect/stages"
)

func bump(b stages.Bump) api.Bump {
	return api.Bump{Name: b.Name, Kind: b.Kind, From: b.From, To: b.To, Files: b.Files, Cause: b.Cause, Known: b.Via != "", Use: b.Use}
}

func (n Names) dependency(d *stages.Dependency) *api.Dependency {
	if d == nil {
		return nil
	}
	found := &api.Dependency{
		Name: d.Name, Repo: d.Repo, Suspects: d.Suspects, Merge: optional(d.Merge), Lacking: d.Lacking,
		Probability: d.Probability, Effect: effect(d.Effect, false), Dependency: n.dependency(d.Inner),
	}
	if len(d.Suspects) == 1 {
		found.Commit, found.About = &d.Suspects[0], n.Of(d.Suspects[0]).About
	}
	if merge := n.Of(d.Merge); found.PullRequest == nil && d.Merge != "" {
		found.PullRequest, found.PullRequestURL = merge.PullRequest, merge.PullRequestURL
	}
	return found
}

// commitsInside returns those that describe a culprit's dependency.
func commitsInside(d *stages.Dependency) (hashes []string) {
	for ; d != nil; d = d.Inner {
		hashes = append(hashes, d.Suspects[0], d.Merge)
	}
	return hashes
}
