package stages

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"bisectd/internal/bisect"
	"bisectd/internal/stats"
)

// Counts are the runs that a claim rests on.
type Counts struct {
	Runs int `json:"runs"`
	// Failures are, for a metric, the runs that timed out.
	Failures int `json:"failures"`
	// Median is nil for passes and failures, and where no run gave a value.
	Median *float64 `json:"median,omitempty"`
	// Deviation is their standard deviation, where the spread is judged.
	Deviation *float64 `json:"deviation,omitempty"`
}

// Verification is what the checked commit gave with a culprit reverted, and with it in place.
type Verification struct {
	// With holds the other commits that were reverted in all of these runs.
	With     []string `json:"with,omitempty"`
	Reverted Counts   `json:"reverted"`
	InPlace  Counts   `json:"in_place"`
	// Earlier says that this commit is not the newer end.
	Earlier bool `json:"earlier,omitempty"`
	// Documents holds those that the revert left as they are, since it conflicts there.
	Documents []string `json:"documents,omitempty"`
	// Quiet says that the runs were judged less the noise that the metric shares with its suite.
	Quiet bool `json:"quiet,omitempty"`
	// Steadied says that they were judged less what the machine added over time, or by its members.
	Steadied bool `json:"steadied,omitempty"`
}

func (c Counts) failed() string {
	return fmt.Sprintf("%d of %s failed", c.Failures, plural(c.Runs, "run"))
}

// counted sums up the runs of a candidate that speak.
func (p *planner) counted(c Candidate) Counts {
	r := p.record(c)
	fresh, reused := p.count(r)
	tally := p.tally(r)
	counts := Counts{Runs: fresh + reused, Failures: tally.Failures}
	if len(tally.Values) > 0 {
		counts.Median = new(stats.Median(tally.Values))
	}
	if p.Kind == bisect.Spread && len(tally.Values) > 1 {
		counts.Deviation = new(stat.StdDev(tally.Values, nil))
	}
	return counts
}

// said gives a candidate's runs in a few words.
func (p *planner) said(c Candidate) string {
	if counts := p.counted(c); p.orientation.passFail {
		return counts.failed()
	}
	return plural(p.counted(c).Runs, "run")
}

// countedSide sums up one side of a change, given by the indexes of a search's runs.
func (p *planner) countedSide(s *search, side []int) *Counts {
	counts := Counts{Runs: len(side)}
	for _, i := range side {
		if run := p.runs[s.origins[i]]; run.Failed || run.TimedOut {
			counts.Failures++
		}
	}
	return &counts
}

// verification gives the runs behind a finding's Verified.
func (p *planner) verification(f *finding) *Verification {
	if f.Verified == nil {
		return nil
	}
	c := f.checked
	inPlace := check{candidate: c.unchanged, reverts: c.unchanged.Reverts}
	if c.on != nil {
		inPlace = p.newCheck(c.on, slices.DeleteFunc(slices.Clone(c.on.undone), func(other *finding) bool { return other.Suspects[0] == f.Suspects[0] }))
	}
	return &Verification{
		With: inPlace.reverts, Reverted: p.counted(c.candidate), InPlace: p.counted(inPlace.candidate),
		Earlier: c.unchanged.Commit != p.settings.commit, Documents: p.documentsLeft(c.candidate), Quiet: f.measured().standsOut(),
		Steadied: p.profileOf(f.measured()).steadied,
	}
}

// rate returns the share of failures, with its Clopper-Pearson interval.
func (c Counts) rate(errorRate float64) (float64, bisect.Interval) {
	failed, passed := float64(c.Failures), float64(c.Runs-c.Failures)
	interval := bisect.Interval{High: 1}
	if failed > 0 {
		interval.Low = distuv.Beta{Alpha: failed, Beta: passed + 1}.Quantile(errorRate / 2)
	}
	if passed > 0 {
		interval.High = distuv.Beta{Alpha: failed + 1, Beta: passed}.Quantile(1 - errorRate/2)
	}
	return failed / (failed + passed), interval
}

// changeOfRate is the effect that two counts show by themselves, so that a reader
// can check it. The difference gets Newcombe's interval.
func changeOfRate(before, after Counts, errorRate float64) (e bisect.Effect) {
	e.Before, e.BeforeInterval = before.rate(errorRate)
	e.After, e.AfterInterval = after.rate(errorRate)
	size := e.After - e.Before
	e.Size, e.SizeInterval = &size, &bisect.Interval{
		Low:  size - math.Hypot(e.After-e.AfterInterval.Low, e.BeforeInterval.High-e.Before),
		High: size + math.Hypot(e.AfterInterval.High-e.After, e.Before-e.BeforeInterval.Low),
	}
	return e
}
