package terminal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/render"
	"bisectd/internal/runner/outcome"
)

const (
	// shownAlike is how many runs of one commit that end alike get a line each.
	shownAlike = 2
	// longestSilence keeps a log alive, and gives slow runs a line each.
	longestSilence = 30 * time.Second
)

// fold gathers the runs that only repeat what earlier lines said.
type fold struct {
	seen map[string]int
	held []api.Run
}

// tested names a run's commit with its changes.
func tested(run api.Run) string {
	return strings.TrimSpace(plain.Short(run.Commit) + " " + render.Changes(run))
}

// hold keeps a run back if it is a repeat. A value, a retry and a build are always news.
func (f *fold) hold(metric *api.Metric, run api.Run) bool {
	if metric != nil || run.Retries > 0 || run.BuildSeconds > 0 || run.Outcome != outcome.Pass && run.Outcome != outcome.Failure {
		return false
	}
	if f.seen == nil {
		f.seen = map[string]int{}
	}
	key := tested(run) + string(run.Outcome)
	if f.seen[key]++; f.seen[key] <= shownAlike {
		return false
	}
	f.held = append(f.held, run)
	return true
}

// summary says "205 more runs: 100 passed at 3f2a91c; 103 passed and 2 failed at 77ab282".
func (f *fold) summary() string {
	var commits []string
	counts := map[string]map[outcome.Kind]int{}
	for _, run := range f.held {
		commit := tested(run)
		if !slices.Contains(commits, commit) {
			commits, counts[commit] = append(commits, commit), map[outcome.Kind]int{}
		}
		counts[commit][run.Outcome]++
	}
	for i, commit := range commits {
		var parts []string
		if n := counts[commit][outcome.Pass]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " passed"))
		}
		if n := counts[commit][outcome.Failure]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " failed"))
		}
		commits[i] = strings.Join(parts, " and ") + " at " + commit
	}
	return render.Count(len(f.held), "more run") + ": " + strings.Join(commits, "; ")
}
