package stages

import (
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// Settings in which the ends differ lengthen the main line: it runs through the commits with the
// older end's settings, and then changes one setting after another on the newer end's commit. So
// one search says whether it is the code or a setting, and a setting is reverted as a commit is.

// Setting is a change of one variable. A nil value leaves it unset.
type Setting struct {
	// Label names the change among the suspects.
	Label  string  `json:"label"`
	Name   string  `json:"name"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}

// Suspects returns the main line with the settings after its commits.
func (h History) Suspects() []string {
	suspects := slices.Clip(h.Main.Commits)
	for _, setting := range h.Settings {
		suspects = append(suspects, setting.Label)
	}
	return suspects
}

// Ends returns the older and the newer end of the main line.
func (h History) Ends() (older, newer Candidate) {
	suspects, settings := h.Suspects(), h.settingLine()
	return Candidate{Commit: suspects[h.Start]}, settings.candidate(suspects[len(suspects)-1])
}

// Candidate returns what is run to test a suspect of the main line.
func (h History) Candidate(suspect string) Candidate { return h.settingLine().candidate(suspect) }

// settingLine is the settings, with the commit on which they are changed.
type settingLine struct {
	commit   string
	settings []Setting
}

func (h History) settingLine() settingLine {
	return settingLine{h.Main.Commits[len(h.Main.Commits)-1], h.Settings}
}

func (l settingLine) index(suspect string) int {
	return slices.IndexFunc(l.settings, func(s Setting) bool { return s.Label == suspect })
}

// candidate returns what is run to test a suspect.
func (l settingLine) candidate(suspect string) Candidate {
	at := l.index(suspect)
	if at < 0 {
		return Candidate{Commit: suspect}
	}
	c := Candidate{Commit: l.commit}
	for i, setting := range l.settings[:at+1] {
		// The values of one variable follow each other, and each replaces the last.
		if i == at || l.settings[i+1].Name != setting.Name {
			c.Settings = append(c.Settings, setting.Label)
		}
	}
	return c
}

// reverting returns a candidate with suspects undone, before whatever it undoes already.
func (l settingLine) reverting(c Candidate, suspects ...string) Candidate {
	var commits, settings []string
	for _, suspect := range suspects {
		if l.index(suspect) < 0 {
			commits = append(commits, suspect)
		}
	}
	for _, setting := range c.Settings {
		if !slices.Contains(suspects, setting) {
			settings = append(settings, setting)
		}
	}
	c.Reverts, c.Settings = slices.Concat(commits, c.Reverts), settings
	return c
}

// replaced says that a suspect is one of several values of a variable, which cannot be undone alone.
func (l settingLine) replaced(suspect string) bool {
	at := l.index(suspect)
	return at >= 0 && slices.ContainsFunc(l.settings, func(s Setting) bool { return s.Name == l.settings[at].Name && s.Label != suspect })
}

// across returns the change over some suspects, if they are all values of one variable.
func (l settingLine) across(suspects []string) *Setting {
	first, last := l.index(suspects[0]), l.index(suspects[len(suspects)-1])
	if first < 0 || l.settings[first].Name != l.settings[last].Name {
		return nil
	}
	change := l.settings[last]
	change.Before = l.settings[first].Before
	return &change
}

// leadToSettings makes a few settings together as likely as the many commits before them.
func (s *search) leadToSettings() {
	if n := len(s.settings.settings); s.outer == nil && s.vary == nil && n > 0 && 2*n < s.last-s.first {
		if span := s.indexes(bisect.Span{First: s.last - n + 1, Last: s.last}); span.First <= span.Last {
			s.evidence.Leads = append(s.evidence.Leads, bisect.Lead{Span: span, Weight: 1})
		}
	}
}

// tryOnOlderEnd tells whether a setting does it alone, or only on newer code.
func (p *planner) tryOnOlderEnd(f *finding) bool {
	older := p.history.Main.Commits[p.history.Start]
	// Another change in the range would put the older end on other levels.
	if f.Setting == nil || older == p.settings.commit || p.NoVerify || len(p.findings)+len(p.decision.Improvements) > 1 {
		return true
	}
	l, name := p.levels(f, baseline{}), f.Setting.Label
	c := check{unchanged: l.culprit, candidate: l.culprit, title: "Run the " + p.orientation.older() + " with " + plain.Short(name)}
	c.candidate.Commit, c.candidate.Reverts = older, nil
	c.reason = "Checking whether " + plain.Short(name) + " has its effect on the " + p.orientation.older() + " too."
	c.columns = []string{"On the " + p.orientation.newer(), "On the " + p.orientation.older()}
	r := p.read(l, c.candidate)
	if p.showCheck(c, f, r); r.wanted > 0 && !p.spent() {
		return p.awaitCheck(c, f, r)
	}
	if r.verdict == bisect.Good {
		p.note("On the %s, %s does not have this effect (%s), so it takes a later commit too. To find that one, bisect with the setting in --env.",
			p.orientation.older(), plain.Short(name), p.said(c.candidate))
	}
	return true
}
