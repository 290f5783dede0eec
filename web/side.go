package web

import (
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
)

// side is where a run lies: among a bisection's good or bad commits, or on a comparison's A or B.
type side string

const (
	goodSide = side(bisect.Good)
	badSide  = side(bisect.Bad)
	// unknownSide is that of a commit that the runs have not placed.
	unknownSide      = side(bisect.Undecided)
	sideA       side = "A"
	sideB       side = "B"
)

// Label says it in a few words.
func (s side) Label() string {
	return map[side]string{goodSide: "Good side", badSide: "Bad side", unknownSide: "Side not known", sideA: "Side A", sideB: "Side B"}[s]
}

// Side says on which side a run lies.
func (p bisectionPage) Side(run api.Run) side { return sideOf(api.Result{Bisection: p.Bisection}, run) }

// Side says to which side a run belongs.
func (p comparisonPage) Side(run api.Run) side {
	return sideOf(api.Result{Comparison: p.Comparison}, run)
}

func sideOf(result api.Result, run api.Run) side {
	if c := result.Comparison; c != nil {
		if c.B.Has(run) {
			return sideB
		}
		return sideA
	}
	for _, tested := range result.Bisection.Commits {
		if tested.Has(run) {
			return sideOfCommit(tested)
		}
	}
	key := keyOf(run)
	for _, stage := range slices.Backward(result.Bisection.Stages) {
		for _, point := range stage.Points {
			if placed := side(point.Verdict); point.Candidate.Commit == run.Commit && point.Candidate.Key() == key && (placed == goodSide || placed == badSide) {
				return placed
			}
		}
	}
	return unknownSide
}

// sideOfCommit places a flaky commit too, by where it lies from the culprit.
func sideOfCommit(tested api.TestedCommit) side {
	const sure = 0.9
	switch flaky := tested.Verdict == bisect.Flaky; {
	case tested.Verdict == bisect.Bad, flaky && tested.PBad >= sure:
		return badSide
	case tested.Verdict == bisect.Good, flaky && tested.PBad <= 1-sure:
		return goodSide
	}
	return unknownSide
}
