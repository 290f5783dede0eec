package query

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/record"
	"bisectd/internal/render"
	"bisectd/internal/runner/attempt"
)

func explain(c *api.Culprit, x record.Explanation) {
	c.Message = x.Message
	c.Explanation = api.Explanation{
		Files: x.Files, FileCount: x.FileCount, Artifacts: x.Artifacts, Profiles: x.Profiles, ExplainRuns: x.ExplainRuns,
		AlsoMoved: convert(x.Moved, moved),
	}
}

func moved(m record.Moved) api.Moved {
	return api.Moved{Metric: api.Metric(m.Metric), Before: m.Before, After: m.After}
}

func addRerun(i *api.Inquiry, rerun *record.Rerun) {
	if rerun != nil {
		differences, _ := rerun.Now.Machine.Against(rerun.Then.Machine)
		i.Rerun = &api.Rerun{Rerun: *rerun, Differences: list(differences)}
		i.Notes = append(i.Notes, render.Rerun(i.Metric, *i.Rerun))
	}
}

// machineChanges returns how the machine of a regression's first bad result differs from that of its last good one.
func (v Reader) machineChanges(ctx context.Context, r record.Regression) ([]attempt.Difference, error) {
	good, err := v.db.PointsAt(ctx, r.Job, r.Shifts[0].Series, r.Good.Hash)
	if err != nil || len(good) == 0 {
		return nil, err
	}
	bad, err := v.db.PointsAt(ctx, r.Job, r.Shifts[0].Series, r.Bad.Hash)
	if err != nil || len(bad) == 0 {
		return nil, err
	}
	differences, _ := bad[0].Machine.Against(good[len(good)-1].Machine)
	return differences, nil
}
