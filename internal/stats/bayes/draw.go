package bayes

// Draw is one complete explanation of the line, drawn from the posterior.
type Draw struct {
	// Weight is the draw's share of the posterior.
	Weight float64
	// Segments cover the sites in order; the first starts at site 0.
	Segments []Segment
	// luck is set where each build has a lasting offset of its own.
	luck *luck
}

// Segment is a row of sites that share a level.
type Segment struct {
	// Site is the first of the row.
	Site int
	// Level is a typical value, or a failure rate.
	Level float64
	// Culprit says that the step into this segment is a worsening that matters.
	Culprit bool
	// Next is what the next run here would show.
	Next Predictive
}

// Predictive is the distribution of a run: bell-shaped around Centre, except that
// a Share of runs lands a Distance higher. A failure lands 1 higher than a pass.
type Predictive struct {
	Centre, Scale   float64
	Share, Distance float64
}

func (o Predictive) passesOrFails() bool { return o.Scale == 0 }

// SegmentAt returns the index of the segment that holds a site.
func (s *Draw) SegmentAt(site int) int {
	i := len(s.Segments) - 1
	for s.Segments[i].Site > site {
		i--
	}
	return i
}

// CulpritsUpTo counts the culprits at or before a site.
func (s *Draw) CulpritsUpTo(site int) int {
	n := 0
	for i := range s.Segments {
		if s.Segments[i].Culprit && s.Segments[i].Site <= site {
			n++
		}
	}
	return n
}
