package inquiries

import (
	"context"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
)

// lineOf returns a first-parent chain, oldest first, with its merges and reverts.
func lineOf(ctx context.Context, mirror *git.Mirror, commits []git.Commit) (stages.Line, error) {
	reverts, err := mirror.Reverts(ctx, commits)
	return lineWith(commits, reverts), err
}

func lineWith(commits []git.Commit, reverts []git.Revert) stages.Line {
	line := stages.Line{Commits: make([]string, len(commits))}
	for i, c := range commits {
		line.Commits[i] = c.Hash
		if c.IsMerge() {
			line.Merges = append(line.Merges, i)
		}
	}
	for _, revert := range reverts {
		line.Reverts = append(line.Reverts, stages.Revert(revert))
	}
	return line
}
