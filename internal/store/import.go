package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/record"
)

// Imported counts what an import has added.
type Imported struct{ Results, Points, LeftOut int }

// Import adds results of the past. A point that a run already has stays as it is.
func (s *Store) Import(ctx context.Context, job record.Job, variant string, series []record.Series, results []NewResult) (added Imported, err error) {
	err = s.watching(ctx, job, func(tx pgx.Tx) error {
		leg, err := legOf(ctx, tx, job.ID, variant, "")
		if err != nil {
			return err
		}
		ids, mismatches, err := saveSeries(ctx, tx, job.ID, leg.series, series)
		if err != nil {
			return err
		}
		if len(mismatches) > 0 {
			return refuseUnit(mismatches[0])
		}
		places, err := placeResults(ctx, tx, job.ID, record.FromImport, leg, results)
		if err != nil {
			return err
		}
		fresh, err := withoutKnownPoints(ctx, tx, ids, places, results)
		if err != nil {
			return err
		}
		resultIDs, counts := make([]int64, len(places)), make([]int, len(places))
		added = Imported{}
		for i, place := range places {
			resultIDs[i], counts[i] = place.id, len(fresh[i].Points)
			if added.Points += counts[i]; counts[i] > 0 {
				added.Results++
				if !place.onBranch {
					added.LeftOut++
				}
			}
		}
		if err := copyPoints(ctx, tx, ids, resultIDs, fresh); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `
			UPDATE results r SET points = points + added.count
			FROM (SELECT id, sum(count) AS count FROM unnest($1::bigint[], $2::int[]) given (id, count) GROUP BY id) added
			WHERE r.id = added.id AND added.count > 0`, resultIDs, counts)
		return err
	})
	return added, err
}

// withoutKnownPoints leaves out what is stored, or comes twice under a hash and its abbreviation.
func withoutKnownPoints(ctx context.Context, tx pgx.Tx, ids []int64, places []place, results []NewResult) ([]NewResult, error) {
	byResult := map[int64][]int{}
	var earlier []int64
	for i, place := range places {
		if byResult[place.id] = append(byResult[place.id], i); place.earlier {
			earlier = append(earlier, place.id)
		}
	}
	fresh := slices.Clone(results)
	keepNew := func(result int64, stored []int64) {
		known := make(map[int64]bool, len(stored))
		for _, series := range stored {
			known[series] = true
		}
		for _, i := range byResult[result] {
			fresh[i].Points = slices.DeleteFunc(slices.Clone(fresh[i].Points), func(p NewPoint) bool { return known[ids[p.Series]] })
			for _, p := range fresh[i].Points {
				known[ids[p.Series]] = true
			}
		}
	}
	for result, rows := range byResult {
		if len(rows) > 1 {
			keepNew(result, nil)
		}
	}
	var result int64
	var stored []int64
	rows, _ := tx.Query(ctx, `SELECT result_id, array_agg(series_id) FROM points WHERE result_id = ANY($1) GROUP BY result_id`, array(earlier))
	_, err := pgx.ForEachRow(rows, []any{&result, &stored}, func() error {
		keepNew(result, stored)
		return nil
	})
	return fresh, err
}
