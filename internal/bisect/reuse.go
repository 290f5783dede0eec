package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// The machine or the environment may have changed since the reused runs were made. So fresh
// runs repeat the outermost of them, and those that an answer rests on. If they disagree, no
// reused run counts. A shift that is too slight to show so is one of the model's kinds of drift.

// Reuse says that fresh runs disagree with the reused ones.
type Reuse string

// How far they do. While they agree, it is empty.
const (
	// Doubted runs still count: one fresh run disagrees, which may be a spike.
	Doubted Reuse = "doubted"
	// Stale runs count for nothing.
	Stale Reuse = "stale"
)

func isReused(r Run) bool { return r.Reused }

// decideWithReused decides on runs of which some are reused.
func decideWithReused(s Settings, e Evidence) Decision {
	v := surveyOfReuse(s, e)
	stale, doubted := v.vetReused()
	if stale {
		e.Runs = slices.DeleteFunc(slices.Clone(e.Runs), isReused)
		d := decideVetted(s, e)
		d.Reuse = Stale
		return d
	}
	d := decideVetted(s, e)
	if len(doubted) > 0 {
		d.Reuse = Doubted
	}
	if d.State == Running && d.Range.size() > 1 {
		doubted = append(doubted, v.outermostUnchecked()...)
	}
	if len(doubted) == 0 || d.State == Inconclusive || v.left <= 0 && len(v.InFlight) == 0 {
		return d
	}
	owed, f := float64(len(doubted)), d.Forecast
	d.State, d.Culprits, d.Creep, d.Scatter, d.CouldMiss, d.RuledOut = Running, nil, nil, nil, 0, 0
	d.Why, d.Reason, d.Next = checkingOld.why, checkingOld.reason, v.startable(doubted)
	d.Forecast = v.forecastOf(float64(f.Low)+owed, float64(f.Runs)+owed, float64(f.High)+2*owed)
	return d
}

// surveyOfReuse sees the runs by their plain values. A changed machine shows in any metric, so one stands for a suite.
func surveyOfReuse(s Settings, e Evidence) *survey {
	if s.Kind == PassFail {
		return newSurvey(s, e)
	}
	if s.Kind = Metric; len(e.Metrics) > 0 {
		s, e.Runs = Judged(e.Metrics)[0].Alone(s, e.Runs)
	}
	return newSurvey(s, e)
}

// byAge returns the values of a commit's own runs, in the order of time.
func (s *site) byAge() (fresh, reused []float64) {
	for i, sample := range s.samples {
		switch {
		case sample.Borrowed:
		case sample.Reused:
			reused = append(reused, s.values[i])
		default:
			fresh = append(fresh, s.values[i])
		}
	}
	return fresh, reused
}

// outermostUnchecked lists the oldest and the newest commit with reused runs, if they have no fresh one.
func (v *survey) outermostUnchecked() (commits []int) {
	old := slices.DeleteFunc(slices.Clone(v.sites), func(s site) bool { return s.fresh == len(s.samples) })
	for i, s := range old {
		if (i == 0 || i == len(old)-1) && s.fresh == 0 {
			commits = append(commits, s.at)
		}
	}
	return commits
}

// vetReused says whether fresh runs contradict the reused ones. If not, it lists the commits at which one more run would tell.
func (v *survey) vetReused() (stale bool, doubted []int) {
	noise, flaky := v.noiseOfReused()
	var shifts []float64
	for _, s := range v.sites {
		fresh, reused := s.byAge()
		if len(fresh) == 0 || len(reused) == 0 {
			continue
		}
		slices.Sort(reused)
		sigmas := func(value float64, runs int) float64 {
			return (value - stats.Median(reused)) / (noise * math.Sqrt(1/float64(runs)+1/float64(len(reused))))
		}
		surprises, needed := 0, v.surprisesNeeded(len(reused), flaky)
		for i, value := range fresh {
			// A value among the reused ones is no surprise, however they are spread.
			if math.Abs(sigmas(value, 1)) > bayes.Apart && (value < reused[0]-noise || value > reused[len(reused)-1]+noise) {
				surprises++
			}
			// It is enough that they ever were two in three, so that no later run brings stale ones back.
			if surprises >= needed && 3*surprises > 2*(i+1) {
				return true, nil
			}
		}
		if surprises == len(fresh) && !flaky {
			doubted = append(doubted, s.at)
		}
		shifts = append(shifts, max(-bayes.Apart, min(bayes.Apart, sigmas(stats.Median(fresh), len(fresh)))))
	}
	// A smaller shift shows if several commits share it.
	return v.Kind != PassFail && len(shifts) >= fewRuns && math.Abs(floats.Sum(shifts)) > bayes.Apart*math.Sqrt(float64(len(shifts))), doubted
}

// surprisesNeeded is how many fresh runs must contradict some reused ones. One may be a
// spike. Of a flaky test it takes so many that chance would not give them all the one outcome.
func (v *survey) surprisesNeeded(reused int, flaky bool) int {
	switch {
	case v.Deterministic:
		return 1
	case !flaky:
		return 2
	}
	needed := 0
	for chance := 1.0; chance > v.allowedRisk()/2 || needed < fewRuns; {
		needed++
		chance *= float64(needed) / float64(reused+needed)
	}
	return needed
}

// noiseOfReused estimates the noise from neighbours along the line, less the few
// steps and spikes among them. Outcomes have none, but a commit may have had both.
func (v *survey) noiseOfReused() (noise float64, flaky bool) {
	var values, differences []float64
	for _, s := range v.sites {
		_, reused := s.byAge()
		values, flaky = append(values, reused...), flaky || slices.Contains(reused, 0) && slices.Contains(reused, 1)
	}
	if v.Kind == PassFail {
		return stats.Tiny, flaky
	}
	for i := 1; i < len(values); i++ {
		differences = append(differences, math.Abs(values[i]-values[i-1]))
	}
	if len(differences) <= fewRuns {
		return bayes.UsualNoise(), false
	}
	far := bayes.Apart * stats.Median(differences) / stats.MedianDeviation
	differences = slices.DeleteFunc(differences, func(d float64) bool { return d > far })
	return max(stats.Tiny, floats.Norm(differences, 2)/math.Sqrt(2*float64(len(differences)))), false
}

// freshRunsAgree says whether this search's own runs lean the same way as all
// runs together, on whether things get worse between two sites.
func (b *belief) freshRunsAgree(before, after int, worse bool) bool {
	if b.freshRuns() == len(b.runs) {
		return true
	}
	if b.sites[before].fresh == 0 || b.sites[after].fresh == 0 {
		return false
	}
	fresh := slices.DeleteFunc(b.between(before, after), func(r bayes.Run) bool { return r.Reused })
	return len(fresh) >= fewRuns && b.infer(b.newLine(fresh, 1)).Culprit[0] > 0.5 == worse
}
