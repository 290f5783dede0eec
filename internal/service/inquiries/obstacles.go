package inquiries

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// obstacle is why an inquiry cannot go on.
type obstacle struct {
	message string
	// passing says that the infrastructure is at fault, so waiting may help.
	passing bool
	// inconclusive says that the job is sound, and what it was asked to test is not.
	inconclusive bool
	// The last lines that a run's phase printed complete the message.
	run   record.Run
	phase attempt.Phase
	lines int
}

// obstacle says what is wrong with the job or its infrastructure, if the runs show that anything is.
func (s *snapshot) obstacle() *obstacle {
	if found := s.unfitEffect(); found != nil {
		return found
	}
	runs := slices.DeleteFunc(s.counted(), func(run record.Run) bool { return run.Reused })
	for _, run := range runs {
		if found := s.flawed(run); found != nil {
			return found
		}
	}
	if lost := s.trailingLosses(); len(s.inFlight()) == 0 && s.outage(lost) {
		last := lost[len(lost)-1]
		return &obstacle{
			message: fmt.Sprintf("nothing can be run: on %d commits in a row, every attempt ended in an infrastructure error (%s)", len(lost), last.Reading.Detail),
			passing: true, run: last, phase: attempt.Setup, lines: 5,
		}
	}
	if s.Kind == record.Comparison {
		return s.untestableSide(runs)
	}
	return cmp.Or(s.barren(runs), s.onlyTimeouts(runs))
}

// onlyTimeouts stops a search for a metric that no run has had the time to give.
func (s *snapshot) onlyTimeouts(runs []record.Run) *obstacle {
	// Further back, a commit may still be quick enough.
	enough := mostWithoutValue
	if s.Spec.Widen > 0 {
		enough = mostBarren * mostWithoutValue
	}
	if !s.Spec.Measures() || len(runs) < enough || len(at(runs, s.good)) == 0 || len(at(runs, s.bad)) == 0 || !all(s.counted(), outcome.Timeout) {
		return nil
	}
	return &obstacle{message: fmt.Sprintf("each of %d runs timed out after %s, at both ends too, so none gave a value; raise --timeout, or start from an older commit", len(runs), s.Spec.Timeout)}
}

// flawed says what one run shows to be wrong with the job itself.
func (s *snapshot) flawed(run record.Run) *obstacle {
	commit := plain.Short(run.Candidate.Commit)
	atGood, atBad := sameCandidate(run.Candidate, s.good), sameCandidate(run.Candidate, s.bad)
	switch flaw := run.Reading.Flaw; {
	case flaw == outcome.Cached:
		return &obstacle{message: fmt.Sprintf("Go's test cache answered at %s, so nothing was tested; add -count=1 to the command", commit)}
	case flaw == outcome.Ambiguous:
		return &obstacle{message: fmt.Sprintf("at %s, %s", commit, run.Reading.Detail)}
	case flaw == outcome.NoTests && (atGood || atBad):
		return &obstacle{message: fmt.Sprintf("the command found no tests to run at %s; if that commit lacks the test, bring its file in with --overlay", commit)}
	case flaw == outcome.NotStarted && atGood:
		remedy := cmp.Or(shellRemedy(s.Spec.Command[0]), "check its name and mode, make it with --build, or bring it in with --overlay")
		return &obstacle{
			message: fmt.Sprintf("the command is broken: it cannot be run even at %s; %s", commit, remedy),
			run:     run, phase: attempt.Command, lines: 1,
		}
	}
	return nil
}

// barren stops a bisection whose ends show that no commit will give a sample.
func (s *snapshot) barren(runs []record.Run) *obstacle {
	good, bad := at(runs, s.good), at(runs, s.bad)
	if len(good) == 0 || len(bad) == 0 || slices.ContainsFunc(s.counted(), s.informative) {
		return nil
	}
	last := bad[len(bad)-1]
	commit := plain.Short(s.bad.Commit)
	both := func(holds func(record.Run) bool) bool {
		return slices.ContainsFunc(good, holds) && slices.ContainsFunc(bad, holds)
	}
	ended := func(kind outcome.Kind, flaw outcome.Flaw) func(record.Run) bool {
		return func(run record.Run) bool { return run.Reading.Outcome == kind && run.Reading.Flaw == flaw }
	}
	switch {
	case both(ended(outcome.Skip, outcome.NotBuilt)):
		return &obstacle{message: fmt.Sprintf("neither end builds (at %s %s); mend --build, or bring in a file that it lacks with --overlay", commit, last.Reading.Detail), run: last, phase: attempt.Build, lines: 20}
	case both(ended(outcome.Skip, outcome.Unlisted)):
		return &obstacle{message: "at both ends the command passed, but its output names no test, so --test cannot be judged; use go test -v or -json, or name a JUnit file with --results"}
	case both(ended(outcome.Skip, outcome.TestAbsent)):
		return &obstacle{message: fmt.Sprintf("neither end gives a result: at %s, %s", commit, last.Reading.Detail)}
	case len(runs) < mostBarren && (len(good) < looks(good) || len(bad) < looks(bad)):
		return nil
	case both(func(run record.Run) bool { return run.Reading.Outcome == outcome.Pass }):
		return &obstacle{message: fmt.Sprintf("neither end gives a result: at %s, %s; name a metric that is reported, print a line such as \"%s: 2.63 s\" on standard output, or give --metric-pattern",
			commit, last.Reading.Detail, strings.ReplaceAll(s.Spec.Metric.Names()[0], "*", "latency"))}
	case len(runs) >= mostBarren, both(ended(outcome.Failure, "")):
		return &obstacle{
			message: fmt.Sprintf("none of %d runs gave a result, at either end or elsewhere: at %s, %s", len(runs), commit, last.Reading.Detail),
			run:     last, phase: attempt.Command, lines: 5,
		}
	}
	return nil
}

// looks returns how many runs a candidate gets, given those without a sample
// that it has had, before it is taken to give none. A benchmark may fail or stay
// silent at times; one that reports other metrics has a mistyped name.
func looks(runs []record.Run) int {
	if len(runs) == 0 {
		return 1
	}
	switch last := runs[len(runs)-1].Reading; {
	case last.Outcome == outcome.Failure, last.Flaw == outcome.NoNumbers && last.Seconds < dearRun.Seconds():
		return mostWithoutValue
	}
	return 1
}

// untestableSide stops a comparison of which a side gives no samples. If the other gives none either, the job is at fault.
func (s *snapshot) untestableSide(runs []record.Run) *obstacle {
	sides := []record.CandidateTree{s.good, s.bad}
	for i, side := range sides {
		own, other := at(runs, side), at(runs, sides[1-i])
		if len(own) == 0 || slices.ContainsFunc(own, s.informative) {
			continue
		}
		last, phase := own[len(own)-1], attempt.Command
		if last.Reading.Flaw == outcome.NotBuilt {
			phase = attempt.Build
		}
		if settled := last.Reading.Outcome == outcome.Skip || last.Reading.Outcome == outcome.Pass && len(own) >= looks(own) || len(own) >= mostBarren; !settled {
			continue
		}
		found := &obstacle{run: last, phase: phase, lines: 10}
		declined := last.Reading.Outcome == outcome.Skip && last.Reading.Flaw == ""
		switch tried := len(other) >= looks(other); {
		case declined, slices.ContainsFunc(other, s.informative), !tried && s.spent():
			found.inconclusive = true
			found.message = fmt.Sprintf("Side %c (%s) cannot be tested: %s", 'A'+i, plain.Short(side.Commit), last.Reading.Detail)
		case tried:
			found.message = fmt.Sprintf("neither side gives a result: at %s, %s", plain.Short(side.Commit), last.Reading.Detail)
		default:
			continue
		}
		return found
	}
	return nil
}

// trailingLosses returns the runs that spent their retries since a run last
// went through. It is not yet known whether their commits are to blame.
func (s *snapshot) trailingLosses() []record.Run {
	runs := slices.DeleteFunc(s.finished(), func(run record.Run) bool { return run.Reused || run.Origin != record.Planned })
	from := len(runs)
	for from > 0 && runs[from-1].Reading.Outcome == outcome.Infrastructure {
		from--
	}
	return runs[from:]
}

// outage says that the losses are not their commits' fault: the canary was lost too.
func (s *snapshot) outage(lost []record.Run) bool {
	return len(lost) >= 2 && len(at(lost[1:], s.canary(lost[0]))) > 0
}

// canary returns the candidate that best shows whether anything can be run
// after a loss: the last that gave a sample, or else another end.
func (s *snapshot) canary(lost record.Run) record.CandidateTree {
	for _, run := range slices.Backward(s.finished()) {
		if s.informative(run) && !run.Reused && run.Origin == record.Planned {
			return run.Candidate
		}
	}
	if sameCandidate(lost.Candidate, s.good) {
		return s.bad
	}
	return s.good
}

// probe returns the runs that must come before the search's own choice, and
// why: the canary after a loss, or an end while no run has given a sample.
func (s *snapshot) probe() (next []record.CandidateTree, reason string, needed bool) {
	if s.spent() {
		return nil, "", false
	}
	if lost := s.trailingLosses(); len(lost) > 0 {
		if len(s.inFlight()) == 0 {
			next = []record.CandidateTree{s.canary(lost[0])}
		}
		return next, "A run spent its retries. Running another commit shows whether that commit or the infrastructure is at fault.", true
	}
	runs := s.counted()
	if len(runs) == 0 || len(s.inFlight()) > 0 || slices.ContainsFunc(runs, s.informative) {
		return nil, "", false
	}
	ends := []record.CandidateTree{s.good, s.bad}
	if len(at(runs, s.bad)) < len(at(runs, s.good)) {
		slices.Reverse(ends)
	}
	for _, end := range ends {
		if own := at(runs, end); len(own) < looks(own) && end.Conflict == "" {
			return []record.CandidateTree{end}, "No run has given a result yet. The ends show whether the job can give one.", true
		}
	}
	return nil, "", false
}
