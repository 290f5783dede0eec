package markdown

import (
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/render"
)

// dependencies adds to a culprit what it bumps, and what was found inside or else how to go on.
func (w *writer) dependencies(b api.Bisection, c api.Culprit) {
	for _, bump := range render.Bumps(c) {
		w.item("Moves", quoted(bump, longestReason))
	}
	for _, d := range c.Dependency.Chain() {
		// A bare hash would be taken for one of this repository.
		if d.Commit == nil {
			w.paragraph("#### %s: %s\n", quoted(render.Inside(d), longestReason), quoted(render.InnerCulprit(d), longestReason))
		} else {
			w.paragraph("#### %s: %s “%s”\n", quoted(render.Inside(d), longestReason), link("`"+plain.Short(*d.Commit)+"`", d.URL), quoted(d.Subject, longestReason))
			w.item("Commit", link("`"+*d.Commit+"`", d.URL))
		}
		if d.PullRequest != nil {
			w.item("Pull request", link(fmt.Sprint("PR ", *d.PullRequest), d.PullRequestURL))
		}
		if d.Merge != nil {
			w.item("Merged by", "`"+plain.Short(*d.Merge)+"`")
		}
		w.item("Change", text(render.Change(b.MetricOf(c), d.Effect)))
		w.item("Probability", render.Probability(d.Probability))
	}
	if c.GoOn != "" {
		w.paragraph("%s", text(render.GoOnHint(c)))
		w.code("sh", w.public(strings.Join(render.GoOn(b, c), continued)))
	}
}
