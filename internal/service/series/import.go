package series

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/measure/table"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/store"
)

// The limits of one import.
const (
	MaxImportPoints = 5_000_000
	// maxImportTags is low since each takes a fetch.
	maxImportTags = 1000
)

// Import adds a table of past results to a job's series, or to a variant's, all or nothing.
// What was old news by the table's end opens no regression.
func (m Monitor) Import(ctx context.Context, name, variant string, file io.Reader) (imported api.Imported, err error) {
	variant = strings.TrimSpace(variant)
	if err := job.ValidVariant(variant); err != nil {
		return imported, err
	}
	db := m.Inquiries.Store
	watch, err := db.WatchOf(ctx, name)
	if err != nil {
		return imported, err
	}
	past, err := readHistory(file)
	if err != nil {
		return imported, err
	}
	if err := m.resolveTags(ctx, watch, past); err != nil {
		return imported, err
	}
	// With the branch read first, the answer can say what is not on it.
	if err := m.fetch(ctx, watch); err != nil && !errors.Is(err, store.ErrStale) {
		return imported, err
	}
	added, err := db.Import(ctx, watch.Job, variant, past.series, past.results)
	if err != nil {
		return imported, err
	}
	imported = api.Imported{Results: added.Results, Repeated: len(past.results) - added.Results, Points: added.Points, Gaps: past.gaps, LeftOut: added.LeftOut, Notes: []string{}}
	if watch, err = db.WatchOf(ctx, name); watch.FetchProblem != "" {
		imported.Notes = append(imported.Notes, "The branch cannot be read, so the runs wait for it: "+watch.FetchProblem)
	} else if added.LeftOut > 0 {
		imported.Notes = append(imported.Notes, fmt.Sprintf("Kept but in no series, since their commits are not on the first-parent line of %s: %s.", watch.Branch, render.Count(added.LeftOut, "run")))
	}
	return imported, err
}

// history is a table's rows, gathered into runs.
type history struct {
	series  []record.Series
	results []store.NewResult
	// stamps holds the line and the time of each result's first row, and hasRun whether that names its run.
	stamps       []table.Stamp
	hasRun       []bool
	points, gaps int

	seriesAt map[string]int
	runs     map[runKey]*runRows
}

// runKey is what the rows of one run have in common.
type runKey struct{ commit, run, when string }

// runRows holds the results of one key. A metric that comes again under it begins another.
type runRows struct {
	results []int
	// seen counts the values of each series; it is nil while one row has given them all.
	seen map[int]int
}

func readHistory(file io.Reader) (*history, error) {
	reader, err := table.NewReader(file)
	if err != nil {
		return nil, err
	}
	if !reader.HasCommits() {
		return nil, refusal.Invalid("", "the table has no column of commits; add one headed `commit`")
	}
	h := &history{seriesAt: map[string]int{}, runs: map[runKey]*runRows{}}
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = h.add(row)
		}
		if err != nil {
			return nil, err
		}
	}
	if h.points == 0 {
		return nil, refusal.Invalid("", "the table holds no number; give a row for each run, with its commit and its values")
	}
	return h, h.settleTimes()
}

func (h *history) add(row table.Row) error {
	key := runKey{row.Commit, row.Run, cmp.Or(row.When, row.Counter)}
	if commit := strings.ToLower(row.Commit); commitHash.MatchString(commit) {
		key.commit = commit
	}
	if row.Run != "" {
		key.when = ""
	}
	rows := h.runs[key]
	if rows == nil {
		rows = &runRows{}
		h.runs[key] = rows
	} else if rows.seen == nil && len(rows.results) > 0 {
		rows.seen = map[int]int{}
		for _, p := range h.results[rows.results[0]].Points {
			rows.seen[p.Series] = 1
		}
	}
	for _, cell := range row.Cells {
		if math.IsNaN(cell.Value) {
			h.gaps++
			continue
		}
		series, err := h.seriesOf(row, cell)
		switch h.points++; {
		case err != nil:
			return err
		case row.Commit == "":
			return refusal.Invalid("", "line %d has values and no commit; fill it in, or remove the row", row.Line)
		case len(row.Run)+len(key.when) > maxRun:
			return refusal.TooLarge("", "line %d: the run's id is longer than %d bytes; shorten it", row.Line, maxRun)
		case h.points > MaxImportPoints:
			return refusal.TooLarge("", "the table has more than %s; import it in parts", render.Count(MaxImportPoints, "value"))
		}
		nth := rows.seen[series]
		if rows.seen != nil {
			rows.seen[series]++
		}
		if nth == len(rows.results) {
			rows.results = append(rows.results, len(h.results))
			h.stamps, h.hasRun = append(h.stamps, row.Stamp), append(h.hasRun, row.Run != "")
			h.results = append(h.results, store.NewResult{Commit: key.commit, Run: runName(cmp.Or(row.Run, key.when, "import"), nth)})
		}
		result := &h.results[rows.results[nth]]
		result.Points = append(result.Points, store.NewPoint{Series: series, Value: cell.Value})
	}
	return nil
}

// settleTimes gives each result its time. A run without an id is named by that,
// so that it is known again after a spreadsheet has respelled the dates.
func (h *history) settleTimes() error {
	times, err := table.ReadTimes(h.stamps)
	if err != nil {
		return err
	}
	taken := map[runKey]int{}
	for i, t := range times {
		result := &h.results[i]
		if result.MeasuredAt = t; !t.IsZero() && !h.hasRun[i] {
			key := runKey{commit: result.Commit, when: t.Add(-h.stamps[i].Clock).UTC().Format(time.RFC3339)}
			result.Run, result.WrittenRun = runName(key.when, taken[key]), result.Run
			taken[key]++
		}
	}
	return nil
}

// runName is the same each time a table is imported, and when it has grown.
func runName(name string, nth int) string {
	if nth > 0 {
		name += fmt.Sprint(" #", nth+1)
	}
	return name
}

func (h *history) seriesOf(row table.Row, cell table.Cell) (int, error) {
	series := record.Series{Kind: regression.Metric, Name: cell.Name, Unit: cell.Unit, Worse: cell.Worse}
	if cell.Unit == table.Failures {
		series = record.Series{Kind: regression.Test, Name: cell.Name, Worse: measure.Higher}
		switch strings.ToLower(cell.Name) {
		case "outcome", "result", "status", "conclusion", "passed", "failed":
			series = record.OutcomeSeries
		case regression.Timeouts:
			series = record.TimeoutSeries
		}
	}
	at, known := h.seriesAt[cell.Name]
	if !known {
		at, h.series = len(h.series), append(h.series, series)
		h.seriesAt[cell.Name] = at
	}
	if earlier := h.series[at]; earlier.Unit != series.Unit || earlier.Kind != series.Kind {
		return 0, refusal.Invalid("", "line %d: %.200q comes in %s here and in %s above, which do not convert; use one unit, or two names",
			row.Line, cell.Name, cmp.Or(cell.Unit, "no unit"), cmp.Or(earlier.Unit, "no unit"))
	}
	return at, nil
}

// resolveTags replaces each commit that is not given as a hash.
func (m Monitor) resolveTags(ctx context.Context, watch record.Watch, past *history) error {
	hashes := map[string]string{}
	for i, result := range past.results {
		if commitHash.MatchString(result.Commit) {
			continue
		}
		if hashes[result.Commit] == "" {
			if len(hashes) == maxImportTags {
				return refusal.TooLarge("", "more than %d commits are given by name; give their hashes", maxImportTags)
			}
			mirror, err := m.Inquiries.Mirror(ctx, watch.Spec)
			if err != nil {
				return err
			}
			if hashes[result.Commit], err = mirror.Resolve(ctx, "refs/tags/"+result.Commit); isRefusal(err) {
				return refusal.Invalid("", "line %d: commit %.80q is neither a hash of 7 or more digits nor a tag; if a spreadsheet took it for a number, save that column as text", past.stamps[i].Line, result.Commit)
			} else if err != nil {
				return err
			}
		}
		past.results[i].Commit = hashes[result.Commit]
	}
	return nil
}
