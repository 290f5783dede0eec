package terminal

import (
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/render"
)

// dependencies writes what a culprit bumps, and what was found inside or else how to go on.
func (s Screen) dependencies(b api.Bisection, c api.Culprit) {
	s.fields("moves", render.Bumps(c))
	for _, d := range c.Dependency.Chain() {
		s.line("")
		if title := s.paint(bold, render.Inside(d)+":"); d.Commit == nil {
			s.line("%s %s", title, render.InnerCulprit(d))
		} else {
			s.line("%s %s", title, s.paint(yellow, *d.Commit))
		}
		s.field("subject", d.Subject)
		s.field("author", d.Author)
		s.field("repository", d.Repo)
		s.field("link", d.URL)
		if d.PullRequest != nil {
			s.field("pull request", fmt.Sprintf("PR %d %s", *d.PullRequest, d.PullRequestURL))
		}
		if d.Merge != nil {
			s.field("merged by", *d.Merge)
		}
		s.field("change", render.Change(b.MetricOf(c), d.Effect))
		s.field("probability", render.Probability(d.Probability))
	}
	if c.GoOn != "" {
		s.line("")
		s.paragraph("", render.GoOnHint(c))
		s.line("  %s", plain.Text(strings.Join(render.GoOn(b, c), " \\\n    ")))
	}
}
