package inquiries

import (
	"context"
	"math"
	"slices"

	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/stats"
	"bisectd/internal/store"
)

// A commit that gives other results than it did shows that something besides the code has changed. The
// earlier ones are the reused runs that fresh ones contradicted or, where the ends are alike, the job's series.

// earlier is what a candidate gave before this inquiry, with the last of those runs or else of the series' points.
type earlier struct {
	candidate record.CandidateTree
	values    []float64
	lastRun   *record.Run
	lastPoint record.Point
}

// findRerun adds to a conclusion the commit whose results have changed most, if any has.
func (e *Coordinator) findRerun(ctx context.Context, s *snapshot, step *store.Step) (err error) {
	if step.State.Open() || s.Spec.Judge == job.Spread || s.Spec.Measures() && step.Standing.Metric == nil {
		return nil
	}
	candidates := s.contradicted(step.Standing.Metric)
	if len(candidates) == 0 && cleared(*step) && s.Job != "" && s.Spec.Measures() {
		if candidates, err = e.inSeries(ctx, s, *step.Standing.Metric); err != nil {
			return err
		}
	}
	fresh := slices.DeleteFunc(s.counted(), func(run record.Run) bool { return run.Reused })
	most := leastMove
	for _, then := range candidates {
		values, last := s.levelsOf(at(fresh, then.candidate), step.Standing.Metric)
		if len(values) == 0 {
			continue
		}
		rerun := record.Rerun{Commit: then.candidate.Commit, Then: s.occasion(then.values), Now: s.occasion(values)}
		change := math.Abs(rerun.Now.Level - rerun.Then.Level)
		if s.Spec.Measures() {
			change /= math.Abs(rerun.Then.Level)
		}
		if !(change > most) || then.lastRun == nil && !stats.MediansDiffer(then.values, values, 1-float64(s.Spec.Confidence)) {
			continue
		}
		rerun.Then.At, rerun.Then.Machine = then.lastPoint.MeasuredAt, then.lastPoint.Machine
		for occasion, run := range map[*record.Occasion]*record.Run{&rerun.Then: then.lastRun, &rerun.Now: last} {
			if run == nil {
				continue
			}
			attempts, err := e.Store.Attempts(ctx, run.ID)
			if err != nil {
				return err
			}
			occasion.At, occasion.Machine = *run.FinishedAt, attempts[len(attempts)-1].Result.Machine
		}
		most, step.Standing.Rerun = change, &rerun
	}
	return nil
}

func (s *snapshot) occasion(values []float64) record.Occasion {
	if s.Spec.Measures() {
		return record.Occasion{Level: stats.Median(values), Runs: len(values)}
	}
	failures := len(slices.DeleteFunc(slices.Clone(values), func(failed float64) bool { return failed == 0 }))
	return record.Occasion{Level: float64(failures) / float64(len(values)), Runs: len(values)}
}

// levelsOf returns the value of each run that gave one, which is 1 for a failure, and the last such run.
func (s *snapshot) levelsOf(runs []record.Run, metric *record.Metric) (values []float64, last *record.Run) {
	for _, run := range runs {
		sample := s.sample(run)
		value, given := sample.Value, s.informative(run) && !sample.TimedOut
		if s.Spec.Metric.Several() {
			value, given = sample.Values[metric.Name]
		} else if sample.Failed {
			value = 1
		}
		if given {
			values, last = append(values, value), &run
		}
	}
	return values, last
}

func (s *snapshot) isSetAside(run record.Run) bool { return slices.Contains(s.setAside, run.ID) }

// contradicted returns the reused runs of plain commits that no longer count.
func (s *snapshot) contradicted(metric *record.Metric) (all []earlier) {
	runs := slices.DeleteFunc(s.counted(), func(run record.Run) bool {
		return !run.Reused || !s.isSetAside(run) || !run.Candidate.OnMainLine()
	})
	for len(runs) > 0 {
		then := earlier{candidate: runs[0].Candidate}
		if then.values, then.lastRun = s.levelsOf(at(runs, then.candidate), metric); then.lastRun != nil {
			all = append(all, then)
		}
		runs = slices.DeleteFunc(runs, func(run record.Run) bool { return sameCandidate(run.Candidate, then.candidate) })
	}
	return all
}

// inSeries returns what the job's series has of the two ends.
func (e *Coordinator) inSeries(ctx context.Context, s *snapshot, metric record.Metric) (all []earlier, err error) {
	for _, end := range []record.CandidateTree{s.good, s.bad} {
		if !end.OnMainLine() || end.Patch != nil || len(end.Settings) > 0 {
			continue
		}
		points, err := e.Store.PointsAt(ctx, s.Job, record.Series{Kind: regression.Metric, Name: metric.Name, Unit: metric.Unit, Variant: s.Spec.OwnVariant()}, end.Commit)
		if err != nil {
			return nil, err
		}
		then := earlier{candidate: end}
		for _, point := range points {
			then.values, then.lastPoint = append(then.values, point.Value), point
		}
		if len(points) > 0 {
			all = append(all, then)
		}
	}
	return all, nil
}
