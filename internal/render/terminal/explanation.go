package terminal

import (
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/render"
)

// fields writes several lines under one label.
func (s Screen) fields(label string, lines []string) {
	for _, line := range lines {
		s.field(label, line)
		label = ""
	}
}

// explanation writes what helps to see why a culprit is one.
func (s Screen) explanation(c api.Culprit) {
	s.fields("message", strings.Split(c.Message, "\n"))
	s.fields("also moved", render.AlsoMoved(c))
	s.fields("files", render.ChangedFiles(c))
	for _, p := range c.Profiles {
		s.fields("profile", append([]string{render.ProfileTotal(p)}, render.Grown(p)...))
	}
	var kept []string
	for _, side := range []string{"good", "bad"} {
		if names, run := render.KeptBy(c, side); run != 0 {
			kept = append(kept, fmt.Sprintf("%s (%s): `bisectd logs %d --save-artifacts %[2]s`", names, side, run))
		}
	}
	s.fields("artifacts", kept)
	if runs := c.ExplainRuns; len(runs) > 0 {
		s.field("explained", fmt.Sprintf("`bisectd logs %d` (good), `bisectd logs %d` (bad)", runs[0], runs[1]))
	}
}
