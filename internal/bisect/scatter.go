package bisect

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bisectd/internal/measure"
	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// scatterOfEnds describes a bad commit whose runs scatter twice as much as the good
// one's, or have a second mode. While that is only suspected, it asks for some more runs.
func (v *survey) scatterOfEnds() (*Scatter, check) {
	if v.Kind != Metric {
		return nil, check{}
	}
	first, last := v.ends()
	// Of many metrics, some look so by chance.
	apart, metrics := secondMode(first.values, last.values), float64(max(1, v.judged))
	p, patient := max(v.noisier(), 1-metrics*allAtOneEnd(apart, first, last)), first.fresh+last.fresh < manyRuns/2 && v.left > 0
	switch {
	case p >= max(sure, 1-v.allowedRisk()/max(1, v.Among)) || p >= sure && !patient:
		return &Scatter{Before: v.standardDeviation(first), After: v.standardDeviation(last), SecondMode: apart > 1}, check{}
	case patient && (p > 0.5 || float64(apart) > metrics || v.looksNoisier(metrics)):
		return nil, v.comparingEnds("The bad commit's runs seem to scatter more; comparing the two ends with each other.")
	}
	return nil, check{}
}

// looksNoisier says that the newer end's runs scatter twice as much, which a few runs of the older cannot make
// probable. Chance gives them a ratio of k about once in k² searches, so among many metrics it must be higher.
func (v *survey) looksNoisier(metrics float64) bool {
	first, last := v.ends()
	return stats.Noise(last.values) > 2*math.Sqrt(metrics)*stat.StdDev(first.values, nil)
}

// noisier is the probability, from even odds, that the newer end scatters twice as much as the older.
func (v *survey) noisier() float64 {
	ends := newSurvey(Settings{Kind: Spread, Worse: measure.Higher, MinEffect: 1, Confidence: v.Confidence}, Evidence{Last: 1, Runs: v.runsOfEnds()})
	return ends.infer(ends.newLine(ends.runs, 1/max(1, v.Among))).Culprit[0]
}

// secondMode counts the newer values that form a group of their own, where the older form just one.
func secondMode(older, newer []float64) int {
	sorted := slices.Sorted(slices.Values(newer))
	for cut := 1; cut < len(sorted); cut++ {
		low, high := sorted[:cut], sorted[cut:]
		width := max(stat.PopStdDev(low, nil), stat.PopStdDev(high, nil), stat.StdDev(older, nil))
		switch between := (low[cut-1] + high[0]) / 2; {
		case high[0]-low[cut-1] <= bayes.Apart*width:
		case floats.Max(older) < between:
			return len(high)
		case floats.Min(older) > between:
			return len(low)
		}
	}
	return 0
}

// allAtOneEnd is the chance that so many of the ends' runs all are the newer end's.
func allAtOneEnd(runs int, older, newer *site) float64 {
	chance := 1.0
	for n := range runs {
		chance *= float64(len(newer.values)-n) / float64(len(older.values)+len(newer.values)-n)
	}
	return chance
}

// standardDeviation is that of a site's runs, in the metric's unit.
func (v *survey) standardDeviation(s *site) float64 {
	return min(math.MaxFloat64, v.axis.unit*stat.StdDev(s.values, nil))
}

func (s *Scatter) sentence() string {
	if s.SecondMode {
		return " But its runs fall in two groups, and the good commit's do not."
	}
	return " But its runs scatter far more than the good commit's."
}
