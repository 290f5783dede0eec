package bayes

// Draw is one complete explanation of the line, drawn from the posterior.
type Draw struct {
	// Weight is the draw's share of the posterior.
	Weight float64
	// Segments cover the sites in order; the first starts at site 0.
	Segments []Segment
	// Creep, if the level creeps, holds how far each site lies above its segment.
	Creep []float64
	// again is set where each build has a lasting offset of its own.
	again repeat
	// warmUp is set where some runs are cold. The segments are those of the warm ones.
	warmUp *warmUp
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

// stepped returns the segment that follows by a step at a site.
func (s Segment) stepped(site int, step float64, culprit bool) Segment {
	return Segment{site, s.Level + step, culprit, s.Next.shifted(step)}
}

// Predictive is the distribution of a run: bell-shaped around Centre, except that
// a Share of runs lands a Distance higher. A failure lands 1 higher than a pass.
type Predictive struct {
	Centre, Scale   float64
	Share, Distance float64
	// Offsets, if any, are those of equally likely bells from the Centre.
	Offsets []float64
}

func (o Predictive) shifted(by float64) Predictive {
	o.Centre += by
	return o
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

// CreepAt returns how far the level has crept by a site.
func (s *Draw) CreepAt(site int) float64 {
	if s.Creep == nil {
		return 0
	}
	return s.Creep[site]
}

// offsetAt returns how far the next run at a probe would lie above its segment.
func (s *Draw) offsetAt(probe Probe) float64 {
	offset := s.CreepAt(probe.Gap) + probe.Fraction*(s.CreepAt(probe.Gap+1)-s.CreepAt(probe.Gap))
	if s.warmUp != nil {
		offset += s.warmUp.excessAt(probe)
	}
	return offset
}

// LevelAt returns a site's level.
func (s *Draw) LevelAt(site int) float64 {
	return s.Segments[s.SegmentAt(site)].Level + s.CreepAt(site)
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
