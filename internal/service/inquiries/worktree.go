package inquiries

import (
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/plain"
	"bisectd/internal/record"
)

// workTreePaths returns what a run used of the user's own work tree.
func workTreePaths(run record.Run) []string {
	if run.Reading == nil || run.Reading.WorkTree == nil {
		return nil
	}
	return run.Reading.WorkTree.Paths
}

// untested says why the ends cannot be called alike: every run of one of them
// kept another commit's copy of a file, or used the same path in the user's work tree.
// One run shows little, since an editor opens files too.
func (s *snapshot) untested(concluded record.State) *obstacle {
	if !slices.Contains([]record.State{record.State(bisect.NoRegression), record.State(bisect.Inconclusive), record.State(compare.Same)}, concluded) {
		return nil
	}
	for _, end := range []record.CandidateTree{s.good, s.bad} {
		runs := slices.DeleteFunc(at(s.counted(), end), func(run record.Run) bool {
			return run.Reused || run.ID <= s.ForgivenThrough || run.Origin != record.Planned
		})
		if len(runs) == 0 {
			continue
		}
		if !slices.ContainsFunc(runs, func(run record.Run) bool { return run.Reading.StaleCopy == "" }) {
			return &obstacle{message: fmt.Sprintf("the runs did not test their commits: their results depend on which commit ran first, since every run of %s left %s as another commit's run had copied it; "+
				"copy it in every run, into an empty folder, or keep it in the checkout", plain.Short(end.Commit), plain.Line(runs[0].Reading.StaleCopy))}
		}
		if found := keptProduct(end, runs); found != nil {
			return found
		}
		for _, path := range workTreePaths(runs[0]) {
			if slices.ContainsFunc(runs, func(run record.Run) bool { return !slices.Contains(workTreePaths(run), path) }) {
				continue
			}
			remedy := "find the absolute path, link or installed package that leads there, and have the command use its own folder"
			if leads := runs[0].Reading.WorkTree.Leads; len(leads) > 0 {
				remedy = fmt.Sprintf("what leads there is %s; have the command use its own folder, by a relative path or by installing in --build", strings.Join(leads, " or "))
			}
			return &obstacle{message: fmt.Sprintf("the runs did not test their commits: every run of %s used %s, in your own work tree, which that commit has otherwise; %s",
				plain.Short(end.Commit), plain.Line(path), plain.Line(remedy))}
		}
	}
	return nil
}

// misled returns a test for the runs that kept a stale copy or product, or used what those at an end did in the user's work tree.
func (s *snapshot) misled() func(record.Run) bool {
	paths := map[string]bool{}
	for _, run := range s.runs {
		if commit := run.Candidate.Commit; commit == s.good.Commit || commit == s.bad.Commit {
			for _, path := range workTreePaths(run) {
				paths[path] = true
			}
		}
	}
	return func(run record.Run) bool {
		return run.Reading.StaleCopy != "" || keptOutside(run) || slices.ContainsFunc(workTreePaths(run), func(path string) bool { return paths[path] })
	}
}
