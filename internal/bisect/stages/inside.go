package stages

import (
	"bisectd/internal/bisect"
)

// lookInside follows each culprit that is still in effect to what within it is the cause.
// Whatever comes of that, the culprit stays named.
func (p *planner) lookInside() bool {
	for _, f := range p.findings {
		if !f.live() {
			continue
		}
		for _, look := range []func(*finding) bool{p.tryOnOlderEnd, p.followBumps, p.split} {
			if !look(f) {
				return false
			}
		}
	}
	return true
}

// innerLine is a line of suspects inside a culprit, such as a dependency's commits.
type innerLine struct {
	kind  StageKind
	title string
	// name is its key in History.Lines. One without a name is short, and is stored with its stage.
	name string
	// noun says what its suspects are, unless they are commits.
	noun string
	// suspects has the state before the first of them at 0.
	suspects  []string
	candidate func(at int) Candidate
}

// showInside adds the search of such a line to the stages. It reports false if that needs runs.
func (p *planner) showInside(f *finding, inner innerLine, s *search) bool {
	stage := p.stage(inner.kind, inner.title, s)
	if stage.Line = inner.name; inner.name == "" {
		stage.Suspects = inner.suspects
	}
	p.decision.Stages = append(p.decision.Stages, stage)
	if s.State != bisect.Running {
		return true
	}
	p.decision.Leader, p.decision.Range = f.leader(), f.span()
	p.limit(s, s.Next...)
	return p.ask(s.nextCandidates(), inner.title+". "+p.reason(s), s.Forecast)
}
