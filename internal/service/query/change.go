package query

import (
	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/record"
	"bisectd/internal/render"
)

func metricChange(standing record.Standing, name string, e bisect.Effect) api.MetricChange {
	return api.MetricChange{Metric: api.Metric(standing.MetricNamed(name)), Effect: effect(e, false)}
}

// withMetrics lists the metrics that moved at a culprit. If none is stored, it is the one that leads.
func withMetrics(c api.Culprit, moved []bisect.MetricChange, inquiry record.Inquiry) api.Culprit {
	c.Metrics = convert(moved, func(m bisect.MetricChange) api.MetricChange { return metricChange(inquiry.Standing, m.Name, m.Effect) })
	if leader := inquiry.Standing.Metric; len(moved) == 0 && leader != nil {
		c.Metrics = []api.MetricChange{{Metric: api.Metric(*leader)}}
	}
	if len(c.Metrics) > 0 {
		raiseToTimeout(&c.Effect, &c.Metrics[0].Metric, inquiry.Spec)
		c.Metrics[0].Effect = c.Effect
	}
	return c
}

// addShape tells of a change that is no step: a creep, or runs that vary more.
func (n Names) addShape(b *api.Bisection, standing record.Standing, facts stages.EndToEnd) {
	state := bisect.State(b.State)
	if creep := facts.Creep; creep != nil && (b.Gradual || state == bisect.Found) {
		b.Creep = &api.Creep{
			Range:  api.Range{First: n.Of(creep.First), Last: n.Of(creep.Last), Commits: creep.Commits},
			Effect: effect(creep.Effect, false),
			Levels: convert(creep.Levels, func(l stages.Level) api.CreepLevel { return api.CreepLevel(l) }),
		}
		b.Notes = append(b.Notes, render.CreepNote(*b))
	}
	if len(facts.Unplaced) > 0 && (state == bisect.Inconclusive || state == bisect.Found) {
		b.Unplaced = convert(facts.Unplaced, func(m bisect.MetricChange) api.Unplaced {
			levels := convert(m.Levels, func(l bisect.Point) api.UnplacedLevel { return api.UnplacedLevel(l) })
			return api.Unplaced{MetricChange: metricChange(standing, m.Name, m.Effect), Levels: levels}
		})
		b.Notes = append(b.Notes, render.UnplacedNote(*b))
	}
	if facts.Scatter != nil && state == bisect.NoRegression {
		b.Scatter, b.Qualifier = (*api.Scatter)(facts.Scatter), api.Noisier
		b.Notes = append(b.Notes, "To find the commit from which the runs vary more, give --judge spread.")
	}
}
