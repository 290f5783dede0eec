package inquiries

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/stats"
	"bisectd/internal/store"
)

// mostSlowdown is how many times as long a run is taken to last, at worst, beside a build at the lowest priority.
const mostSlowdown = 10

// BuildFinder returns the builds on this machine that could serve an assignment of any candidate.
type BuildFinder func(store.Assignment) []attempt.Built

func (e *Coordinator) findBuilds(s *snapshot, conditions job.Conditions) []attempt.Built {
	find := e.FindBuilds.Load()
	if find == nil || s.Kind != record.Bisection || s.Spec.Runner != job.Local || s.Spec.Build == "" {
		return nil
	}
	return (*find)(store.Assignment{Spec: s.Spec, Conditions: conditions, Asked: s.CreatedAt, Incremental: !s.Standing.Builds.Stale})
}

// prebuilt returns the candidates whose builds are there, and have cost this inquiry's runs nothing.
func (s *snapshot) prebuilt() (candidates []stages.Candidate) {
	paid := map[string]bool{}
	for _, run := range s.runs {
		if !run.Reused && (run.InFlight() || run.Reading.BuildSeconds > 0) {
			paid[run.Candidate.Key()] = true
		}
	}
	for _, build := range s.built {
		own := len(build.Reverts) - len(s.Spec.Revert)
		if own < 0 || !slices.Equal(build.Reverts[own:], s.Spec.Revert) {
			continue
		}
		if candidate := (stages.Candidate{Commit: build.Commit, Onto: build.Onto, Reverts: build.Reverts[:own]}); !paid[candidate.Key()] {
			candidates = append(candidates, candidate)
		}
	}
	return candidates
}

// nextBuildSeconds is what the build of a further commit is likely to take, given the mean of this inquiry's.
// Earlier searches' builds tell where it has made none, and incremental ones where the next will be so.
func (s *snapshot) nextBuildSeconds(mean float64) float64 {
	incremental := len(s.Spec.Keep) > 0 && !s.builds.Stale
	var seconds []float64
	for _, build := range s.built {
		if build.Incremental == incremental {
			seconds = append(seconds, build.Seconds)
		}
	}
	if len(seconds) == 0 || mean > 0 && !incremental {
		return mean
	}
	return stats.Median(seconds)
}

// Foresee returns the candidates that an inquiry will run on clean builds once its one run in flight has
// ended, well or badly. It returns none where a build beside that run could change its result.
func (e *Coordinator) Foresee(ctx context.Context, id int64) (next []record.CandidateTree, err error) {
	s, _, err := e.load(ctx, id)
	if s == nil {
		return nil, err
	}
	defer e.cache.keep(id, &s.kept)
	last := len(s.runs) - 1
	if len(s.inFlight()) != 1 || s.runs[last].Isolation != nil || !s.bearsLoad() {
		return nil, nil
	}
	for _, example := range s.examples() {
		future := *s
		future.runs, future.lossy = slices.Clone(s.runs), nil
		example.Candidate, example.Reused = s.runs[last].Candidate, false
		future.runs[last] = example
		step, err := e.decide(ctx, &future)
		if err != nil {
			return nil, err
		}
		for i, candidate := range step.Next {
			known := slices.ContainsFunc(next, func(c record.CandidateTree) bool { return sameCandidate(c, candidate) })
			if !known && !step.OwnCaches && step.Isolation == nil && step.Watches[i] == nil && !slices.Contains(step.Incremental, candidate.Key()) && len(at(s.runs[last:], candidate)) == 0 {
				next = append(next, candidate)
			}
		}
	}
	return next, nil
}

// bearsLoad says that no run's result depends on the clock, as far as can be told: by its metric, its timeout or a race.
func (s *snapshot) bearsLoad() bool {
	spec, metric := s.Spec, s.Standing.Metric
	untimed := !spec.Measures() || !spec.Metric.Several() && metric != nil && measure.Untimed(metric.Unit)
	nearTimeout := func(run record.Run) bool {
		return mostSlowdown*run.Reading.Seconds > time.Duration(spec.Timeout).Seconds()
	}
	unhurried := spec.Timeout == 0 || len(s.finished()) > 0 && !slices.ContainsFunc(s.finished(), nearTimeout)
	return untimed && unhurried && s.Kind != record.Measurement && s.steady(s.runsByBuild())
}

// examples returns ways in which a run may end: as a pass and a failure, or with the least and the most value so far.
func (s *snapshot) examples() []record.Run {
	running := s.runs[len(s.runs)-1]
	if s.Spec.Measures() {
		valued := slices.DeleteFunc(s.counted(), func(run record.Run) bool { return run.Reading.Value == nil })
		if len(valued) == 0 {
			return nil
		}
		byValue := func(a, b record.Run) int { return cmp.Compare(*a.Reading.Value, *b.Reading.Value) }
		return []record.Run{slices.MinFunc(valued, byValue), slices.MaxFunc(valued, byValue)}
	}
	var examples []record.Run
	for _, kind := range []outcome.Kind{outcome.Failure, outcome.Pass} {
		example := running
		example.State, example.FinishedAt, example.Reading = record.RunDone, running.StartedAt, &record.Reading{Outcome: kind}
		for _, run := range s.counted() {
			if run.Reading.Outcome == kind {
				example.Reading = run.Reading
			}
		}
		examples = append(examples, example)
	}
	return examples
}
