package outcome

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"bisectd/internal/job"
	"bisectd/internal/runner/attempt"
)

// AsFailure judges an attempt that was lost by the way its command ended, such
// as 255 or SIGTRAP, as if it had simply failed. It reports false for any other
// attempt, and for one that would not be the failure sought even so.
func AsFailure(spec job.Spec, result attempt.Result) (Outcome, bool) {
	command, began := result.Ended(attempt.Command)
	if !began || result.Fault != "" || !killedFromOutside(command) || spec.InfraPattern != "" && result.Matched[spec.InfraPattern] {
		return Outcome{}, false
	}
	judged := ofCommand(spec, result, command)
	return judged, judged.Kind == Failure
}

// Trial is a run, and whether an attempt of it was lost in the way of AsFailure.
// A run counts once, since its retries come too soon to be independent.
type Trial struct {
	// At rises from the good commit to the bad one.
	At   int
	Lost bool
}

// How likely each cause of lost attempts is before any run.
const (
	priorFromCommit = 0.3
	priorEven       = 0.4
	priorSpells     = 0.2
	priorStretch    = 0.1
	// strayShare is the chance that the commits before a culprit lose attempts too.
	strayShare = 0.1
)

// LossesFromCommit returns the probability that attempts are lost from some
// commit on, and not evenly, in spells of time, or in a stretch that ends before
// the bad commit. The trials are in the order of time.
func LossesFromCommit(trials []Trial) float64 {
	var all losses
	byCommit := map[int]losses{}
	var commits []int
	for _, trial := range trials {
		if _, seen := byCommit[trial.At]; !seen {
			commits = append(commits, trial.At)
		}
		all, byCommit[trial.At] = all.add(trial.Lost), byCommit[trial.At].add(trial.Lost)
	}
	if all.lost == 0 || len(commits) < 2 {
		return 0
	}
	slices.Sort(commits)
	// upTo[i] sums the first i commits.
	upTo := make([]losses, len(commits)+1)
	for i, commit := range commits {
		upTo[i+1] = losses{upTo[i].lost + byCommit[commit].lost, upTo[i].kept + byCommit[commit].kept}
	}
	// Likelihoods are relative to that of even losses.
	even, cuts := all.seldom(), float64(len(commits)-1)
	var fromCommit, stretch float64
	for i, before := range upTo[:len(commits)] {
		switch after := all.less(before); {
		case i > 0 && before.lost == 0:
			fromCommit += (1 - strayShare) * ratio(after.often(), even) / cuts
		case i > 0 && before.rate() < after.rate():
			fromCommit += strayShare * ratio(before.seldom()+after.often(), even) / cuts
		}
		for _, until := range upTo[i+1 : len(commits)] {
			if inside := until.less(before); inside.lost == all.lost {
				stretch += ratio(inside.often(), even) / (cuts * (cuts + 1) / 2)
			}
		}
	}
	fromCommit *= priorFromCommit
	return fromCommit / (fromCommit + priorEven + priorSpells*inSpells(trials, even) + priorStretch*stretch)
}

// inSpells is the relative likelihood of a Markov chain in which a loss makes the next one likelier.
func inSpells(trials []Trial, even float64) float64 {
	var afterLoss, otherwise losses
	for i, trial := range trials {
		if i > 0 && trials[i-1].Lost {
			afterLoss = afterLoss.add(trial.Lost)
		} else {
			otherwise = otherwise.add(trial.Lost)
		}
	}
	if afterLoss.rate() <= otherwise.rate() {
		return 0
	}
	return ratio(afterLoss.often()+otherwise.seldom(), even)
}

// ratio divides two likelihoods that are given as logarithms, short of overflowing.
func ratio(a, b float64) float64 { return math.Exp(min(a-b, 600)) }

// losses counts the runs that lost an attempt, and those that did not.
type losses struct{ lost, kept float64 }

func (l losses) add(lost bool) losses {
	if lost {
		return losses{l.lost + 1, l.kept}
	}
	return losses{l.lost, l.kept + 1}
}

func (l losses) less(part losses) losses { return losses{l.lost - part.lost, l.kept - part.kept} }

func (l losses) rate() float64 { return (l.lost + 1) / (l.lost + l.kept + 2) }

// often is the log likelihood at an unknown rate, and seldom at one that is probably low.
func (l losses) often() float64 { return mathext.Lbeta(l.lost+1, l.kept+1) }

func (l losses) seldom() float64 {
	return mathext.Lbeta(l.lost+0.5, l.kept+2) - mathext.Lbeta(0.5, 2)
}
