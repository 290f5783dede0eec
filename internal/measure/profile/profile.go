// Package profile reads pprof profiles and folded stacks, and says which functions grew between two.
package profile

import (
	"cmp"
	"maps"
	"slices"

	"bisectd/internal/measure"
)

// Profile is how much of something, such as CPU time, each function took.
type Profile struct {
	// Kind is pprof's type of sample, or "samples" for folded stacks. Unit is as the file spells it.
	Kind, Unit string
	Total      float64
	// Period is what one sample stands for.
	Period float64
	// within holds what each function took with all that it called, and calls how that divides among its callees.
	within map[string]float64
	calls  map[call]float64
}

type call struct{ caller, callee string }

func newProfile(kind, unit string, period float64) *Profile {
	return &Profile{Kind: kind, Unit: unit, Period: period, within: map[string]float64{}, calls: map[call]float64{}}
}

// Measure returns the unit of its values.
func (p *Profile) Measure() measure.Unit {
	if p.Unit == "count" {
		return measure.UnitOf("")
	}
	return measure.UnitOf(p.Unit)
}

// add counts a stack, the leaf first. A recursive function counts once, where it is innermost.
func (p *Profile) add(stack []string, value float64) {
	p.Total += value
	seen := make(map[string]bool, len(stack))
	for i, function := range stack {
		if seen[function] {
			continue
		}
		seen[function] = true
		if p.within[function] += value; i > 0 {
			p.calls[call{function, stack[i-1]}] += value
		}
	}
}

// Function is one with what it took, its callees included.
type Function struct {
	Name  string
	Value float64
}

const (
	// A function is hot from so many samples. Colder ones come and go with the sampling.
	leastSamples = 5
	mostHot      = 500
)

// Hot returns the functions that took most, the hottest first.
func (p *Profile) Hot() (hot []Function) {
	for _, name := range ranked(p.within) {
		if value := p.within[name]; value > 0 && value >= leastSamples*p.Period && len(hot) < mostHot {
			hot = append(hot, Function{name, value})
		}
	}
	return hot
}

// ranked returns the names by falling value.
func ranked(values map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(values), func(a, b string) int { return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(a, b)) })
}
