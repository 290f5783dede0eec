package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
)

// A job whose results name one variant at most keeps them in series without
// one, so its history goes on when CI begins to name it. The second variant
// shows a matrix, and from then on each has series of its own.

// leg is the variant of a result, and that of the series which take its points.
type leg struct{ variant, series string }

// aloneFor is at how many commits a variant must have been the only one, for the results before it to be taken as its own.
const aloneFor = 3

// legOf takes note of the variant of a result at a commit.
func legOf(ctx context.Context, tx pgx.Tx, job int64, variant, commit string) (leg, error) {
	sole, matrix, err := variantsOf(ctx, tx, job)
	switch {
	case err != nil || matrix:
		return leg{variant, variant}, err
	case variant == "" || variant == sole:
		return leg{variant, ""}, nil
	case sole == "":
		_, err := tx.Exec(ctx, `UPDATE watches SET sole_variant = $2 WHERE job_id = $1`, job, variant)
		return leg{variant, ""}, err
	}
	var keepsHistory bool
	err = tx.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE variant = '') = 0
			OR count(DISTINCT r.commit_hash) FILTER (WHERE variant = $2 AND (found.position IS NULL OR r.position < found.position)) >= $4
		FROM results r, (SELECT nullif($3::text, '') AS commit_hash) given, `+onBranch+` WHERE job_id = $1`, job, sole, commit, aloneFor).Scan(&keepsHistory)
	if err != nil {
		return leg{}, err
	}
	return leg{variant, variant}, beginMatrix(ctx, tx, job, sole, keepsHistory)
}

func variantsOf(ctx context.Context, tx pgx.Tx, job int64) (sole string, matrix bool, err error) {
	err = tx.QueryRow(ctx, `SELECT sole_variant, matrix FROM watches WHERE job_id = $1`, job).Scan(&sole, &matrix)
	return sole, matrix, err
}

// legOfDelivery is legOf, for pushes of which only some name a variant.
func legOfDelivery(ctx context.Context, tx pgx.Tx, job int64, d Delivery) (leg, error) {
	if d.Source != record.FromPush {
		return legOf(ctx, tx, job, d.Variant, d.Commit)
	}
	neighbours, err := collect(ctx, tx, func(n *record.Neighbour) []any { return []any{&n.Variant, &n.SameRun, &n.HasFile, &n.HadThis} }, `
		SELECT variant, run = $3, points > (outcome <> '')::int, $4 = ANY(digests) FROM results r
		WHERE job_id = $1 AND source = 'pushed' AND `+sameCommit+` ORDER BY id`, job, d.Commit, storable(d.Run), d.Digest)
	if err != nil {
		return leg{}, err
	}
	hasFile := slices.ContainsFunc(d.Series, func(s record.Series) bool { return s.Kind != regression.Outcome })
	d.Variant = record.VariantAmong(neighbours, d.Variant, hasFile)
	own, err := legOf(ctx, tx, job, d.Variant, d.Commit)
	if err != nil || !hasFile {
		return own, err
	}
	sole, matrix, err := variantsOf(ctx, tx, job)
	if err != nil || matrix || !record.ShowsMatrix(neighbours, d.Variant) {
		return own, err
	}
	return leg{d.Variant, d.Variant}, beginMatrix(ctx, tx, job, sole, false)
}

// sameCommit is the condition for a result r at commit $2, either of which may be abbreviated.
const sameCommit = `r.commit_hash >= left($2, 7) AND r.commit_hash < left($2, 7) || 'g' AND (starts_with(r.commit_hash, $2) OR starts_with($2, r.commit_hash))`

// beginMatrix gives a job's first variant its own series: all that the job has
// if it keeps the history, and otherwise new ones, to which its points move.
func beginMatrix(ctx context.Context, tx pgx.Tx, job int64, first string, keepsHistory bool) error {
	batch := &pgx.Batch{}
	batch.Queue(`UPDATE watches SET matrix = true, revision = revision + 1 WHERE job_id = $1`, job)
	batch.Queue(`UPDATE results SET series_variant = $2 WHERE job_id = $1 AND ($3 OR variant = $2)`, job, first, keepsHistory)
	if keepsHistory {
		batch.Queue(`UPDATE series SET variant = $2 WHERE job_id = $1`, job, first)
		return tx.SendBatch(ctx, batch).Close()
	}
	batch.Queue(`
		WITH own AS (SELECT id, outcome FROM results WHERE job_id = $1 AND variant = $2),
		added AS (
			INSERT INTO series (job_id, kind, name, unit, worse, variant) SELECT job_id, kind, name, unit, worse, $2 FROM series
			WHERE job_id = $1 AND (id IN (SELECT series_id FROM points JOIN own ON own.id = result_id)
				OR kind = 'outcome' AND name = $3 AND 'timeout' IN (SELECT outcome FROM own))
			ORDER BY id RETURNING id, kind, name)
		UPDATE points p SET series_id = added.id FROM own, series old JOIN added USING (kind, name)
		WHERE p.result_id = own.id AND p.series_id = old.id AND old.job_id = $1`, job, first, regression.Timeouts)
	batch.Queue(`
		UPDATE regressions g SET status = 'dismissed', waiting = '', updated_at = now(),
			reason = 'It was seen in series that mixed the legs of a matrix; each variant now has its own.'
		WHERE job_id = $1 AND (status = 'suspect' OR status = 'confirmed' AND bad IN (SELECT commit_hash FROM results WHERE job_id = $1 AND variant = $2))`, job, first)
	if err := tx.SendBatch(ctx, batch).Close(); err != nil {
		return err
	}
	return notify(ctx, tx, Regressions)
}

// sharedSeries returns the name of a metric or test among some points that their
// result has already, or that another job of CI gave at its commit, with that job.
func sharedSeries(ctx context.Context, tx pgx.Tx, job int64, result record.Result, ciJob string, ids []int64, points []NewPoint) (name, with string, err error) {
	if result.Points == 0 && ciJob == "" {
		return "", "", nil
	}
	series := make([]int64, len(points))
	for i, p := range points {
		series[i] = ids[p.Series]
	}
	err = tx.QueryRow(ctx, `
		SELECT s.name, CASE r.id WHEN $3 THEN '' ELSE r.ci_job END
		FROM results r JOIN points p ON p.result_id = r.id JOIN series s ON s.id = p.series_id
		WHERE r.job_id = $1 AND r.commit_hash = $2 AND (r.id = $3 OR $4 <> '' AND r.ci_job NOT IN ('', $4))
			AND s.kind <> 'outcome' AND p.series_id IN (SELECT unnest($5::bigint[])) LIMIT 1`,
		job, result.Commit, result.ID, storable(ciJob), series).Scan(&name, &with)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return name, with, err
}
