package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/service/query"
)

// Moment is a bisection as one of its decisions saw it.
type Moment struct {
	ID   int64
	Find job.Find
	// Metric is nil where passes and failures are judged.
	Metric *api.Metric
	// Named describes the metrics that the decision names, where several are judged.
	Named map[string]record.Metric
	// Creep is set where the level changes gradually.
	Creep *stages.Creep
	// At is when the decision was taken, and Reason why. Both are zero for the present.
	At     time.Time
	Reason string
	// Stages is empty before the first decision. Start is the index on their main line of the older of the ends.
	Stages []api.Stage
	Start  int
	// Culprits holds only those that the decision, or for the present the answer, names.
	Culprits, Improvements []stages.Culprit
	// Proxy, if set, has the first of the stages.
	Proxy *api.Proxy
	// Runs holds all runs, later ones too; Made counts those that had been made for it.
	Runs []api.Run
	Made int
	// Contradicted holds the earlier runs that are not reused, since fresh ones disagree.
	Contradicted []int64

	history record.History
}

// Moment returns a bisection as one decision saw it, or with decision 0 as it stands.
func (s Service) Moment(ctx context.Context, id, decision int64) (m Moment, err error) {
	inquiry, history, err := s.bisection(ctx, id)
	if err != nil {
		return m, err
	}
	m = Moment{ID: id, Find: inquiry.Spec.Find, history: history}
	if known := inquiry.Standing.Metric; known != nil {
		m.Metric = new(api.Metric(*known))
	} else if inquiry.Spec.Measures() {
		m.Metric = &api.Metric{Name: inquiry.Spec.Metric.String()}
	}
	if m.Runs, err = api.All("", func(paging api.Paging) (api.Page[api.Run], error) { return s.Runs(ctx, id, paging) }); err != nil {
		return m, err
	}
	if decision != 0 {
		err = s.rewind(ctx, &m, inquiry, decision)
		return m, err
	}
	if m.take(inquiry, inquiry.Standing); bisect.State(inquiry.State) != bisect.Found {
		m.Culprits = nil
	}
	return m, nil
}

func (s Service) bisection(ctx context.Context, id int64) (inquiry record.Inquiry, history record.History, err error) {
	if inquiry, err = s.instance.Store.Inquiry(ctx, id); err != nil {
		return inquiry, history, err
	}
	if inquiry.Kind != record.Bisection {
		return inquiry, history, refusal.NotFound("%d is a %s, and no bisection", id, inquiry.Kind)
	}
	history, err = s.instance.Store.History(ctx, id)
	return inquiry, history, err
}

func (m *Moment) take(inquiry record.Inquiry, standing record.Standing) {
	m.Start, m.Made, m.Named = standing.Start, standing.Runs, standing.Named
	if d := standing.Bisection; d != nil {
		m.Creep = d.Creep
		m.Stages, m.Culprits, m.Improvements, m.Contradicted = api.StagesOf(d.Stages), d.Culprits, d.Improvements, d.SetAside
	}
	if m.Proxy = query.ProxyOf(inquiry, standing); m.Proxy != nil {
		m.Stages = slices.Insert(m.Stages, 0, render.ProxyStage(*m.Proxy))
	}
}

// rewind takes a moment back to a decision, and counts again the runs that were voided only after it.
func (s Service) rewind(ctx context.Context, m *Moment, inquiry record.Inquiry, decision int64) error {
	found, err := s.instance.Store.Decisions(ctx, m.ID, decision-1, 1, true)
	if err != nil {
		return err
	}
	if len(found) == 0 || found[0].ID != decision {
		return refusal.NotFound("bisection %d has no decision %d", m.ID, decision)
	}
	m.At, m.Reason = found[0].DecidedAt, found[0].Reason
	m.take(inquiry, found[0].Standing)
	acts, err := s.Acts(ctx, m.ID)
	for _, act := range acts {
		if !act.At.After(m.At) || !record.Verb(act.Verb).Voids() {
			continue
		}
		for i, run := range m.Runs {
			m.Runs[i].Voided = run.Voided && !slices.Contains(act.Runs, run.ID)
		}
	}
	return err
}

// Line returns the line that a stage searches.
func (m Moment) Line(stage api.Stage) Line {
	if stage.Suspects != nil {
		return Line{Commits: stage.Suspects}
	}
	return lineOf(m.history, cmp.Or(stage.Line, stage.Merge))
}

// Finished says that a run had its outcome at this moment.
func (m Moment) Finished(run api.Run) bool {
	return run.Outcome != "" && (m.At.IsZero() || run.FinishedAt != nil && !run.FinishedAt.After(m.At))
}

// InFlight says that a run was planned and not finished at this moment.
func (m Moment) InFlight(run api.Run) bool {
	return run.State != string(record.RunDropped) && !run.Reused && !m.Finished(run) && (m.At.IsZero() || !run.CreatedAt.After(m.At))
}
