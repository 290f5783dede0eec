package profile

import (
	"math"
	"slices"
	"strings"
)

// Growth is a function that takes more than it did.
type Growth struct {
	Function      string
	Before, After float64
	// Callers holds those through which most of the growth comes, the nearest first, and one of each package.
	Callers []string
}

const (
	// A function whose growth is mostly one callee's only passes that on, as main does.
	mostly = 0.8
	// Growth counts from so many standard deviations of the sampling.
	deviations  = 3
	mostCallers = 3
	mostLeads   = 3
)

// Grown returns the functions in which a profile outgrew an earlier one, the largest growth first.
func Grown(before, after *Profile) []Growth { return grownBy(deviations, before, after) }

// Leads returns the few functions that grew most, however little the samples prove it.
func Leads(before, after *Profile) []Growth {
	grown := grownBy(1, before, after)
	return grown[:min(len(grown), mostLeads)]
}

func grownBy(deviations float64, before, after *Profile) (grown []Growth) {
	growth := make(map[string]float64, len(after.within))
	for function, value := range after.within {
		growth[function] = value - before.within[function]
	}
	passesOn, callers := map[string]bool{}, map[string]map[string]float64{}
	for c, value := range after.calls {
		through := value - before.calls[c]
		passesOn[c.caller] = passesOn[c.caller] || through >= mostly*growth[c.caller]
		if callers[c.callee] == nil {
			callers[c.callee] = map[string]float64{}
		}
		callers[c.callee][c.caller] = through
	}
	for _, function := range ranked(growth) {
		g := Growth{Function: function, Before: before.within[function], After: after.within[function]}
		noise := math.Sqrt(max(before.Period, after.Period) * (g.Before + g.After))
		if passesOn[function] || growth[function] <= deviations*noise {
			continue
		}
		g.Callers = callersOf(function, growth[function], callers)
		grown = append(grown, g)
	}
	return grown
}

// callersOf follows most of a function's growth upwards. It names one caller of each further
// package, so that a function deep in a library leads to the code that uses it.
func callersOf(function string, growth float64, callers map[string]map[string]float64) (named []string) {
	path, packages := []string{function}, []string{packageOf(function)}
	for callee := function; len(named) < mostCallers && len(callers[callee]) > 0; {
		caller := ranked(callers[callee])[0]
		if 2*callers[callee][caller] < growth || slices.Contains(path, caller) {
			break
		}
		if !slices.Contains(packages, packageOf(caller)) {
			named, packages = append(named, caller), append(packages, packageOf(caller))
		}
		path, callee = append(path, caller), caller
	}
	return named
}

// packageOf returns a name up to its first dot or colon after any path; all of it if it has none.
func packageOf(function string) string {
	from := strings.LastIndexByte(function, '/') + 1
	if end := strings.IndexAny(function[from:], ".:"); end > 0 {
		return function[:from+end]
	}
	return function
}
