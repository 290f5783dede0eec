package series

import (
	"context"
	"slices"

	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
)

// mostRead is how many runs of one commit are read for their failures.
const mostRead = 10

// failure names a series of passes and failures, on any variant.
type failure struct {
	kind regression.Kind
	name string
}

// risenFailures returns what fails clearly more often at a culprit than just before
// it or, without one, at the bad commit than at the good. It is nil if no runs tell.
func (m Monitor) risenFailures(ctx context.Context, inquiry record.Inquiry, runs []record.Run) (risen map[failure]bool, err error) {
	for _, pair := range pairsOf(inquiry) {
		var rates [2]map[failure]float64
		for side, commit := range pair {
			if rates[side], err = m.failureRates(ctx, inquiry, runs, commit); err != nil || rates[side] == nil {
				return nil, err
			}
		}
		if risen == nil {
			risen = map[failure]bool{}
		}
		for name, rate := range rates[1] {
			risen[name] = risen[name] || rate > 2*rates[0][name]
		}
	}
	return risen, nil
}

// pairsOf returns the commits on the two sides of each culprit, or else the ends.
func pairsOf(inquiry record.Inquiry) (pairs [][2]string) {
	bisection := inquiry.Standing.Bisection
	if bisection == nil || len(bisection.Culprits) == 0 {
		return [][2]string{{inquiry.Good, inquiry.Bad}}
	}
	for _, culprit := range bisection.Culprits {
		var before string
		for _, tested := range bisection.Commits {
			if slices.Contains(culprit.Suspects, tested.Commit) {
				break
			}
			before = tested.Commit
		}
		pairs = append(pairs, [2]string{before, culprit.Suspects[len(culprit.Suspects)-1]})
	}
	return pairs
}

// failureRates returns how often each test and outcome failed at a commit, or nil if the job has not run it.
func (m Monitor) failureRates(ctx context.Context, inquiry record.Inquiry, runs []record.Run, commit string) (map[failure]float64, error) {
	rates, read := map[failure]float64{}, 0.0
	for _, run := range runs {
		if run.Candidate.Suspect() != commit || read == mostRead {
			continue
		}
		attempts, err := m.Inquiries.Store.Attempts(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		if len(attempts) == 0 {
			continue
		}
		read++
		delivery, _ := deliveryOfTick(inquiry.Spec, attempts)
		for _, point := range delivery.Points {
			if s := delivery.Series[point.Series]; s.Kind != regression.Metric && point.Value > 0 {
				rates[failure{s.Kind, s.Name}]++
			}
		}
	}
	if read == 0 {
		return nil, nil
	}
	for name := range rates {
		rates[name] /= read
	}
	return rates, nil
}

// addFailures adds the verdicts on tests and outcomes. A task is run for one at most, the first, and its runs tell of the others.
func addFailures(shown verdicts, found regression.Finding, first record.Series, risen map[failure]bool, all []record.Series) {
	for _, s := range all {
		isFirst, rose := s.Kind == first.Kind && s.Name == first.Name, risen[failure{s.Kind, s.Name}]
		// A failure explains the outcome of its run, whatever the job's own command exits with.
		follows := first.Kind != regression.Metric && (risen == nil || s.Kind == regression.Outcome)
		switch {
		case s.Kind == regression.Metric:
		case isFirst, found == regression.Worse && (rose || follows), found == regression.NotWorse && !rose && (risen != nil || follows):
			shown[s.ID] = regression.Verdict{Finding: found}
		}
	}
}
