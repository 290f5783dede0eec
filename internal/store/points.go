package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/detect/regression"
	"bisectd/internal/measure"
	"bisectd/internal/record"
)

// countedPoints gives the points of result r by the rules of runs. They are applied
// when points are read, since a run's outcome may come before or after its files.
//
// A run that timed out gives no metric a value, and one that failed gives none to a
// built-in metric. Where CI never says that a run passed, a push without an
// outcome did, unless one of its tests failed.
// A tick that lost no attempt has no stored point that says so.
const countedPoints = `(
	SELECT series_id, value FROM points WHERE result_id = r.id AND r.outcome NOT IN ('timeout', 'failure')
	UNION ALL
	SELECT series_id, value FROM points JOIN series s ON s.id = series_id
	WHERE result_id = r.id AND s.job_id = r.job_id AND r.outcome IN ('timeout', 'failure')
		AND (s.kind <> 'metric' OR r.outcome = 'failure' AND s.name NOT IN ('` + measure.Duration + `', '` + measure.CPUTime + `', '` + measure.MaxRSS + `'))
	UNION ALL
	SELECT s.id, CASE s.name
		WHEN '` + regression.Timeouts + `' THEN r.outcome = 'timeout'
		WHEN '` + regression.Losses + `' THEN false
		ELSE EXISTS (SELECT FROM points p JOIN series test ON test.id = p.series_id WHERE p.result_id = r.id AND p.value = 1 AND test.kind = 'test')
		END::int::float8
	FROM series s WHERE s.job_id = r.job_id AND s.kind = 'outcome' AND s.variant = r.series_variant AND CASE s.name
		WHEN '` + regression.Timeouts + `' THEN true
		WHEN '` + regression.Losses + `' THEN r.source = 'scheduled'
		ELSE r.source = 'pushed' AND r.outcome = ''
			AND NOT EXISTS (SELECT FROM results WHERE job_id = r.job_id AND series_variant = r.series_variant AND outcome = 'pass')
		END AND NOT EXISTS (SELECT FROM points WHERE result_id = r.id AND series_id = s.id)) counted`

// EachPoint visits the points that some results have in some series, or in all if
// series is nil. It goes in the order of the results, whose index it passes on.
func (s *Store) EachPoint(ctx context.Context, results []record.Result, series []int64, visit func(result int, series int64, value float64)) error {
	among, args := "", []any{resultIDs(results)}
	if series != nil {
		among, args = "WHERE series_id = ANY($2)", append(args, series)
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT n - 1, found.* FROM unnest($1::bigint[]) WITH ORDINALITY wanted (id, n) JOIN results r USING (id), LATERAL (
			SELECT array_agg(series_id), array_agg(value) FROM `+countedPoints+` `+among+`) found
		ORDER BY n`, args...)
	var result int
	var ids []int64
	var values []float64
	_, err := pgx.ForEachRow(rows, []any{&result, &ids, &values}, func() error {
		for i, id := range ids {
			visit(result, id, values[i])
		}
		return nil
	})
	return err
}

// Points returns the newest points of a series, in the order of ancestry.
func (s *Store) Points(ctx context.Context, job, series int64, limit int) ([]record.Point, error) {
	// The limit within keeps the planner from scanning the points of every series.
	points, err := collect(ctx, s.pool, func(p *record.Point) []any { return append(resultFields(&p.Result), &p.Value) }, `
		SELECT `+resultColumns+`, p.value FROM results r, LATERAL (SELECT value FROM `+countedPoints+` WHERE series_id = $2 LIMIT 1) p
		WHERE r.job_id = $1 AND `+inSeries+newestFirst+`LIMIT $3`, job, series, limit)
	slices.Reverse(points)
	return points, err
}

// PointsAt returns those of a job's series at one commit, the oldest first. The variant counts only in a matrix.
func (s *Store) PointsAt(ctx context.Context, job string, series record.Series, commit string) ([]record.Point, error) {
	return collect(ctx, s.pool, func(p *record.Point) []any { return append(resultFields(&p.Result), &p.Value) }, `
		SELECT `+resultColumns+`, p.value FROM jobs j JOIN watches w ON w.job_id = j.id JOIN results r ON r.job_id = j.id
		JOIN series s ON s.job_id = j.id AND s.variant = r.series_variant JOIN points p ON p.result_id = r.id AND p.series_id = s.id
		WHERE j.name = $1 AND r.commit_hash = $2 AND s.kind = $3 AND s.name = $4 AND s.unit = $5 AND (NOT w.matrix OR s.variant = $6)
			AND r.outcome <> 'timeout' AND `+inSeries+` ORDER BY r.measured_at, r.id`,
		job, commit, series.Kind, storable(series.Name), storable(series.Unit), series.Variant)
}
