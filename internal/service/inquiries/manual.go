package inquiries

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/runner/attempt"
)

// addRun records a run that a person made by hand: the one that waits for them, or a further one.
func (a *act) addRun(ctx context.Context) error {
	awaited, err := a.coordinator.Store.Awaited(ctx, a.inquiry)
	if err != nil {
		return err
	}
	candidate, err := a.testedByHand(ctx, awaited)
	if err != nil {
		return err
	}
	result, said, err := a.manualResult(ctx)
	if err != nil {
		return err
	}
	a.change.Run = &record.ReportedRun{Candidate: candidate, Origin: record.Manual, Result: result}
	a.change.Summary = fmt.Sprintf("added a run of %s: %s", plain.Short(candidate.Suspect()), said)
	if awaited == nil || !sameCandidate(candidate, awaited.Candidate) {
		return nil
	}
	attempts, err := a.coordinator.Store.Attempts(ctx, awaited.ID)
	if err != nil {
		return err
	}
	ready := attempts[len(attempts)-1].Result
	ready.Reported, ready.Measurements, ready.Tests, ready.Matched = result.Reported, result.Measurements, result.Tests, result.Matched
	a.change.Run.Awaited, a.change.Run.Result = awaited.ID, ready
	a.change.Summary = fmt.Sprintf("made run %d by hand: %s", awaited.ID, said)
	return nil
}

// testedByHand returns what the person has tested. The commit of the awaited run stands for that run, with its changes.
func (a *act) testedByHand(ctx context.Context, awaited *record.AwaitedRun) (none record.CandidateTree, err error) {
	inquiry := a.inquiry
	// Its hash needs no look at git, nor to be on any of the job's refs.
	const shortest = 4
	names := func(c record.CandidateTree) bool {
		return len(a.Commit) >= shortest && strings.HasPrefix(c.Commit, strings.ToLower(a.Commit)) || a.Commit == c.Suspect()
	}
	switch {
	case awaited != nil && (a.Run == 0 || a.Run == awaited.ID) && (a.Commit == "" || names(awaited.Candidate)):
		return awaited.Candidate, nil
	case a.Run != 0 && awaited != nil && a.Run == awaited.ID:
		return none, refusal.Invalid("commit", "run %d is of %s, and not of %s; give the run or the commit", a.Run, plain.Short(awaited.Candidate.Commit), a.Commit)
	case a.Run != 0:
		return none, refusal.Conflict("run %d does not wait for a result, and may have one already; `bisectd next %d` says which does", a.Run, inquiry.ID)
	case a.Commit == "" && inquiry.Spec.Runner == job.ByHand:
		return none, refusal.Conflict("no run waits for a result; `bisectd next %d` says what to test, or name the commit that you tested", inquiry.ID)
	}
	candidate, err := a.namedByHand(ctx)
	if err == nil && awaited != nil && len(candidate.Settings) == 0 && candidate.Commit == awaited.Candidate.Commit {
		return awaited.Candidate, nil
	}
	return candidate, err
}

// namedByHand returns the side of a comparison, or the suspect of a bisection's main line, that the act names.
func (a *act) namedByHand(ctx context.Context) (none record.CandidateTree, err error) {
	if a.inquiry.Kind == record.Comparison {
		return a.namedSide(ctx)
	}
	r, history, err := a.open(ctx)
	if err != nil {
		return none, err
	}
	suspect := a.Commit
	if !slices.Contains(history.Suspects()[len(history.Main.Commits):], suspect) {
		if suspect, err = r.resolve(ctx, "commit", a.Commit); err != nil {
			return none, err
		}
	}
	if !slices.Contains(history.Suspects(), suspect) && suspect != history.Older {
		return none, refusal.Invalid("commit", "commit %q is not on the range's first-parent line; name a commit of that line", a.Commit)
	}
	return a.coordinator.withTree(ctx, &snapshot{Inquiry: a.inquiry}, record.CandidateTree{Candidate: history.Candidate(suspect)})
}

func (a *act) namedSide(ctx context.Context) (none record.CandidateTree, err error) {
	sides, err := a.coordinator.Store.Candidates(ctx, a.inquiry.Sides)
	if err != nil {
		return none, err
	}
	if at := slices.Index([]string{"A", "B"}, a.Commit); at >= 0 {
		return sides[at], nil
	}
	mirror, err := a.coordinator.Mirror(ctx, a.inquiry.Spec)
	if err != nil {
		return none, err
	}
	commit, err := (&resolver{mirror: mirror}).resolve(ctx, "commit", a.Commit)
	if sides = slices.DeleteFunc(sides, func(side record.CandidateTree) bool { return side.Commit != commit }); err == nil && len(sides) != 1 {
		err = refusal.Invalid("commit", "commit %q is that of neither side, or of both; give A or B", a.Commit)
	}
	if err != nil {
		return none, err
	}
	return sides[0], nil
}

// manualResult returns what the person says of the run. A failure is the one that the job looks for.
func (a *act) manualResult(ctx context.Context) (result attempt.Result, said string, err error) {
	spec := a.inquiry.Spec
	result.Reported = cmp.Or(attempt.Reported(a.Outcome), attempt.ReportedPass)
	valued := result.Reported == attempt.ReportedPass || result.Reported == attempt.ReportedFailure && a.Value != ""
	switch {
	case !slices.Contains([]attempt.Reported{attempt.ReportedPass, attempt.ReportedFailure, attempt.ReportedTimeout, attempt.ReportedSkip}, result.Reported):
		return result, "", refusal.Invalid("outcome", "outcome cannot be %q; give pass, failure, timeout or skip", a.Outcome)
	case !spec.Measures() && (a.Outcome == "" || a.Value != ""):
		return result, "", refusal.Invalid("outcome", "this %s judges passes and failures; give the run's outcome, and no value", a.inquiry.Kind)
	case spec.Measures() && valued && a.Value == "":
		return result, "", refusal.Invalid("value", "this %s judges %s; give the run's value with its unit, as in 2.63 s", a.inquiry.Kind, spec.Metric)
	case spec.Metric.Several() && valued:
		if result.Measurements, err = a.manualValues(ctx); err != nil {
			return result, "", err
		}
		said = plain.Line(string(a.Value))
	case spec.Measures() && valued:
		measurement, err := a.manualValue(ctx)
		if err != nil {
			return result, "", err
		}
		result.Measurements, said = []measure.Measurement{measurement}, measure.Human(measurement.Value(), measurement.Unit)
	}
	status := measure.Passed
	if result.Reported != attempt.ReportedPass {
		status = measure.Failed
		result.Matched = map[string]bool{spec.FailurePattern: true}
	}
	if spec.Test != "" {
		result.Tests = []measure.Test{{Name: spec.Test, Status: status}}
	}
	return result, cmp.Or(said, a.Outcome), nil
}
