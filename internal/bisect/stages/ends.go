package stages

// EndToEnd is what the main line's ends show.
type EndToEnd struct {
	// Ends holds the oldest and the newest commit with a sample, once there are two.
	Ends *[2]End `json:"ends,omitempty"`
	// Gradual says that the ends differ, but that no single commit does it.
	Gradual bool `json:"gradual,omitempty"`
	// OrderDependent says that results depend on which commit ran before.
	OrderDependent bool `json:"order_dependent,omitempty"`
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
	facts := EndToEnd{Gradual: s.Gradual, OrderDependent: s.OrderDependent}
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
