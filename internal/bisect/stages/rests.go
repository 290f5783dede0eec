package stages

import "bisectd/internal/bisect"

// RestsOn returns the tested candidates that a conclusion is a statement about: on each line, those from a culprit's
// parent to the culprit, and each that was run to verify. Without a culprit, or if asked, it adds each line's ends.
func (s Standing) RestsOn(withEnds bool) (candidates []Candidate) {
	for _, stage := range s.Stages {
		for i, point := range stage.Points {
			atEnd := i == 0 || i == len(stage.Points)-1
			rests := atEnd && (stage.Kind == OlderStage || s.State != bisect.Found || withEnds && stage.Kind == MainStage)
			rests = rests || atEnd && stage.State != bisect.Found && (stage.Kind == BumpsStage || stage.Kind == DependencyStage)
			if stage.Kind == VerifyStage {
				rests = i > 0
			}
			for _, gap := range stage.Gaps {
				rests = rests || stage.State == bisect.Found && gap.Probability > 0.5 && point.At >= gap.First-1 && point.At <= gap.Last
			}
			if rests {
				candidates = append(candidates, point.Candidate)
			}
		}
	}
	return candidates
}
