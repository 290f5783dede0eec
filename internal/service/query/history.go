package query

import (
	"context"
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/record"
)

// Acts returns what people did to an inquiry, the oldest first.
func (v Reader) Acts(ctx context.Context, id int64) ([]api.Act, error) {
	acts, err := v.db.Acts(ctx, id)
	return convert(acts, func(a record.Act) api.Act {
		return api.Act{ID: a.ID, Verb: string(a.Verb), By: a.Actor, Summary: a.Summary, Reason: a.Reason, Runs: a.Runs, At: a.ActedAt}
	}), err
}

// Decisions lists why each run of an inquiry was chosen and what it concluded, the oldest first.
func (v Reader) Decisions(ctx context.Context, id int64, paging api.Paging) (page api.Page[api.Decision], err error) {
	after, limit, err := position(paging)
	if err != nil {
		return page, err
	}
	decisions, err := v.db.Decisions(ctx, id, after, limit+1, false)
	if err != nil {
		return page, err
	}
	decisions, page.Next = cut(decisions, limit, func(d record.Decision) int64 { return d.ID })
	answers, err := v.answers(ctx, id, decisions)
	page.Items = convert(decisions, func(d record.Decision) api.Decision {
		decision := api.Decision{ID: d.ID, State: string(d.State), Reason: d.Reason, Answer: answers[d.ID], Runs: d.Runs, At: d.DecidedAt}
		if d.Standing.Bisection != nil {
			decision.Culprits = convert(d.Standing.Bisection.Culprits, func(c stages.Culprit) []string { return c.Suspects })
		}
		return decision
	})
	return page, err
}

// answers returns, by decision, the answer that an inquiry gave at each of its conclusions.
func (v Reader) answers(ctx context.Context, id int64, decisions []record.Decision) (map[int64]string, error) {
	conclusions := slices.DeleteFunc(slices.Clone(decisions), func(d record.Decision) bool { return d.State.Open() || d.State == record.Measured })
	if len(conclusions) == 0 {
		return nil, nil
	}
	inquiry, err := v.db.Inquiry(ctx, id)
	if err != nil || inquiry.Kind == record.Measurement {
		return nil, err
	}
	results, err := v.results(ctx, convert(conclusions, func(d record.Decision) record.Inquiry {
		then := inquiry
		then.State, then.Standing, then.FinishedAt, then.Waiting, then.Error = d.State, d.Standing, &d.DecidedAt, "", ""
		if d.State == record.Failed {
			then.Error = d.Reason
		}
		return then
	})...)
	answers := map[int64]string{}
	for i, result := range results {
		answers[conclusions[i].ID] = result.Inquiry().Answer
	}
	return answers, err
}
