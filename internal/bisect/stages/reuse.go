package stages

import "bisectd/internal/bisect"

// heedReuse takes in what a search made of its reused runs.
func (p *planner) heedReuse(s *search) {
	switch {
	case s.Reuse == bisect.Stale:
		p.stale = true
	case s.Reuse == bisect.Doubted && p.spent() && s.State != bisect.Inconclusive:
		p.note("A fresh run disagreed with the earlier ones, and the budget ended before it could be repeated.")
	}
}

// setReusedAside keeps the reused runs out of every stage. What made them stale on one line holds on all.
func (p *planner) setReusedAside() {
	for _, r := range p.records {
		all := r.runs
		r.runs = nil
		for _, i := range all {
			if p.runs[i].Reused {
				r.aside = append(r.aside, i)
			} else {
				r.runs = append(r.runs, i)
			}
		}
	}
	p.note("Fresh runs disagreed with the earlier ones, so those are no longer counted. The machine or the environment may have changed.")
}
