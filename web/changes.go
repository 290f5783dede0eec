package web

import (
	"fmt"
	"net/url"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/render"
)

// changedSeries is a series in a list, with the words and links for its change.
type changedSeries struct {
	api.Lead
	// Link charts it, and Bisect, if set, is the form for its bisection.
	Link, Bisect string
}

func changedOf(lead api.Lead) changedSeries {
	return changedSeries{Lead: lead, Link: fmt.Sprint(api.JobPath(lead.Job), "?series=", lead.ID, "#picture")}
}

// Label, Size and Sentence put it into words.
func (c changedSeries) Label() string    { return render.SeriesLabel(c.Series) }
func (c changedSeries) Size() string     { return render.SeriesChangeSize(c.Series) }
func (c changedSeries) Sentence() string { return render.SeriesChangeSentence(c.Series) }

// State is the word that its change is marked with.
func (c changedSeries) State() string {
	switch change := c.Change; {
	case change.Regression != nil || change.Status == string(regression.Suspect):
		return change.Status
	case change.Shape == string(regression.Stopped):
		return change.Shape
	case change.Worse():
		return "worse"
	}
	return "better"
}

// Tone colours the size of its change.
func (c changedSeries) Tone() string {
	return map[string]string{"regression": "worse", "improvement": "better"}[c.Change.Direction]
}

// bisectRangePath is bisectPath, with the range that the series suggests, if any.
func bisectRangePath(of api.Job, series api.Series) string {
	path := bisectPath(of, series)
	if bounds := series.ToBisect; bounds != nil {
		path += "&" + url.Values{"good": {bounds.Good}, "bad": {bounds.Bad}}.Encode()
	}
	return path
}

// measuredAt writes when something was measured. Midnight in UTC is how a date without
// a time is kept; it stays a date, which no reader's time zone moves.
func measuredAt(t time.Time) string {
	if t.Equal(t.Truncate(24 * time.Hour)) {
		return render.Day(t)
	}
	return t.UTC().Format(time.RFC3339)
}
