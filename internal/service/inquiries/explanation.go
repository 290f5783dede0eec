package inquiries

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/store"
)

// explainCulprits adds to an answer what helps to see why each culprit is one.
func (e *Coordinator) explainCulprits(ctx context.Context, s *snapshot, step *store.Step) error {
	if step.State != record.State(bisect.Found) {
		return nil
	}
	culprits := step.Standing.Bisection.Culprits
	culprits = culprits[:min(len(culprits), mostExplained)]
	if s.Spec.Explain != "" && !s.Unasked {
		var wanted []record.CandidateTree
		for _, c := range culprits {
			if typical, found := s.typicalRuns(c); found && c.RevertedBy == "" {
				sides := s.sidesOf(c, typical)
				wanted = append(wanted, sides[:]...)
			}
		}
		if waits, err := e.awaitExplain(ctx, s, step, wanted); waits || err != nil {
			return err
		}
	}
	for _, c := range culprits {
		explanation, notes, err := e.explanation(ctx, s, c)
		if err != nil {
			return err
		}
		step.Standing.Explanations, step.Standing.Notes = append(step.Standing.Explanations, explanation), append(step.Standing.Notes, notes...)
	}
	return nil
}

func (e *Coordinator) explanation(ctx context.Context, s *snapshot, c stages.Culprit) (x record.Explanation, notes []string, err error) {
	if c.Setting == nil {
		x.Files, x.FileCount = e.changedFiles(ctx, s, c)
	}
	runs, found := s.typicalRuns(c)
	if !found {
		return x, nil, nil
	}
	sides := s.sidesOf(c, runs)
	if x.Message, err = e.complaint(ctx, s, runs); err != nil {
		return x, nil, err
	}
	if x.Moved, err = e.alsoMoved(ctx, s, sides); err != nil {
		return x, nil, err
	}
	explained, notes, found := s.explainedBy(sides)
	if found {
		runs, x.ExplainRuns = explained, []int64{explained[0].ID, explained[1].ID}
	}
	if x.Artifacts, x.Profiles, err = e.compareArtifacts(ctx, runs); err == nil && found && len(notes)+len(x.Profiles) == 0 {
		notes = append(notes, fmt.Sprintf("The command of --explain gave no pprof profile or folded stacks on both sides; `bisectd logs %d` and `bisectd logs %d` have its output. "+
			"Name its files with --artifacts to keep them.", runs[0].ID, runs[1].ID))
	}
	for _, diff := range x.Profiles {
		confirmedFirst(diff.Grown, c.Metrics, x.Moved)
	}
	return x, notes, err
}

// changedFiles gives none where git cannot tell, since no answer waits for them.
func (e *Coordinator) changedFiles(ctx context.Context, s *snapshot, c stages.Culprit) (listed []record.ChangedFile, count int) {
	mirror, err := e.Mirror(ctx, s.Spec)
	if err != nil {
		return nil, 0
	}
	files, _ := mirror.ChangedFiles(ctx, c.Suspects[0], c.Suspects[len(c.Suspects)-1])
	for _, file := range files[:min(len(files), mostListed)] {
		listed = append(listed, record.ChangedFile(file))
	}
	return listed, len(files)
}

// countedAttempt is the number of the attempt that gave a run's result.
func countedAttempt(run record.Run) int {
	if run.Reading.LossCounts {
		return run.Reading.Loss.First
	}
	return run.Attempts
}

// complaint returns what the bad run says of its failure, if it failed and the good one did not.
func (e *Coordinator) complaint(ctx context.Context, s *snapshot, runs pair) (string, error) {
	if bad := runs[1].Reading.Outcome; runs[0].Reading.Outcome != outcome.Pass || bad != outcome.Failure && bad != outcome.Timeout {
		return "", nil
	}
	var outputs [2][]byte
	for side, run := range runs {
		var err error
		if outputs[side], err = e.output(ctx, run.ID, countedAttempt(run), attempt.Command); err != nil {
			return "", err
		}
	}
	sought := func(line string) bool { return s.Spec.Test != "" && strings.Contains(line, s.Spec.Test) }
	if s.Spec.FailurePattern != "" {
		sought = regexp.MustCompile(s.Spec.FailurePattern).MatchString
	}
	return cmp.Or(stages.Complaint(outputs[1], outputs[0], sought), runs[1].Reading.Detail), nil
}

// alsoMoved returns the metrics that are not judged, and differ between a culprit's two sides.
func (e *Coordinator) alsoMoved(ctx context.Context, s *snapshot, sides [2]record.CandidateTree) ([]record.Moved, error) {
	if s.Spec.Find == job.Fix {
		sides[0], sides[1] = sides[1], sides[0]
	}
	runs := slices.DeleteFunc(s.counted(), func(run record.Run) bool {
		return run.Reading.Outcome != outcome.Pass && run.Reading.Outcome != outcome.Failure || s.isSetAside(run)
	})
	var metrics [2]map[string]measure.Measurement
	for side, candidate := range sides {
		own := at(runs, candidate)
		if len(own) < 2 {
			return nil, nil // One run says nothing of the noise.
		}
		var err error
		if metrics[side], err = e.measured(ctx, own); err != nil {
			return nil, err
		}
	}
	moved := cmp.Or(unjudged(metrics[0], metrics[1], 1-float64(s.Spec.Confidence)), &record.Unjudged{}).Moved
	moved = slices.DeleteFunc(moved, func(m record.Moved) bool { return s.judges(m.Name) })
	return moved[:min(len(moved), mostListed)], nil
}
