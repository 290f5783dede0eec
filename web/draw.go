package web

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"bisectd/internal/service"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/render"
	"bisectd/internal/runner/outcome"
)

// moment is a bisection at one moment, to be drawn.
type moment struct{ service.Moment }

// draw returns the picture of one of the moment's stages. Of several metrics, it shows the one that is asked for, or else the stage's own.
func (m moment) draw(ctx context.Context, use service.Service, stage api.Stage, metric string) (picture, error) {
	if _, named := m.Named[metric]; !named {
		metric = stage.Metric
	}
	title := stage.Title
	if _, named := m.Named[metric]; named {
		m, title = m.in(metric), title+": "+plain.Line(metric)
	}
	p := picture{Title: title, Fix: m.Find == job.Fix, Line: cmp.Or(stage.Line, stage.Merge), Noun: cmp.Or(stage.Noun, "commit"), Columns: m.columns(stage)}
	if stage.Suspects != nil {
		p.Line = stage.Title
	}
	zero := m.Start
	if p.Line != "" || p.Columns != nil {
		zero = 0
	}
	shift := func(s bisect.Span) bisect.Span { return bisect.Span{First: s.First - zero, Last: s.Last - zero} }
	p.Span, p.Points = shift(stage.Span), m.points(stage, zero)
	p.Scale = scaleOf(m.Metric, largest(p.Points))

	var l service.Line
	labelled := map[int]string{}
	if p.Columns == nil {
		l = m.Line(stage)
		p.Points = m.withVoided(p.Points, stage, l)
		p.Untestable, p.Reverted, p.Flags = each(stage.Untestable, shift), each(stage.Reverted, shift), m.flags(l, stage)
		// Bars are scaled to the highest, so they would accuse a commit where there is no culprit.
		if stage.Creep != nil && metric == stage.Metric {
			p.Creep = new(shift(*stage.Creep))
			if len(p.Flags) == 0 {
				p.Flags = m.creepFlag(*p.Creep)
			}
		}
		if stage.State != bisect.NoRegression && (stage.Creep == nil || stage.State != bisect.Inconclusive) {
			p.Gaps = each(stage.Gaps, func(g bisect.Gap) bisect.Gap { return bisect.Gap{Span: shift(g.Span), Probability: g.Probability} })
			if stage.Range.First > stage.Span.First {
				p.Range = new(shift(stage.Range))
			}
		}
		if labelled = p.labelled(l); stage.Suspects != nil {
			labelled = l.Within(p.Span)
		}
	}
	if spread := m.Metric != nil && m.Metric.Spread; spread || metric != stage.Metric {
		p.levelByRuns(spread && metric == stage.Metric && stage.Kind != api.VerifyStage)
	}
	for _, tested := range stage.Points {
		labelled[tested.At-zero] = cmp.Or(l.At(tested.At-zero), tested.Candidate.Commit)
	}
	if stage.State == bisect.Running {
		for _, run := range m.Runs {
			if !m.InFlight(run) {
				continue
			}
			if at, here := place(run, stage, zero, l); here {
				p.InFlight, labelled[at] = append(p.InFlight, at), cmp.Or(l.At(at), run.Commit)
			}
		}
	}
	var err error
	p.Names, err = describe(ctx, use, m.ID, l, labelled)
	return p, err
}

func keyOf(run api.Run) string { return run.Revision().Key() }

// suspectOf names a run's position on the main line, a branch or a dependency's line.
func suspectOf(run api.Run) string {
	switch {
	case run.Held != nil:
		return ""
	case len(run.Dependencies) > 0:
		return run.Dependencies[len(run.Dependencies)-1].Commit
	}
	return stages.Candidate(run.Revision()).Suspect()
}

// place finds a run's position. One that was just planned has no point yet.
func place(run api.Run, stage api.Stage, zero int, l service.Line) (int, bool) {
	key := keyOf(run)
	for _, tested := range stage.Points {
		if tested.Candidate.Commit == run.Commit && tested.Candidate.Key() == key {
			return tested.At - zero, true
		}
	}
	return l.Position(suspectOf(run))
}

// columns names the two candidates of a stage that has no line.
func (m moment) columns(stage api.Stage) []string {
	switch {
	case stage.Columns != nil:
		return stage.Columns
	case stage.Kind == api.VerifyStage:
		return []string{"As it is", "With the revert"}
	case stage.Kind == api.OlderStage && m.Find == job.Fix:
		return []string{"The bad commit", "The good commit"}
	case stage.Kind == api.OlderStage:
		return []string{"The good commit", "The bad commit"}
	}
	return nil
}

// labelled returns the ends, and the commits that a close-up may show.
func (p picture) labelled(l service.Line) map[int]string {
	const around = 16
	spans := []bisect.Span{{First: p.Span.First, Last: p.Span.First}, {First: p.Span.Last, Last: p.Span.Last}}
	if p.Range != nil {
		spans = append(spans, bisect.Span{First: p.Range.First - around, Last: p.Range.First + 2*around})
	}
	for _, f := range p.Flags {
		spans = append(spans, bisect.Span{First: f.First - around, Last: f.First + around})
	}
	commits := map[int]string{}
	for _, span := range spans {
		maps.Copy(commits, l.Within(span))
	}
	return commits
}

func describe(ctx context.Context, use service.Service, id int64, l service.Line, commits map[int]string) (map[int]name, error) {
	known, err := use.Commits(ctx, id, slices.Collect(maps.Values(commits)))
	names := make(map[int]name, len(commits))
	for at, commit := range commits {
		if names[at] = nameOf(known[commit]); at == 0 && l.FirstValue != "" {
			names[at] = name{Commit: plain.Short(l.FirstValue)}
		}
	}
	return names, err
}

// points gives each of a stage's candidates its runs, the voided ones too.
func (m moment) points(stage api.Stage, zero int) []point {
	dots := map[string][]dot{}
	for _, run := range m.Runs {
		if m.Finished(run) {
			key := keyOf(run)
			dots[key] = append(dots[key], dotOf(run, m.Contradicted))
		}
	}
	return each(stage.Points, func(tested api.StagePoint) point {
		c := tested.Candidate
		p := point{At: tested.At - zero, Verdict: tested.Verdict, Runs: dots[c.Key()]}
		p.Changes = render.Changes(api.Run{Onto: c.Onto, Reverts: c.Reverts, Variation: c.Variation})
		if tested.Verdict != bisect.Skipped && slices.ContainsFunc(p.Runs, m.bearsOnLevel) {
			p.Level = &tested.Level
		}
		return p
	})
}

// withVoided adds the commits of a line whose only runs were voided, which the search has forgotten.
func (m moment) withVoided(points []point, stage api.Stage, l service.Line) []point {
	for _, run := range m.Runs {
		if !run.Voided || !m.Finished(run) || len(run.Reverts)+len(stage.Reverts) > 0 {
			continue
		}
		at, on := l.Position(suspectOf(run))
		i, known := slices.BinarySearchFunc(points, at, func(p point, at int) int { return p.At - at })
		if on && !known {
			points = slices.Insert(points, i, point{At: at, Verdict: bisect.Undecided})
		}
		if on && !slices.ContainsFunc(points[i].Runs, func(d dot) bool { return d.ID == run.ID }) {
			points[i].Runs = append(points[i].Runs, dotOf(run, nil))
		}
	}
	return points
}

func dotOf(run api.Run, contradicted []int64) dot {
	d := dot{ID: run.ID, Outcome: run.Outcome, Value: run.Value, AtLeast: run.AtLeast, Uncounted: run.Voided || slices.Contains(contradicted, run.ID)}
	if run.Reused {
		d.In = run.Inquiry
	}
	return d
}

// bearsOnLevel says that a run bears on its commit's level.
func (m moment) bearsOnLevel(d dot) bool {
	if m.Metric != nil {
		return !d.Uncounted && d.Value != nil
	}
	return !d.Uncounted && slices.Contains([]outcome.Kind{outcome.Pass, outcome.Failure, outcome.Timeout}, d.Outcome)
}

func largest(points []point) (size float64) {
	for _, p := range points {
		for _, d := range p.Runs {
			if d.Value != nil && !d.Uncounted {
				size = max(size, math.Abs(*d.Value))
			}
		}
	}
	return size
}

// flags marks the culprits and improvements that lie on a line, by themselves or by their merges.
func (m moment) flags(l service.Line, stage api.Stage) []marker {
	var flags []marker
	mark := func(kind string, c stages.Culprit) {
		first, on := l.Position(c.Suspects[0])
		last, label := first+len(c.Suspects)-1, plain.Short(c.Suspects[0])
		if len(c.Suspects) > 1 {
			label = "one of " + render.Count(len(c.Suspects), cmp.Or(stage.Noun, "commit"))
		}
		if !on && c.Merge != "" {
			first, on = l.Position(c.Merge)
			last, label = first, "merge "+plain.Short(c.Merge)
		}
		if !on || slices.Contains(stage.Reverts, c.Suspects[0]) {
			return
		}
		f := marker{Span: bisect.Span{First: first, Last: last}, Kind: kind, Label: label}
		if c.RevertedBy != "" {
			f.Kind = "reverted"
		}
		if c.Effect.Size != nil && !c.Effect.AtLeast {
			f.Size = render.Size(m.Metric, *c.Effect.Size)
		}
		if len(m.Named) > 0 && len(c.Metrics) > 0 {
			f.Size, f.Elsewhere = m.sizeAmong(c.Metrics)
		}
		flags = append(flags, f)
	}
	for _, c := range m.Culprits {
		mark("culprit", c)
		flags = append(flags, m.flagsInside(l, stage, c)...)
	}
	for _, c := range m.Improvements {
		mark("improvement", c)
	}
	return flags
}
