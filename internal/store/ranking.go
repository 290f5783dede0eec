package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
)

// withChanges defines "changes", for job $1 or for all if that is 0. A series' row tells of its open
// regression or else of its trend, with the regression that has answered that. A creep is not given up
// for a regression, which is mostly a piece of it.
//
// Rank 0 is in an open regression, 1 is news that nobody has answered, and 2 is the rest.
var withChanges = `
	WITH known AS MATERIALIZED (
		SELECT g.id, g.job_id, g.status, g.status IN ('suspect', 'confirmed') AS open, g.good, g.bad, good.position AS good_position, bad.position AS bad_position,
			` + measuredAt("g.job_id", "good.position") + ` AS good_time, coalesce(` + measuredAt("g.job_id", "bad.position") + `, g.created_at) AS bad_time
		FROM regressions g
		JOIN branch_commits good ON good.job_id = g.job_id AND good.hash = g.good
		JOIN branch_commits bad ON bad.job_id = g.job_id AND bad.hash = g.bad
		WHERE $1::bigint IN (0, g.job_id) AND (g.status IN ('suspect', 'confirmed') OR g.updated_at > now() - interval '2 years')),
	claims AS MATERIALIZED (
		SELECT DISTINCT ON (f.series_id) f.series_id, f.before, f.after, k.*, k.open AND t.shape IS DISTINCT FROM 'creep' AS replaces
		FROM known k JOIN shifts f ON f.regression_id = k.id LEFT JOIN trends t USING (series_id)
		WHERE k.open OR t.worse AND t.shape = 'step' AND t.from_position < k.bad_position AND k.good_position < t.to_position
		ORDER BY f.series_id, k.open DESC, k.status = 'refuted', k.id DESC),
	found AS (
		SELECT series_id, job_id, 0 AS rank, 'step' AS shape, true AS worse, status = 'confirmed' AS lasting, before, after, NULL::float8 AS weight,
			good AS from_hash, good_position AS from_position, bad AS to_hash, bad_position AS to_position, good_time AS from_time, bad_time AS seen_time, id AS regression, status
		FROM claims WHERE replaces
		UNION ALL
		SELECT series_id, t.job_id, CASE WHEN k.open THEN 0 WHEN k.id IS NULL AND (t.worse OR t.shape = 'stopped') THEN 1 ELSE 2 END, t.shape, t.worse, t.lasting, t.before, t.after, t.weight,
			t.from_hash, t.from_position, t.to_hash, t.to_position, t.from_time, t.seen_time, k.id, k.status
		FROM trends t LEFT JOIN claims k USING (series_id) WHERE $1::bigint IN (0, t.job_id) AND t.shape <> '' AND k.replaces IS NOT TRUE),
	changes AS MATERIALIZED (
		SELECT found.*, size, coalesce(weight, least(size, 1)) / (1 + greatest(extract(epoch FROM now() - seen_time)::float8, 0) / 86400 / ` + fmt.Sprint(regression.HalfWeightAge) + `) AS score
		FROM found JOIN series s ON s.id = series_id, LATERAL (
			SELECT CASE WHEN shape = 'stopped' THEN 0 ELSE
				least(abs(after::numeric - before::numeric) / CASE s.kind WHEN 'metric' THEN nullif(abs(before::numeric), 0) ELSE 1 END, 1e9)::float8 END AS size) relative) `

// planAnew has a query planned for its arguments, since one job may have a thousand times the series of another.
const planAnew = pgx.QueryExecModeCacheDescribe

// rankedColumns are of series s and its change c, if any.
const rankedColumns = seriesColumns + `, j.name, j.spec->>'repo', w.forge,
	s.kind = 'metric' AND EXISTS (SELECT FROM series test WHERE test.job_id = s.job_id AND test.kind = 'test' AND md5(test.name) = md5(s.name) AND test.variant = s.variant),
	coalesce(c.shape, ''), coalesce(c.worse, false), coalesce(c.lasting, false), coalesce(c.before, 0), coalesce(c.after, 0),
	coalesce(c.from_hash, ''), coalesce(c.from_position, 0), coalesce(c.to_hash, ''), coalesce(c.to_position, 0),
	coalesce(c.from_time, c.seen_time, now()), coalesce(c.seen_time, now()), coalesce(c.regression, 0), coalesce(c.status, ''), chosen.others,
	coalesce((` + bisectionOfChange + `), 0)`

const bisectionOfChange = `
	SELECT max(i.id) FROM inquiries i
	JOIN branch_commits good ON good.job_id = i.job_id AND good.hash = i.good
	JOIN branch_commits bad ON bad.job_id = i.job_id AND bad.hash = i.bad
	WHERE c.worse AND i.job_id = s.job_id AND i.kind = 'bisection' AND i.state NOT IN ('canceled', 'failed')
		AND good.position < c.to_position AND c.from_position < bad.position AND (i.spec->s.kind)::jsonb ? s.name`

// selectChosen reads the series that a table "chosen" names, in the order of its places.
const selectChosen = `
	SELECT ` + rankedColumns + ` FROM chosen JOIN series s USING (id) JOIN watches w USING (job_id) JOIN jobs j ON j.id = s.job_id
	LEFT JOIN changes c ON c.series_id = s.id ORDER BY chosen.place`

func rankedFields(r *record.RankedSeries) []any {
	c := &r.Change
	return append(seriesFields(&r.Series), &r.Job, &r.Repo, &r.Forge, &r.TimesTest, &c.Shape, &c.Worse, &c.Lasting, &c.Before, &c.After,
		&c.From.Hash, &c.From.Position, &c.To.Hash, &c.To.Position, &r.FromAt, &r.SeenAt, &r.Regression, &r.Status, &r.Others, &r.Bisection)
}

// SeriesFilter chooses series; a zero field allows any.
type SeriesFilter struct {
	// Search holds words that must all be in the name or the variant, in any case.
	Search string
	Kind   string
	// Flaky allows the tests that have lately failed and passed by turns.
	Flaky  bool
	Change record.ChangeFilter
	Sort   record.SeriesOrder
}

var (
	changeConditions = map[record.ChangeFilter]string{
		"": "true", record.AnyChange: "c.shape IS NOT NULL", record.GotWorse: "c.worse", record.GotBetter: "NOT c.worse AND c.shape <> 'stopped'",
		record.Creeps: "c.shape = 'creep'", record.HasStopped: "c.shape = 'stopped'",
	}
	// Each order goes on by name.
	seriesOrders = map[record.SeriesOrder]string{
		record.ByRank: "c.rank, c.score DESC, ", record.BySize: "c.size DESC NULLS LAST, ", record.ByDate: "c.seen_time DESC NULLS LAST, c.score DESC, ",
		record.ByFlips: "s.kind <> 'test', t.flips DESC NULLS LAST, ", record.ByName: "",
	}
)

// ListSeries returns those of a job's series that pass a filter, which must name an order.
func (s *Store) ListSeries(ctx context.Context, job int64, filter SeriesFilter, offset int64, limit int) ([]record.RankedSeries, error) {
	order := seriesOrders[filter.Sort] + "s.name, s.variant, s.kind DESC"
	return collect(ctx, s.pool, rankedFields, withChanges+`, chosen AS (
		SELECT s.id, 0 AS others, row_number() OVER (ORDER BY `+order+`) AS place
		FROM series s LEFT JOIN changes c ON c.series_id = s.id LEFT JOIN trends t ON t.series_id = s.id
		WHERE s.job_id = $1 AND $2 IN ('', s.kind) AND (NOT $4 OR t.flaky) AND `+changeConditions[filter.Change]+`
			AND NOT EXISTS (SELECT FROM unnest($3::text[]) word WHERE strpos(lower(s.name || ' ' || s.variant), lower(word)) = 0)
		ORDER BY place OFFSET $5 LIMIT $6)`+selectChosen, planAnew,
		job, storable(filter.Kind), array(strings.Fields(storable(filter.Search))), filter.Flaky, offset, limit)
}

// RankedSeries returns one series of a job with its change.
func (s *Store) RankedSeries(ctx context.Context, job record.Job, id int64) (record.RankedSeries, error) {
	found, err := collect(ctx, s.pool, rankedFields, withChanges+`,
		chosen AS (SELECT id, 0 AS others, 1 AS place FROM series WHERE job_id = $1 AND id = $2)`+selectChosen, planAnew, job.ID, id)
	if err != nil {
		return record.RankedSeries{}, err
	}
	if len(found) == 0 {
		return record.RankedSeries{}, noSeries(job, id)
	}
	return found[0], nil
}

// mostAlike is how many series that changed alike at one commit are each listed. Of more, the first stands for all.
const mostAlike = 3

// LeadingSeries returns the series whose changes rank highest, in a job or in all if that is 0.
func (s *Store) LeadingSeries(ctx context.Context, job int64, limit int) ([]record.RankedSeries, error) {
	return collect(ctx, s.pool, rankedFields, withChanges+`, grouped AS (
		SELECT series_id, rank, score, count(*) OVER alike AS size, row_number() OVER (alike ORDER BY rank, score DESC, series_id) AS nth
		FROM changes WINDOW alike AS (PARTITION BY job_id, shape, worse, seen_time)),
	chosen AS (
		SELECT series_id AS id, CASE WHEN size > $2 THEN size - 1 ELSE 0 END AS others, row_number() OVER (ORDER BY rank, score DESC, series_id) AS place
		FROM grouped WHERE nth = 1 OR size <= $2 ORDER BY place LIMIT $3)`+selectChosen, planAnew, job, mostAlike, limit)
}

// Healths sums up a job, or each by name if that is 0.
func (s *Store) Healths(ctx context.Context, job int64) ([]record.Health, error) {
	return collect(ctx, s.pool, func(h *record.Health) []any {
		return []any{&h.Job, &h.Problem, &h.Open, &h.Worse, &h.Stopped, &h.Flaky, &h.LastResultAt, &h.Overdue, &h.Surveying}
	}, withChanges+`
		SELECT j.name, coalesce(nullif(w.fetch_problem, ''), w.review_problem, ''),
			(SELECT count(*) FROM regressions WHERE job_id = j.id AND status IN ('suspect', 'confirmed')), coalesce(c.worse, 0), coalesce(c.stopped, 0),
			(SELECT count(*) FROM trends t JOIN series s ON s.id = series_id WHERE t.job_id = j.id AND flaky AND s.kind = 'test'),
			w.last_result_at, coalesce(w.expected_by < now() AND w.version = w.surveyed_version, false), coalesce(w.version > w.surveyed_version, false)
		FROM jobs j LEFT JOIN watches w ON w.job_id = j.id LEFT JOIN (
			SELECT job_id, count(*) FILTER (WHERE worse AND rank < 2) AS worse, count(*) FILTER (WHERE shape = 'stopped') AS stopped FROM changes GROUP BY job_id) c ON c.job_id = j.id
		WHERE $1::bigint IN (0, j.id) ORDER BY j.name`, planAnew, job)
}
