package query

import (
	"context"
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/store"
)

// Regressions returns the regressions that pass a filter, the newest first.
func (v Reader) Regressions(ctx context.Context, filter api.RegressionFilter, paging api.Paging) (page api.Page[api.Regression], err error) {
	before, limit, err := position(paging)
	if err != nil {
		return page, err
	}
	for _, status := range filter.Statuses {
		if !slices.Contains(regression.Statuses, status) {
			return page, refusal.Invalid("status", "status cannot be %.40q; give one of %v", status, regression.Statuses)
		}
	}
	if filter.Job != "" {
		if _, err := v.db.Job(ctx, filter.Job); err != nil {
			return page, err
		}
	}
	found, err := v.db.Regressions(ctx, store.RegressionFilter{Job: filter.Job, Statuses: filter.Statuses}, before, limit+1, api.ListedShifts)
	if err != nil {
		return page, err
	}
	found, page.Next = cut(found, limit, func(r record.Regression) int64 { return r.ID })
	page.Items = make([]api.Regression, len(found))
	for i, r := range found {
		if page.Items[i], err = v.DescribeRegression(ctx, r); err != nil {
			return page, err
		}
	}
	return page, nil
}

// Regression returns one regression with all its series.
func (v Reader) Regression(ctx context.Context, id int64) (api.Regression, error) {
	found, err := v.db.Regression(ctx, id)
	if err != nil {
		return api.Regression{}, err
	}
	return v.DescribeRegression(ctx, found)
}

// DescribeRegression describes a regression, which need not be stored yet.
func (v Reader) DescribeRegression(ctx context.Context, r record.Regression) (api.Regression, error) {
	commits, err := v.db.Commits(ctx, r.Repo, []string{r.Good.Hash, r.Bad.Hash})
	if err != nil {
		return api.Regression{}, err
	}
	names := Names{forge: r.Forge, commits: commits}
	shifts := convert(r.Shifts, func(s record.Shift) api.Shift {
		return api.Shift{
			Series: s.Series.ID, Metric: s.Series.Name, Variant: s.Series.Variant, Kind: string(s.Series.Kind), Unit: s.Series.Unit,
			Before: s.Before, After: s.After, Effect: regression.Effect(s.Series.Kind, s.Before, s.After),
		}
	})
	shown := api.Regression{
		ID: r.ID, Job: r.Job, Status: string(r.Status), Reason: r.Reason, Shift: shifts[0], SeriesCount: r.SeriesCount, Others: shifts[1:],
		Good: r.Good.Hash, Bad: r.Bad.Hash, GoodAbout: names.Of(r.Good.Hash).About, BadAbout: names.Of(r.Bad.Hash).About,
		Recheck: lastInquiry(r, regression.Recheck), Bisection: lastInquiry(r, regression.Bisection),
		Culprits: []api.RegressionCulprit{}, Tasks: convert(r.Tasks, TaskOf), Waiting: r.Waiting,
		ReceiveOnly: r.ReceiveOnly, Acts: convert(r.Acts, regressionAct), DecidedBy: r.DecidedBy, CreatedAt: r.CreatedAt, UpdatedAt: r.UpdatedAt,
	}
	if !r.Rewritten {
		shown.RangeCommits = r.Bad.Position - r.Good.Position
	}
	if shown.MachineChanges, err = v.machineChanges(ctx, r); err != nil || shown.Bisection == nil {
		return shown, err
	}
	result, err := v.Result(ctx, *shown.Bisection)
	if err != nil {
		return shown, err
	}
	for _, culprit := range result.Bisection.Culprits {
		if culprit.Commit != nil && culprit.RevertedBy == nil && result.Bisection.Ended() {
			shown.Culprits = append(shown.Culprits, api.RegressionCulprit{Commit: *culprit.Commit, About: culprit.About, Metrics: culprit.Metrics})
		}
	}
	return shown, nil
}

func regressionAct(act record.RegressionAct) api.Act {
	return api.Act{ID: act.ID, Verb: string(act.Verb), By: act.Actor, Summary: act.Verb.Past() + " it", Reason: act.Reason, Runs: []int64{}, At: act.At}
}

func lastInquiry(r record.Regression, purpose regression.Purpose) *int64 {
	for _, task := range slices.Backward(r.Tasks) {
		if task.Purpose == purpose && task.Inquiry != 0 {
			return &task.Inquiry
		}
	}
	return nil
}
