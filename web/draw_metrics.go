package web

import (
	"slices"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/plain"
	"bisectd/internal/render"
	"bisectd/internal/stats"
)

// in returns the moment with each run's value in one of several metrics.
func (m moment) in(metric string) moment {
	m.Metric = new(api.Metric(m.Named[metric]))
	m.Runs = each(m.Runs, func(run api.Run) api.Run { return run.In(metric) })
	return m
}

// sizeAmong labels a change with the metric that is drawn, or else with the one that moved most.
func (m moment) sizeAmong(moved []bisect.MetricChange) (label string, elsewhere bool) {
	const longestName = 24
	drawn := slices.IndexFunc(moved, func(c bisect.MetricChange) bool { return m.Metric != nil && c.Name == m.Metric.Name })
	change := moved[max(0, drawn)]
	label = ansi.Truncate(plain.Line(change.Name), longestName, "…")
	if size := change.Effect.Size; size != nil && !change.Effect.AtLeast {
		label += " " + render.Size(&api.Metric{}, *size)
	}
	return label, drawn < 0
}

// creepFlag marks the middle of a creep with its total.
func (m moment) creepFlag(span bisect.Span) []marker {
	if m.Creep == nil || m.Creep.Effect.Size == nil {
		return nil
	}
	return []marker{{Span: span, Kind: "creep", Label: "over " + render.Count(m.Creep.Commits, "commit"), Size: render.Size(m.Metric, *m.Creep.Effect.Size)}}
}

// showUnplaced gives a picture of the main line the slope and the total of its metric, if that is one of some which no commit explains.
func (p *picture) showUnplaced(unplaced []api.Unplaced) {
	i := slices.IndexFunc(unplaced, func(m api.Unplaced) bool { return m.Name == p.Scale.Name && len(m.Levels) > 1 })
	if i < 0 {
		return
	}
	m, levels := unplaced[i], map[int]*float64{}
	for _, l := range m.Levels {
		levels[p.Span.First+l.At] = &l.Level
	}
	for i, tested := range p.Points {
		p.Points[i].Level = levels[tested.At]
	}
	p.Creep = &bisect.Span{First: p.Span.First + m.Levels[0].At + 1, Last: p.Span.First + m.Levels[len(m.Levels)-1].At}
	if m.Size != nil {
		p.Flags = append(p.Flags, marker{Span: p.clearOfFlags(*p.Creep), Kind: "creep", Label: "in all", Size: render.Size(&m.Metric, *m.Size)})
	}
}

// clearOfFlags narrows a stretch to the longer side of each flag in it, where a label has room.
func (p *picture) clearOfFlags(s bisect.Span) bisect.Span {
	for _, f := range p.Flags {
		switch {
		case f.Last < s.First || f.First > s.Last:
		case f.First-s.First > s.Last-f.Last:
			s.Last = f.First
		default:
			s.First = min(f.Last, s.Last)
		}
	}
	return s
}

// levelByRuns puts each level at the median of the runs between two flags, where the search has fitted none in what is drawn.
func (p *picture) levelByRuns(fittedSpread bool) {
	stretch := func(at int) (flagsBefore int) {
		if p.Columns != nil {
			return at
		}
		for _, f := range p.Flags {
			if f.Kind != "creep" && !f.Elsewhere && f.Last <= at {
				flagsBefore++
			}
		}
		return flagsBefore
	}
	values := map[int][]float64{}
	for _, tested := range p.Points {
		for _, d := range tested.Runs {
			if d.Value != nil && !d.Uncounted {
				values[stretch(tested.At)] = append(values[stretch(tested.At)], *d.Value)
			}
		}
	}
	for i, tested := range p.Points {
		if tested.Level == nil {
			continue
		}
		if fittedSpread {
			p.Points[i].Spread = *tested.Level
		}
		p.Points[i].Level = new(stats.Median(values[stretch(tested.At)]))
	}
}
