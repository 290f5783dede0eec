package record

import (
	"slices"

	"bisectd/internal/detect/regression"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/stats"
)

// A result may come in several deliveries: its files, its outcome, and repeats of either.

// OutcomeAfter lets a run's later word stand, except that one part's
// pass does not undo another's failure, and neither undoes a timeout.
func (r Result) OutcomeAfter(later outcome.Kind) outcome.Kind {
	cutShort := r.Outcome == outcome.Timeout || r.Outcome == outcome.Skip
	if later == "" || later == outcome.Pass && r.Outcome == outcome.Failure || cutShort && later != outcome.Infrastructure {
		return r.Outcome
	}
	return later
}

// Pool returns a result's value and repeats in the series, once a delivery has added to its earlier values.
func (s Series) Pool(earlier []float64, value float64, repeats []float64) (float64, []float64) {
	if s.Kind != regression.Metric {
		return max(value, earlier[0]), repeats
	}
	if repeats == nil {
		repeats = []float64{value}
	}
	repeats = slices.Concat(earlier, repeats)
	return stats.Median(repeats), repeats
}

// Neighbour is a result that was pushed at the commit of a delivery.
type Neighbour struct {
	Variant string
	SameRun bool
	// HasFile says that it is more than an outcome, and HadThis that it has the delivery's file.
	HasFile, HadThis bool
}

// VariantAmong returns a delivery's variant. An outcome or a repeat that names none is of its run's one leg.
func VariantAmong(neighbours []Neighbour, named string, hasFile bool) string {
	ofRun := slices.DeleteFunc(slices.Clone(neighbours), func(n Neighbour) bool { return !n.SameRun })
	if named == "" && len(ofRun) == 1 && (!hasFile || ofRun[0].HadThis) {
		return ofRun[0].Variant
	}
	return named
}

// ShowsMatrix says that a file of a variant comes beside another leg's. A leg
// without a name is one all the same, if it comes beside the named one and not before it.
func ShowsMatrix(neighbours []Neighbour, variant string) bool {
	return slices.ContainsFunc(neighbours, func(n Neighbour) bool {
		return n.Variant != variant && n.HasFile && !n.HadThis && (n.SameRun || variant == "")
	})
}
