package stages

import "bisectd/internal/bisect"

// EndToEnd is what the main line's ends show.
type EndToEnd struct {
	// Ends holds the oldest and the newest commit with a sample, once there are two.
	Ends *[2]End `json:"ends,omitempty"`
	// Gradual says that the ends differ, but that no single commit does it.
	Gradual bool `json:"gradual,omitempty"`
	// Creep is set with Gradual, and where the level also rises beside the culprits.
	Creep *Creep `json:"creep,omitempty"`
	// Unplaced lists the further metrics of a suite that change from end to end, apart from the culprits.
	Unplaced []bisect.MetricChange `json:"unplaced,omitempty"`
	// Scatter says that a range which is cleared of a step ends plainly noisier than it began.
	Scatter *bisect.Scatter `json:"scatter,omitempty"`
	// OrderDependent says that results depend on which commit ran before.
	OrderDependent bool `json:"order_dependent,omitempty"`
}

// Creep is a change that is spread over many commits.
type Creep struct {
	Range
	// Effect is the total, without the steps of any culprits.
	Effect bisect.Effect `json:"effect"`
	Levels []Level       `json:"levels"`
}

// Level is the fitted level at a tested commit, which lies At so many commits after the older end.
type Level struct {
	Commit string  `json:"commit"`
	At     int     `json:"at"`
	Level  float64 `json:"level"`
}

// End is what one commit's own runs gave.
type End struct {
	Commit   string `json:"commit"`
	Runs     int    `json:"runs"`
	Failures int    `json:"failures"`
	// Level is the share that failed, or the median value; nil if that is a timeout.
	Level *float64 `json:"level"`
}

// endToEnd turns back what a search says of its ends.
func (p *planner) endToEnd(s *search) EndToEnd {
	facts := EndToEnd{Gradual: s.Gradual, Unplaced: s.Unplaced, OrderDependent: s.OrderDependent, Scatter: s.Scatter}
	if creep := s.Creep; creep != nil {
		facts.Creep = &Creep{Range: s.rangeOf(creep.Span), Effect: p.orientation.effect(creep.Effect)}
		for _, point := range creep.Levels {
			at := s.position(point.At)
			facts.Creep.Levels = append(facts.Creep.Levels, Level{s.commit(at), at - p.history.Start, p.orientation.level(point.Level)})
		}
	}
	if s.Ends == nil {
		return facts
	}
	facts.Ends = new([2]End)
	for i, seen := range s.Ends {
		end := End{Commit: s.commit(s.position(seen.At)), Runs: seen.Runs, Failures: seen.Failures, Level: seen.Level}
		switch {
		case !p.orientation.mirrored:
		case p.orientation.passFail:
			end.Failures, end.Level = end.Runs-end.Failures, new(p.orientation.level(*end.Level))
		case *end.Level == p.orientation.timeout:
			end.Level = nil
		}
		facts.Ends[i] = end
	}
	return facts
}
