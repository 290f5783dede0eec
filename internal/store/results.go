package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// NewResult is what has come of one run.
type NewResult struct {
	// Commit is a hash, which may be abbreviated.
	Commit, Run string
	// WrittenRun is another name under which the run may be stored: its time as a table spells it.
	WrittenRun string
	// MeasuredAt is zero for now.
	MeasuredAt time.Time
	Points     []NewPoint
}

// NewPoint is a run's value in one of the series that come with it.
type NewPoint struct {
	Series int
	Value  float64
	// Repeats holds the run's values if it has several.
	Repeats []float64
}

// Delivery is one file of a run, its outcome, or both.
type Delivery struct {
	NewResult
	// Variant names the leg of a matrix, and CIJob is CI's name for the job; either may be empty.
	Variant, CIJob string
	Series         []record.Series
	Source         record.Source
	RunID          int64
	Outcome        outcome.Kind
	Notes          []string
	Machine        attempt.Machine
	// Digest is equal for a file that comes again.
	Digest string
}

// Receipt is what became of a delivery.
type Receipt struct {
	record.Result
	// Repeated says that the result had this delivery already.
	Repeated bool
	// Shared names a series that has another value for this commit, from another
	// file of this run or from the job of CI that SharedWith names.
	Shared, SharedWith string
}

// Deliver adds to the result of a run. A unit that differs from its series'
// refuses a push, and is left out of a tick.
func (s *Store) Deliver(ctx context.Context, job record.Job, d Delivery) (receipt Receipt, err error) {
	err = s.watching(ctx, job, func(tx pgx.Tx) error {
		receipt = Receipt{}
		result := &receipt.Result
		leg, err := legOfDelivery(ctx, tx, job.ID, d)
		if err != nil {
			return err
		}
		places, err := placeResults(ctx, tx, job.ID, d.Source, leg, []NewResult{d.NewResult})
		if err != nil {
			return err
		}
		var digests []string
		err = tx.QueryRow(ctx, `SELECT `+resultColumns+`, digests FROM results r WHERE id = $1`, places[0].id).Scan(append(resultFields(result), &digests)...)
		// A file that comes again with a new outcome adds only that.
		hadFile, hadOutcome := slices.Contains(digests, d.Digest), d.Outcome == "" || slices.Contains(digests, string(d.Outcome))
		if receipt.Repeated = hadFile && hadOutcome; err != nil || receipt.Repeated {
			return err
		}
		ids, mismatches, err := saveSeries(ctx, tx, job.ID, result.SeriesVariant, d.Series)
		if err != nil {
			return err
		}
		if len(mismatches) > 0 && d.Source != record.FromSchedule {
			return refuseUnit(mismatches[0])
		}
		if err := saveDirections(ctx, tx, ids, d.Series); err != nil {
			return err
		}
		points := slices.DeleteFunc(slices.Clone(d.Points), func(p NewPoint) bool {
			return ids[p.Series] == 0 || hadFile && d.Series[p.Series].Kind != regression.Outcome
		})
		if receipt.Shared, receipt.SharedWith, err = sharedSeries(ctx, tx, job.ID, *result, d.CIJob, ids, points); err != nil {
			return err
		}
		if result.Points > 0 {
			if err := poolPoints(ctx, tx, result.ID, d.Series, ids, points); err != nil {
				return err
			}
		}
		if err := copyPoints(ctx, tx, ids, []int64{result.ID}, []NewResult{{Points: points}}); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `
			UPDATE results r SET digests = digests || $2::text[], outcome = $3, notes = $4, ci_job = $6, machine = $7::jsonb || machine,
				run_id = CASE source WHEN 'scheduled' THEN coalesce(run_id, $5) END,
				points = (SELECT count(*) FROM points WHERE result_id = $1)
			WHERE id = $1 RETURNING `+resultColumns,
			result.ID, []string{d.Digest, string(d.Outcome)}, result.OutcomeAfter(d.Outcome), joinNotes(result.Notes, d.Notes, mismatches), d.RunID, storable(d.CIJob), d.Machine.With(storable)).Scan(resultFields(result)...)
	})
	return receipt, err
}

func joinNotes(lists ...[]string) []string {
	const most = 20
	notes := []string{}
	for _, note := range slices.Concat(lists...) {
		if note = storable(note); len(notes) < most && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

func refuseUnit(mismatch string) error {
	return refusal.Invalid("", "%s; keep to that unit, give the metric a new name, or start anew with `bisectd series delete`", mismatch)
}

// poolPoints moves what a result already has in the series of these points into them.
func poolPoints(ctx context.Context, tx pgx.Tx, result int64, series []record.Series, ids []int64, points []NewPoint) error {
	byID, again := map[int64]*NewPoint{}, make([]int64, len(points))
	for i, p := range points {
		byID[ids[p.Series]], again[i] = &points[i], ids[p.Series]
	}
	rows, _ := tx.Query(ctx, `
		DELETE FROM points USING unnest($2::bigint[]) again (id) WHERE result_id = $1 AND series_id = again.id
		RETURNING series_id, coalesce(repeats, ARRAY[value])`, result, again)
	var id int64
	var earlier []float64
	_, err := pgx.ForEachRow(rows, []any{&id, &earlier}, func() error {
		p := byID[id]
		p.Value, p.Repeats = series[p.Series].Pool(earlier, p.Value, p.Repeats)
		return nil
	})
	return err
}

// place is the row of a result.
type place struct {
	id                int64
	earlier, onBranch bool
}

// placeResults returns each result's row, which it adds if there is none, and
// asks for a review. It asks for a fetch if a commit is not known to be on the
// branch, or if a force-push may have gone unseen for over a minute.
func placeResults(ctx context.Context, tx pgx.Tx, job int64, source record.Source, leg leg, results []NewResult) ([]place, error) {
	commits, runs, times := make([]string, len(results)), make([]string, len(results)), make([]*time.Time, len(results))
	written := make([]string, len(results))
	for i, result := range results {
		written[i] = storable(cmp.Or(result.WrittenRun, result.Run))
		if commits[i], runs[i] = result.Commit, storable(result.Run); !result.MeasuredAt.IsZero() {
			times[i] = new(plausible(result.MeasuredAt))
		}
	}
	return collect(ctx, tx, func(p *place) []any { return []any{&p.id, &p.earlier, &p.onBranch} }, `
		WITH placed AS (
			SELECT n, coalesce(found.hash, given.commit_hash) COLLATE "C" AS hash, found.position, run, measured_at, (
				SELECT id FROM results r WHERE job_id = $1 AND r.run IN (given.run, given.written) AND r.variant = $6
					AND r.commit_hash >= left(given.commit_hash, 7) AND r.commit_hash < left(given.commit_hash, 7) || 'g'
					AND (starts_with(r.commit_hash, given.commit_hash) OR starts_with(given.commit_hash, r.commit_hash)) LIMIT 1) AS id
			FROM unnest($3::text[], $4::text[], $5::timestamptz[], $8::text[]) WITH ORDINALITY given (commit_hash, run, measured_at, written, n), `+onBranch+`),
		added AS (
			INSERT INTO results (job_id, commit_hash, run, source, points, position, measured_at, variant, series_variant)
			SELECT $1, hash, run, $2, 0, position, coalesce(measured_at, now()), $6, $7 FROM placed WHERE id IS NULL ORDER BY n
			ON CONFLICT DO NOTHING RETURNING id, commit_hash, run),
		watch AS (
			UPDATE watches SET version = version + 1,
				fetch_at = CASE WHEN fetched_at < now() - interval '1 minute' OR EXISTS (SELECT FROM placed WHERE position IS NULL) THEN now() ELSE fetch_at END
			WHERE job_id = $1)
		SELECT coalesce(placed.id, added.id), placed.id IS NOT NULL, position IS NOT NULL
		FROM placed LEFT JOIN added ON added.commit_hash = placed.hash AND added.run = placed.run ORDER BY n`,
		job, source, commits, runs, times, leg.variant, leg.series, written)
}

// saveSeries returns the ids of a variant's series, and adds those that are new. One
// whose unit is not that of the job's has the id 0, and a sentence that says so.
func saveSeries(ctx context.Context, tx pgx.Tx, job int64, variant string, wanted []record.Series) (ids []int64, mismatches []string, err error) {
	type key struct {
		kind regression.Kind
		name string
	}
	known, err := allSeries(ctx, tx, job)
	if err != nil {
		return nil, nil, err
	}
	byKey := make(map[key]record.Series, len(known))
	for _, series := range known {
		if series.Variant == variant {
			byKey[key{series.Kind, series.Name}] = series
		}
	}
	var kinds, names, units, directions []string
	for _, series := range wanted {
		if name := storable(series.Name); byKey[key{series.Kind, name}].ID == 0 {
			kinds, names = append(kinds, string(series.Kind)), append(names, name)
			units, directions = append(units, storable(series.Unit)), append(directions, string(series.Worse))
		}
	}
	if len(known)+len(names) > MaxSeries {
		return nil, nil, refusal.TooLarge("", "the job would have more than %d series; keep ids and times out of metrics' names and variants, or split the job", MaxSeries)
	}
	added, err := collect(ctx, tx, seriesFields, `
		INSERT INTO series AS s (job_id, variant, kind, name, unit, worse) SELECT $1, $6, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[])
		ON CONFLICT DO NOTHING RETURNING `+seriesColumns, job, kinds, names, units, directions, variant)
	for _, series := range added {
		byKey[key{series.Kind, series.Name}] = series
	}
	ids = make([]int64, len(wanted))
	for i, series := range wanted {
		k := key{series.Kind, storable(series.Name)}
		if kept := byKey[k]; kept.Unit == storable(series.Unit) {
			ids[i] = kept.ID
			delete(byKey, k) // Two names may differ only in what cannot be stored.
		} else if kept.ID != 0 {
			mismatches = append(mismatches, fmt.Sprintf("%.200q comes in %s and its series in %s, which do not convert",
				series.Name, cmp.Or(series.Unit, "no unit"), cmp.Or(kept.Unit, "no unit")))
		}
	}
	return ids, mismatches, err
}

// saveDirections gives stored series the directions of a run's results. An import leaves them, since a table states none.
func saveDirections(ctx context.Context, tx pgx.Tx, ids []int64, series []record.Series) error {
	directions := make([]string, len(series))
	for i, s := range series {
		directions[i] = string(s.Worse)
	}
	_, err := tx.Exec(ctx, `
		UPDATE series s SET worse = given.worse FROM unnest($1::bigint[], $2::text[]) AS given (id, worse)
		WHERE s.id = given.id AND s.worse <> given.worse`, ids, directions)
	return err
}

func copyPoints(ctx context.Context, tx pgx.Tx, series, resultIDs []int64, results []NewResult) error {
	result, next, row := 0, 0, make([]any, 4)
	_, err := tx.CopyFrom(ctx, pgx.Identifier{"points"}, []string{"result_id", "series_id", "value", "repeats"}, pgx.CopyFromFunc(func() ([]any, error) {
		for result < len(results) {
			if next == len(results[result].Points) {
				result, next = result+1, 0
				continue
			}
			p := results[result].Points[next]
			if next++; series[p.Series] != 0 {
				row[0], row[1], row[2], row[3] = resultIDs[result], series[p.Series], p.Value, p.Repeats
				return row, nil
			}
		}
		return nil, nil
	}))
	return err
}
