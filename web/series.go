package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/detect/regression"
	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/render"
	"bisectd/internal/stats"
)

// seriesChart is a series as its job's page shows it.
type seriesChart struct {
	api.SeriesDetail
	Metric *api.Metric
	Plot   seriesPlot
	// Newest holds the rows of its table.
	Newest []api.Point
	// BisectChange, if set, is the form that bisects a change which nothing has answered.
	BisectChange string
}

// seriesPlot is all that series-chart.js draws. Spans and changes index its points.
type seriesPlot struct {
	ID      int64         `json:"id"`
	Scale   scale         `json:"scale"`
	Points  []seriesPoint `json:"points"`
	Levels  []seriesLevel `json:"levels"`
	Changes []seriesFlag  `json:"changes"`
	// Bisect is the form for a new bisection, less its two ends; empty for one who may not start any.
	Bisect string `json:"bisect,omitempty"`
}

type seriesPoint struct {
	Commit   string  `json:"commit"`
	Subject  string  `json:"subject"`
	Position int     `json:"position"`
	Value    float64 `json:"value"`
	At       string  `json:"at"`
}

type seriesLevel struct {
	bisect.Span
	// Level is that at its first point, and End that at its last. They differ in a creep.
	Level float64 `json:"level"`
	End   float64 `json:"end"`
}

type seriesFlag struct {
	Index int    `json:"index"`
	Kind  string `json:"kind"`
	Size  string `json:"size"`
	Label string `json:"label"`
	Link  string `json:"link,omitempty"`
}

// chart returns one of a job's series, or nil if it has no point on the branch.
// Given a commit, it begins shortly before that, so that a year of nights does not press a new step to the edge.
func (s *site) chart(r *http.Request, of api.Job, id int64, about string) (*seriesChart, error) {
	const pointsBefore = 50
	detail, err := s.use(r).Series(r.Context(), of.Name, id, 0)
	if err != nil || len(detail.Points) == 0 {
		return nil, err
	}
	if first := api.IndexOf(detail.Points, about) - pointsBefore; first > 0 {
		detail.Points, detail.Earlier = detail.Points[first:], true
		detail.Changes = slices.DeleteFunc(detail.Changes, func(c api.Change) bool { return c.Index <= first })
		for i := range detail.Changes {
			detail.Changes[i].Index -= first
		}
	}
	return chartOf(detail, of, readerOf(r).May), nil
}

// Label says what the series holds, where its name does not.
func (c *seriesChart) Label() string { return render.SeriesLabel(c.Series) }

func chartOf(detail api.SeriesDetail, of api.Job, may permissions) *seriesChart {
	c := &seriesChart{SeriesDetail: detail, Metric: render.SeriesMetric(detail.Kind, detail.Name, detail.Unit)}
	c.Newest = slices.Clone(detail.Points[max(0, len(detail.Points)-sheetRows):])
	slices.Reverse(c.Newest)
	values := each(detail.Points, func(p api.Point) float64 { return p.Value })
	var typical float64
	if len(values) > 0 {
		typical = stats.Median(values)
	}
	c.Plot = seriesPlot{
		ID: detail.ID, Scale: scaleOf(c.Metric, math.Abs(typical)), Levels: levelsOf(values, detail.Changes, c.Metric == nil),
		Points: each(detail.Points, func(p api.Point) seriesPoint {
			return seriesPoint{p.Commit.Commit, plain.Line(p.Subject), p.Position, p.Value, measuredAt(p.MeasuredAt)}
		}),
		Changes: each(detail.Changes, func(change api.Change) seriesFlag { return flagOf(detail.Kind, change) }),
	}
	c.drawCreep(values)
	c.Plot.Scale.Worse = detail.Worse
	if may.Operate && !of.ReceiveOnly {
		c.Plot.Bisect = bisectPath(of, detail.Series)
		if change := detail.Change; change != nil && change.Worse() && change.Regression == nil && change.Bisection == nil {
			c.BisectChange = bisectRangePath(of, detail.Series)
		}
	}
	return c
}

// levelsOf gives each stretch between changes its median, or its rate of failures.
func levelsOf(values []float64, changes []api.Change, rate bool) []seriesLevel {
	var levels []seriesLevel
	first := 0
	for _, end := range append(each(changes, func(c api.Change) int { return c.Index }), len(values)) {
		if end == first {
			continue
		}
		level := stats.Median(values[first:end])
		if rate {
			level = stat.Mean(values[first:end], nil)
		}
		levels, first = append(levels, seriesLevel{bisect.Span{First: first, Last: end - 1}, level, level}), end
	}
	return levels
}

func flagOf(kind string, change api.Change) seriesFlag {
	f := seriesFlag{Index: change.Index, Kind: "past", Size: render.ShiftSize(kind, change.Before, change.After), Label: change.Status}
	switch status := regression.Status(change.Status); {
	case change.Direction == "improvement":
		f.Kind, f.Label = "improvement", "better"
	case status.Open():
		f.Kind = change.Status
	}
	if change.Regression != nil {
		f.Link = fmt.Sprint("/regressions/", *change.Regression)
	} else if f.Kind == string(regression.Confirmed) {
		f.Label = "worse"
	}
	if change.Bisection != nil {
		f.Label, f.Link = fmt.Sprint("bisection ", *change.Bisection), InquiryPath(string(record.Bisection), *change.Bisection)
	}
	return f
}

// bisectPath is the form for a bisection that judges a series, whatever its job judges.
func bisectPath(of api.Job, series api.Series) string {
	query := url.Values{"job": {of.Name}}
	judged := map[regression.Kind]string{regression.Metric: "metric", regression.Test: "test"}[regression.Kind(series.Kind)]
	for key, value := range map[string]string{"metric": of.Metric.String(), "test": of.Test} {
		if key == judged {
			query.Set(key, series.Name)
		} else if value != "" {
			query.Set(key, unset)
		}
	}
	if judged == "metric" && series.Worse != cmp.Or(of.Worse, measure.Higher) {
		query.Set("worse", string(series.Worse))
	}
	// The job's hints may lie outside the chosen range.
	for key, hints := range map[string][]string{"suspect": of.Suspect, "path": of.Path} {
		if len(hints) > 0 {
			query.Set(key, unset)
		}
	}
	return "/new?" + query.Encode()
}

// spark returns the points of a small line through some values, in a box of 120 by 22.
func spark(values []float64) string {
	if len(values) < 2 {
		return ""
	}
	low, high := slices.Min(values), slices.Max(values)
	// Noise stays small beside a real step, however steady the series.
	height := max(high-low, math.Abs(high)/5, math.SmallestNonzeroFloat64)
	points := make([]string, len(values))
	for i, value := range values {
		points[i] = fmt.Sprintf("%.1f,%.1f", 120*float64(i)/float64(len(values)-1), 11-20*(value-(low+high)/2)/height)
	}
	return strings.Join(points, " ")
}
