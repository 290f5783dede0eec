package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
)

// SurveyState says whether a job's trends lag behind its results.
type SurveyState struct {
	// Due says that it is outdated, and that the rest after the last survey is over.
	Outdated, Due bool
	// Points counts all of an outdated job's.
	Points int64
}

// SurveyState returns the state of a job's survey.
func (s *Store) SurveyState(ctx context.Context, job string) (state SurveyState, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT true, survey_at <= now(), (SELECT coalesce(sum(points), 0) FROM results WHERE job_id = j.id)
		FROM watches w JOIN jobs j ON j.id = w.job_id WHERE j.name = $1 AND version > surveyed_version`, storable(job)).Scan(&state.Outdated, &state.Due, &state.Points)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return state, err
}

// A survey reads the results of the newest commits, and before those one commit of each of so many days.
const (
	surveyedCommits = 400
	surveyedDays    = 400
	surveyedResults = 20_000
)

// SurveyedResults returns those that a survey reads, in the order of ancestry.
func (s *Store) SurveyedResults(ctx context.Context, job int64) ([]record.Result, error) {
	results, err := collect(ctx, s.pool, resultFields, `
		SELECT `+resultColumns+` FROM results r WHERE job_id = $1 AND `+inSeries+` AND position = ANY(ARRAY(
			(SELECT DISTINCT position FROM results WHERE job_id = $1 AND position IS NOT NULL ORDER BY position DESC LIMIT $2)
			UNION
			(SELECT max(position) FROM results r WHERE job_id = $1 AND `+inSeries+` GROUP BY date_trunc('day', measured_at) ORDER BY 1 DESC LIMIT $3)))`+
		newestFirst+`LIMIT $4`, job, surveyedCommits, surveyedDays, surveyedResults)
	slices.Reverse(results)
	return results, err
}

// Survey is what a look at all of a job's series has found.
type Survey struct {
	Trends                   []record.Trend
	LastResultAt, ExpectedBy *time.Time
	// Rest is how long until the next may start unasked.
	Rest time.Duration
}

// measuredAt is when a job's commit at some position was first measured. A table without dates leaves the commit's own.
func measuredAt(job, position string) string {
	return `(SELECT CASE WHEN r.source = 'imported' AND r.measured_at = r.received_at
			THEN coalesce((SELECT min(committed_at) FROM commits WHERE hash = r.commit_hash), r.measured_at) ELSE r.measured_at END
		FROM results r WHERE r.job_id = ` + job + ` AND r.position = ` + position + ` ORDER BY r.measured_at LIMIT 1)`
}

// SaveSurvey replaces the trends of a watch as it was read, unless those of a later one are there.
func (s *Store) SaveSurvey(ctx context.Context, w record.Watch, survey Survey) error {
	rows := make([][]any, len(survey.Trends))
	for i, t := range survey.Trends {
		c := t.Change
		rows[i] = []any{
			t.Series, t.Flips.Count, t.Flips.Flaky, string(c.Shape), c.Worse, c.Lasting, c.Before, c.After, c.Weight,
			c.From.Hash, c.From.Position, c.To.Hash, c.To.Position, c.At.Position,
		}
	}
	return s.watching(ctx, w.Job, func(tx pgx.Tx) error {
		err := fenced(ctx, tx, `
			UPDATE watches SET surveyed_version = $2, survey_at = now() + $3::interval, last_result_at = $4, expected_by = $5
			WHERE job_id = $1 AND surveyed_version < $2`, w.ID, w.Version, survey.Rest, survey.LastResultAt, survey.ExpectedBy)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `DELETE FROM trends WHERE job_id = $1`, w.ID); err != nil {
			return err
		}
		if len(rows) > 0 {
			_, err = tx.Exec(ctx, `
				INSERT INTO trends (job_id, series_id, flips, flaky, shape, worse, lasting, before, after, weight,
					from_hash, from_position, to_hash, to_position, from_time, seen_time)
				SELECT $1, id, flips, flaky, shape, worse, lasting, before, after, weight, from_hash, from_position, to_hash, to_position,
					`+measuredAt("$1", "from_position")+`, `+measuredAt("$1", "seen")+`
				FROM unnest($2::bigint[], $3::int[], $4::bool[], $5::text[], $6::bool[], $7::bool[], $8::float8[], $9::float8[], $10::float8[],
					$11::text[], $12::int[], $13::text[], $14::int[], $15::int[])
					given (id, flips, flaky, shape, worse, lasting, before, after, weight, from_hash, from_position, to_hash, to_position, seen)
				WHERE EXISTS (SELECT FROM series WHERE id = given.id)`, append([]any{w.ID}, columnsOf(rows)...)...)
		}
		if err != nil {
			return err
		}
		return notify(ctx, tx, Regressions)
	})
}

// columnsOf turns rows into an array for each column.
func columnsOf(rows [][]any) []any {
	columns := make([]any, len(rows[0]))
	for i := range columns {
		column := make([]any, len(rows))
		for j, row := range rows {
			column[j] = row[i]
		}
		columns[i] = column
	}
	return columns
}
