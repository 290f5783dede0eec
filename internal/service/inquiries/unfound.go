package inquiries

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/stats"
	"bisectd/internal/store"
)

// explainUnfound adds to a step that ends without a difference what was left unexamined.
func (e *Coordinator) explainUnfound(ctx context.Context, s *snapshot, step *store.Step) (err error) {
	standing := &step.Standing
	cleared := step.State == record.State(bisect.NoRegression)
	if s.Spec.Widen > 0 && standing.Bisection != nil && (cleared || step.State == record.State(bisect.Inconclusive)) {
		if standing.Widened, err = e.widened(ctx, s, standing.Bisection); err != nil {
			return err
		}
	}
	concluded := step.State
	if err := e.checkSparse(ctx, s, step); err != nil || step.State != concluded {
		return err
	}
	if err := e.checkPooled(ctx, s, step); err != nil {
		return err
	}
	if s.Spec.Measures() || s.Spec.Test != "" || !cleared && step.State != record.State(compare.Same) {
		return nil
	}
	older, newer := s.good, s.bad
	if cleared && s.Spec.Find == job.Fix {
		older, newer = newer, older
	}
	runs := s.passedOrFailed()
	// Reused runs may have seen another machine, so they count only where fresh ones are too few to show the noise.
	const few = 3
	if fresh := slices.DeleteFunc(slices.Clone(runs), func(run record.Run) bool { return run.Reused }); min(len(at(fresh, older)), len(at(fresh, newer))) >= few {
		runs = fresh
	}
	before, err := e.measured(ctx, at(runs, older))
	if err != nil {
		return err
	}
	after, err := e.measured(ctx, at(runs, newer))
	if err != nil {
		return err
	}
	failed, err := e.unheededFailures(ctx, at(runs, s.good), at(runs, s.bad))
	if err != nil {
		return err
	}
	if standing.Unjudged = unjudged(before, after, 1-float64(s.Spec.Confidence)); len(failed) > 0 {
		standing.Unjudged = cmp.Or(standing.Unjudged, &record.Unjudged{})
		standing.Unjudged.Failed = failed
		withhold(step, record.State(bisect.Inconclusive), "The exit codes are alike, but the output shows a test that fails only on the bad side.")
		standing.Notes = append(standing.Notes, fmt.Sprintf("To judge that test, give --test %q, or have the command fail with it; a pipe needs `set -o pipefail`.", failed[0]))
	} else if standing.Unjudged != nil {
		name := "NAME"
		if moved := standing.Unjudged.Moved; len(moved) > 0 {
			name = fmt.Sprintf("%q", moved[0].Name)
		}
		standing.Notes = append(standing.Notes, "To judge a number and not the exit code, give --metric "+name+".")
	} else if cleared {
		standing.Notes = append(standing.Notes, s.unreproduced()...)
	}
	return nil
}

func (s *snapshot) passedOrFailed() []record.Run {
	return slices.DeleteFunc(s.counted(), func(run record.Run) bool {
		return run.Reading.Outcome != outcome.Pass && run.Reading.Outcome != outcome.Failure
	})
}

// unheededFailures returns the first few tests that failed in passing runs of the bad end, and never at the good one.
func (e *Coordinator) unheededFailures(ctx context.Context, good, bad []record.Run) ([]string, error) {
	bad = slices.DeleteFunc(bad, func(run record.Run) bool { return run.Reading.Outcome != outcome.Pass })
	failed := map[string]bool{}
	for side, runs := range [][]record.Run{bad, good} {
		for _, run := range runs {
			attempts, err := e.Store.Attempts(ctx, run.ID)
			if err != nil {
				return nil, err
			}
			for _, test := range attempts[len(attempts)-1].Result.Tests {
				if test.Status == measure.Failed {
					failed[test.Name] = side == 0
				}
			}
		}
	}
	maps.DeleteFunc(failed, func(_ string, onlyBad bool) bool { return !onlyBad })
	// A package or a parent fails with its test, whose name is longer.
	names := slices.SortedFunc(maps.Keys(failed), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return names[:min(len(names), mostListed)], nil
}

// widened says how far back a bisection looked, and why no further.
func (e *Coordinator) widened(ctx context.Context, s *snapshot, standing *stages.Standing) (*record.Widened, error) {
	history, err := e.Store.History(ctx, s.ID)
	if err != nil {
		return nil, err
	}
	reached, line := history.Start, history.Main.Commits
	for _, stage := range standing.Stages {
		if stage.Kind == stages.WidenStage {
			reached = min(reached, stage.Span.First)
		}
	}
	w := &record.Widened{Commits: history.Start - reached, Commit: line[reached]}
	switch {
	case standing.State == bisect.Inconclusive && (w.Commits == 0 || standing.Gradual || standing.OrderDependent):
		w = nil // It did not look back in vain.
	case standing.State == bisect.Inconclusive:
		w.Stop = record.StoppedUnsettled
	case reached > 0:
		w.Stop = record.StoppedAsNeedless
	case history.Start >= s.Spec.Widen || len(line) > git.MaxRange:
		w.Stop = record.StoppedAtLimit
	default:
		mirror, err := e.Mirror(ctx, s.Spec)
		if err != nil {
			return nil, err
		}
		if w.Stop = record.StoppedAtFirstCommit; mirror.LacksParents(w.Commit) {
			w.Stop = record.StoppedAtShallowEdge
		}
	}
	return w, nil
}

// measured returns each metric of a candidate's runs, with one value for each run.
func (e *Coordinator) measured(ctx context.Context, runs []record.Run) (map[string]measure.Measurement, error) {
	metrics := map[string]measure.Measurement{}
	// The first runs of two candidates lie closest in time, so the machine was most alike.
	for _, run := range runs[:min(len(runs), mostMeasured)] {
		attempts, err := e.Store.Attempts(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		for _, m := range attempts[len(attempts)-1].Result.Measurements {
			if known, ok := metrics[m.Name]; !ok || known.Unit == m.Unit {
				m.Values = append(known.Values, m.Value())
				metrics[m.Name] = m
			}
		}
	}
	return metrics, nil
}

// unjudged compares two candidates' metrics. It is nil if there is nothing to tell.
func unjudged(before, after map[string]measure.Measurement, errorRate float64) *record.Unjudged {
	u := &record.Unjudged{}
	for name, b := range after {
		a, ok := before[name]
		if !ok || a.Unit != b.Unit {
			continue
		}
		moved := record.Moved{Metric: record.Metric{Name: name, Unit: b.Unit, Worse: b.Worse}, Before: a.Value(), After: b.Value()}
		large := math.Abs(worsening(moved)) >= leastMove
		if measure.BuiltIn(name) {
			large = worsening(moved) >= leastOwnMove && moved.After-moved.Before >= leastOwnSeconds && len(b.Values) > 1
		} else {
			u.Metrics++
		}
		if large && stats.MediansDiffer(a.Values, b.Values, errorRate/float64(len(after))) {
			u.Moved = append(u.Moved, moved)
		}
	}
	if u.Metrics+len(u.Moved) == 0 {
		return nil
	}
	slices.SortFunc(u.Moved, func(a, b record.Moved) int {
		return cmp.Or(cmp.Compare(worsening(b), worsening(a)), cmp.Compare(a.Name, b.Name))
	})
	return u
}

// worsening is the share by which a metric got worse. From zero it is infinite.
func worsening(m record.Moved) float64 {
	share := (m.After - m.Before) / math.Abs(m.Before)
	if m.Worse == measure.Lower {
		return -share
	}
	return share
}
