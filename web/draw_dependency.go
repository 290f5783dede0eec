package web

import (
	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/plain"
	"bisectd/internal/render"
	"bisectd/internal/service"
)

// flagsInside marks what was found on a line inside a culprit: one of its bumps, or a dependency's commit.
func (m moment) flagsInside(l service.Line, stage api.Stage, c stages.Culprit) (flags []marker) {
	for _, b := range c.Bumps {
		if at, on := l.Position(b.Label()); on && b.Cause && stage.Kind == api.BumpsStage {
			flags = append(flags, marker{Span: bisect.Span{First: at, Last: at}, Kind: "culprit", Label: plain.Short(b.Name)})
		}
	}
	for d := c.Dependency; d != nil && stage.Kind == api.DependencyStage && stage.State == bisect.Found; d = d.Inner {
		first, on := l.Position(d.Suspects[0])
		f := marker{Span: bisect.Span{First: first, Last: first + len(d.Suspects) - 1}, Kind: "culprit", Label: plain.Short(d.Suspects[0])}
		if len(d.Suspects) > 1 {
			f.Label = "one of " + render.Count(len(d.Suspects), "commit")
		}
		if !on && d.Merge != "" {
			first, on = l.Position(d.Merge)
			f.Span, f.Label = bisect.Span{First: first, Last: first}, "merge "+plain.Short(d.Merge)
		}
		if d.Lacking {
			f.Span, f.Label = bisect.Span{First: f.First + 1, Last: f.Last + 1}, "without "+f.Label
		}
		if d.Effect.Size != nil && !d.Effect.AtLeast {
			f.Size = render.Size(m.Metric, *d.Effect.Size)
		}
		if on {
			flags = append(flags, f)
		}
	}
	return flags
}
