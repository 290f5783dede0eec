package render

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
)

// WriteSeriesCSV writes a series as a table that `bisectd import` and `bisectd detect` read.
func WriteSeriesCSV(w io.Writer, series api.SeriesDetail) error {
	rows := [][]string{{"commit", "run", "time", "metric", "value", "unit"}}
	for _, p := range series.Points {
		value := strconv.FormatFloat(p.Value, 'f', -1, 64)
		if series.Kind != string(regression.Metric) {
			value = map[float64]string{0: "pass", 1: "fail"}[p.Value]
		}
		rows = append(rows, []string{p.Commit.Commit, inertCell(p.Run), p.MeasuredAt.UTC().Format(time.RFC3339), inertCell(series.Name), value, inertCell(series.Unit)})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// inertCell keeps a spreadsheet from taking text for a formula.
func inertCell(text string) string {
	if strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}
