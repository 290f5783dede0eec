package query

import (
	"cmp"
	"context"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/runner/attempt"
)

// Runs lists the runs that an inquiry made or reused, the oldest first.
func (v Reader) Runs(ctx context.Context, id int64, paging api.Paging) (page api.Page[api.Run], err error) {
	after, limit, err := position(paging)
	if err != nil {
		return page, err
	}
	inquiry, err := v.db.Inquiry(ctx, id)
	if err != nil {
		return page, err
	}
	runs, err := v.db.Runs(ctx, id, after, limit+1)
	if err != nil {
		return page, err
	}
	runs, page.Next = cut(runs, limit, func(r record.Run) int64 { return r.ID })
	names, err := v.Names(ctx, inquiry, convert(runs, func(r record.Run) string { return r.Candidate.Commit }))
	page.Items = convert(runs, names.run)
	return page, err
}

func (n Names) run(r record.Run) api.Run {
	c := r.Candidate
	run := api.Run{
		ID: r.ID, Inquiry: r.InquiryID, Commit: c.Commit, Subject: n.commits[c.Commit].Subject,
		Onto: c.Onto, Reverts: c.Reverts, Variation: c.Variation, Patched: c.Patch != nil, UnappliedPatches: c.Unapplied, Tree: c.Tree, Seed: r.Seed,
		State: string(r.State), Origin: string(r.Origin), Phase: r.Phase, Waiting: r.Waiting,
		Retries: max(0, r.Attempts-1), Reused: r.Reused, Voided: r.Voided, Check: r.IsCheck(),
		Host: r.Host, Member: r.Member, CreatedAt: r.CreatedAt, StartedAt: r.StartedAt, FinishedAt: r.FinishedAt,
	}
	if r.State == record.RunQueued {
		run.Phase, run.StartedAt = attempt.Waiting, nil
	}
	if r.Reading != nil {
		reading := r.Reading.Counted()
		run.FailedAttempt, run.Values = failedAttempt(r), reading.Values
		run.Outcome, run.Detail, run.Value, run.Seconds = reading.Outcome, reading.Detail, reading.Value, reading.Seconds+reading.BuildSeconds
		run.BuildSeconds, run.Incremental, run.AtLeast = reading.BuildSeconds, reading.Incremental, reading.AtLeast
	}
	return run
}

// failedAttempt is the number of the lost attempt that counts as a run's failure, or 0.
func failedAttempt(r record.Run) int {
	if r.Reading == nil || !r.Reading.LossCounts {
		return 0
	}
	return r.Reading.Loss.First
}

// Run returns a run with its attempts.
func (v Reader) Run(ctx context.Context, id int64) (api.RunDetail, error) { return v.RunIn(ctx, id, 0) }

// RunIn is Run as an inquiry that reuses the run reads it.
func (v Reader) RunIn(ctx context.Context, id, in int64) (detail api.RunDetail, err error) {
	run, err := v.db.RunIn(ctx, id, in)
	if err != nil {
		return detail, err
	}
	var names Names
	if run.InquiryID != 0 {
		inquiry, err := v.db.Inquiry(ctx, run.InquiryID)
		if err != nil {
			return detail, err
		}
		if names, err = v.Names(ctx, inquiry, []string{run.Candidate.Commit}); err != nil {
			return detail, err
		}
	}
	attempts, err := v.db.Attempts(ctx, id)
	if err != nil {
		return detail, err
	}
	artifacts, err := v.db.Artifacts(ctx, id)
	detail = api.RunDetail{Run: names.run(run), Attempts: convert(attempts, func(a record.Attempt) api.Attempt {
		kept := []api.Artifact{}
		for _, artifact := range artifacts {
			if artifact.Attempt == a.Number {
				kept = append(kept, api.Artifact{Path: artifact.Path, Bytes: artifact.Bytes})
			}
		}
		return api.Attempt{
			Number: a.Number, Host: a.Host, Member: a.Member, Machine: a.Result.Machine, Ending: string(a.Ending), Detail: a.Detail,
			Phases: list(a.Result.Phases), Measurements: list(a.Result.Measurements), Tests: list(a.Result.Tests),
			Warnings: list(a.Result.Warnings), Artifacts: kept, StartedAt: a.StartedAt, FinishedAt: a.FinishedAt,
		}
	})}
	return detail, err
}

// Log returns the log of a run's attempt from a chunk on. Attempt 0 is the one that counts.
func (v Reader) Log(ctx context.Context, id int64, number, from int) (api.Log, error) {
	// The run is read first, so that a log is never called ended too early.
	run, err := v.db.Run(ctx, id)
	if err != nil {
		return api.Log{}, err
	}
	if number < 0 || number > run.Attempts {
		return api.Log{}, refusal.NotFound("run %d has no attempt %d; it has made %d", id, number, run.Attempts)
	}
	if number == 0 {
		number = cmp.Or(failedAttempt(run), run.Attempts)
	}
	chunks, err := v.db.Log(ctx, id, number, from)
	log := api.Log{Attempt: number, Next: from, Ended: number < run.Attempts || !run.InFlight()}
	log.Chunks = convert(chunks, func(c attempt.Chunk) api.LogChunk {
		log.Next = c.Seq + 1
		return api.LogChunk{Phase: c.Phase, Stream: c.Stream, Text: strings.ToValidUTF8(string(c.Text), "\uFFFD")}
	})
	return log, err
}
