package markdown

import (
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/render"
)

// explanation writes what helps to see why a culprit is one.
func (w *writer) explanation(c api.Culprit) {
	if c.Message != "" {
		w.list("Message", strings.Split(c.Message, "\n"))
	}
	w.list("Also moved", render.AlsoMoved(c))
	w.list("Files", render.ChangedFiles(c))
	for _, p := range c.Profiles {
		w.list("Profile", append([]string{render.ProfileTotal(p)}, render.Grown(p)...))
	}
	for _, side := range []string{"good", "bad"} {
		if names, run := render.KeptBy(c, side); run != 0 && w.PublicURL != "" {
			w.item("Artifacts of the "+side+" run", quoted(names, longestReason)+", in "+w.run(run))
		}
	}
}

func (w *writer) list(label string, lines []string) {
	if len(lines) == 1 {
		w.item(label, quoted(w.public(lines[0]), longestReason))
		return
	}
	for i, line := range lines {
		if i == 0 {
			w.line("- %s:", label)
		}
		w.line("  - %s", quoted(w.public(line), longestReason))
	}
}
