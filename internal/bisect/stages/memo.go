package stages

import (
	"reflect"
	"slices"

	"bisectd/internal/bisect"
)

// Memo remembers the searches of one bisection's last decision, so that its finished
// stages cost next to nothing. It never changes a result. The zero Memo is ready
// for use, by one goroutine at a time.
type Memo struct {
	previous, current []remembered
}

type remembered struct {
	settings bisect.Settings
	evidence bisect.Evidence
	decision bisect.Decision
}

// Decide is the package's Decide, but quicker when called after every run.
func (m *Memo) Decide(s Settings, history History, e Evidence) Decision {
	m.previous, m.current = m.current, nil
	p := newPlanner(s, history, e, m)
	if d := p.decide(); !p.stale {
		return d
	}
	p = newPlanner(s, history, e, m)
	p.setReusedAside()
	return p.decide()
}

// search is bisect.Decide. The slices of its result must not be changed.
func (m *Memo) search(s bisect.Settings, e bisect.Evidence) bisect.Decision {
	same := func(r remembered) bool {
		return r.settings == s && len(r.evidence.Runs) == len(e.Runs) && reflect.DeepEqual(r.evidence, e)
	}
	if i := slices.IndexFunc(m.current, same); i >= 0 {
		return m.current[i].decision
	}
	entry := remembered{settings: s, evidence: e}
	if i := slices.IndexFunc(m.previous, same); i >= 0 {
		entry = m.previous[i]
	} else {
		entry.decision = bisect.Decide(s, e)
	}
	m.current = append(m.current, entry)
	return entry.decision
}
