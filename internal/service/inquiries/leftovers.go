package inquiries

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"bisectd/internal/bisect"
	"bisectd/internal/git"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/store"
)

// What the first run leaves outside its checkout may answer for every later one, and then no order
// of runs shows it. What they read does: the first run opened a file that differs between the ends,
// the other end's did not, and neither does the first end when it is run again in a clean checkout.

// mostWatched paths are a sample large enough to hold some that a job reads.
const mostWatched = 1000

// difference returns how the ends differ, or with widening the oldest commit and the newest.
func (e *Coordinator) difference(ctx context.Context, s *snapshot) (git.Difference, error) {
	if kept := s.kept.difference; kept != nil && s.kept.differenceAt == s.HistoryRevision {
		return *kept, nil
	}
	ends := []string{s.Good, s.Bad}
	if s.Kind == record.Comparison {
		sides, err := e.Store.Candidates(ctx, s.Sides)
		if err != nil {
			return git.Difference{}, err
		}
		ends = []string{sides[0].Tree, sides[1].Tree}
	} else if s.Spec.Widen > 0 {
		history, err := e.Store.History(ctx, s.ID)
		if err != nil {
			return git.Difference{}, err
		}
		line := history.Main.Commits
		ends = []string{line[0], line[len(line)-1]}
	}
	// Where the mirror is away or lacks a tree, the runs are judged without this.
	var found git.Difference
	mirror, err := e.Mirror(ctx, s.Spec)
	if err == nil {
		found, err = mirror.Difference(ctx, ends[0], ends[1])
	}
	if err == nil {
		s.kept.difference, s.kept.differenceAt = &found, s.HistoryRevision
	}
	return found, ctx.Err()
}

// madeOnce says which path a run found there and left alone, though it is made from a file that differs between the ends.
func (e *Coordinator) madeOnce(ctx context.Context, s *snapshot, result attempt.Result) (*record.MadeOnce, error) {
	if len(result.MadeOnce) == 0 || s.Kind == record.Measurement {
		return nil, nil
	}
	difference, err := e.difference(ctx, s)
	for _, made := range slices.Backward(result.MadeOnce) { // The cache comes last.
		for _, name := range difference.Files {
			if slices.ContainsFunc(made.Sources, func(source string) bool {
				return source == "." || strings.HasPrefix(name+"/", source+"/") || doublestar.MatchUnvalidated(source, name)
			}) {
				return &record.MadeOnce{Path: made.Path, Source: name}, nil
			}
		}
	}
	return nil, err
}

// keptOutside says that a run used what was made once, where it cannot be emptied as the cache can.
func keptOutside(run record.Run) bool {
	return run.Reading.MadeOnce != nil && run.Reading.MadeOnce.Path != attempt.InCache
}

// keptProduct says why the ends cannot be called alike, if all of an end's runs used what was made once.
func keptProduct(end record.CandidateTree, runs []record.Run) *obstacle {
	if slices.ContainsFunc(runs, func(run record.Run) bool { return !keptOutside(run) }) {
		return nil
	}
	made := runs[0].Reading.MadeOnce
	return &obstacle{message: fmt.Sprintf("the runs did not test their commits: the job makes %s only where it is missing, so every run of %s used the one that was there, "+
		"though %s differs between the ends; make it in every run, or in the checkout with --build", plain.Line(made.Path), plain.Short(end.Commit), plain.Line(made.Source))}
}

// watchEnds has the first run of each end watched.
func (e *Coordinator) watchEnds(ctx context.Context, s *snapshot, step *store.Step) error {
	for i, next := range step.Next {
		ran := slices.ContainsFunc(at(s.runs, next), func(run record.Run) bool {
			return !run.Reused && (run.InFlight() || s.Spec.Build == "" || !isIncremental(run)) // A clean build will take its place.
		})
		if ran || step.OwnCaches || slices.ContainsFunc(step.Next[:i], func(c record.CandidateTree) bool { return sameCandidate(c, next) }) {
			continue
		}
		if err := e.watch(ctx, s, step, i); err != nil {
			return err
		}
	}
	return nil
}

// watch has one of a step's runs watched, if it is at an end.
func (e *Coordinator) watch(ctx context.Context, s *snapshot, step *store.Step, i int) error {
	other := s.good
	if sameCandidate(step.Next[i], s.good) {
		other = s.bad
	} else if !sameCandidate(step.Next[i], s.bad) {
		return nil
	}
	difference, err := e.difference(ctx, s)
	all := slices.Concat(difference.Files, difference.Folders)
	if err != nil || len(all) == 0 {
		return err
	}
	watch := &attempt.Watch{Against: other.Key(), Partial: len(all) > mostWatched}
	for n, size := 0, min(len(all), mostWatched); n < size; n++ {
		watch.Paths = append(watch.Paths, all[n*len(all)/size])
	}
	if step.Watches == nil {
		step.Watches = map[int]*attempt.Watch{}
	}
	step.Watches[i] = watch
	return nil
}

// watched returns an end's runs that tell what they opened of its difference from the other.
func (s *snapshot) watched(end, other record.CandidateTree) []record.Run {
	return slices.DeleteFunc(at(s.counted(), end), func(run record.Run) bool {
		return run.Reading.Watched == nil || run.Reading.Watched.Against != other.Key() || !s.informative(run)
	})
}

// openedByOne returns the paths that a run opened, and that the other end's runs are known to have left alone.
func openedByOne(first record.Run, others []record.Run) []string {
	return slices.DeleteFunc(slices.Clone(first.Reading.Watched.Opened), func(path string) bool {
		return len(others) == 0 || slices.ContainsFunc(others, func(run record.Run) bool { return !slices.Contains(run.Reading.Watched.Unopened, path) })
	})
}

// remembered returns one of some paths that a repeat of the first run did without, while it read nothing new.
func remembered(paths []string, first, repeat record.Run) string {
	before, after := first.Reading.Watched, repeat.Reading.Watched
	if after == nil || first.Reading.Outcome != repeat.Reading.Outcome || slices.ContainsFunc(after.Opened, func(path string) bool { return slices.Contains(before.Unopened, path) }) {
		return ""
	}
	if at := slices.IndexFunc(paths, func(path string) bool { return slices.Contains(after.Unopened, path) }); at >= 0 {
		return paths[at]
	}
	return ""
}

// checkLeftovers holds back an all-clear while the first run of an end may have answered for the other.
func (e *Coordinator) checkLeftovers(ctx context.Context, s *snapshot, step *store.Step) (*obstacle, error) {
	if !cleared(*step) || s.staleCache {
		return nil, nil
	}
	ends := []record.CandidateTree{s.good, s.bad}
	for i, end := range ends {
		own := s.watched(end, ends[1-i])
		if len(own) == 0 {
			continue
		}
		first := own[0]
		paths := openedByOne(first, s.watched(ends[1-i], end))
		if len(paths) == 0 {
			continue
		}
		repeats := slices.DeleteFunc(at(s.finished(), end), func(run record.Run) bool { return !run.OwnCache || !run.Watched || run.ID <= first.ID })
		if len(repeats) == 0 {
			return nil, e.repeatClean(ctx, s, step, end)
		}
		if path := remembered(paths, first, repeats[len(repeats)-1]); path != "" {
			return &obstacle{message: fmt.Sprintf("the runs did not test their commits: their results depend on which commit ran first. Run %d of %s read %s, which differs between the ends, "+
				"and after it neither end did, even in a clean checkout; find the program, image, server or database that outlives a run, make it anew in every run, and start again with --fresh",
				first.ID, plain.Short(end.Commit), plain.Line(path))}, nil
		}
	}
	step.Standing.Notes = append(step.Standing.Notes, s.unopenedNotes()...)
	return nil, nil
}

func (e *Coordinator) repeatClean(ctx context.Context, s *snapshot, step *store.Step, end record.CandidateTree) error {
	if s.spent() && len(s.inFlight()) == 0 {
		withhold(step, record.State(bisect.Inconclusive), "The ends seem alike, but the budget ended before it was checked that the first run did not answer for both.")
		return nil
	}
	withhold(step, record.Running, "The ends seem alike, but only one read a file in which they differ; running it again in a clean checkout.")
	if step.Next = nil; len(s.inFlight()) > 0 {
		return nil
	}
	end, err := e.withTree(ctx, s, end)
	if err != nil {
		return err
	}
	step.Next, step.OwnCaches = []record.CandidateTree{end}, true
	return e.watch(ctx, s, step, 0)
}

// unopenedNotes says so where the ends could not have differed by what their runs read.
func (s *snapshot) unopenedNotes() []string {
	good, bad := s.watched(s.good, s.bad), s.watched(s.bad, s.good)
	if len(good) == 0 || len(bad) == 0 || slices.ContainsFunc(slices.Concat(good, bad), func(run record.Run) bool {
		return !run.Reading.Watched.Complete || len(run.Reading.Watched.Opened) > 0
	}) {
		return nil
	}
	return []string{"Neither end's first run read any file in which the two differ. If it should have, the command tests something other than its checkout, " +
		"such as an installed copy, a running server or your own work tree."}
}
