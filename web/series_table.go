package web

import (
	"net/http"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/record"
)

// listChoice is one way to filter or sort a job's series. Its first option is the default.
type listChoice struct {
	Key, Label, Chosen string
	Options            []listOption
}

type listOption struct{ Value, Label string }

func seriesChoices(r *http.Request) (change, kind, sort listChoice) {
	asked := func(key, label string, options ...listOption) listChoice {
		return listChoice{key, label, choice(r, key, each(options, func(o listOption) string { return o.Value })...), options}
	}
	change = asked("change", "Show", []listOption{
		{"", "All"}, {string(record.AnyChange), "Changed"}, {string(record.GotWorse), "Worse"}, {string(record.GotBetter), "Better"},
		{string(record.Creeps), "Creeping"}, {string(record.HasStopped), "Stopped"},
	}...)
	kind = asked("kind", "Kind", []listOption{{"", "Any"}, {string(regression.Metric), "Metrics"}, {string(regression.Test), "Tests"}}...)
	sort = asked("sort", "Sort", []listOption{
		{"", "Rank"}, {string(record.BySize), "Size"}, {string(record.ByDate), "Date"}, {string(record.ByName), "Name"},
	}...)
	return change, kind, sort
}

// loadSeries fills in the table of series, or that of flaky tests.
func (s *site) loadSeries(r *http.Request, p *jobPage) error {
	filter := api.SeriesFilter{Search: r.FormValue("q"), Flaky: p.Tab == "flaky"}
	if !filter.Flaky {
		change, kind, sort := seriesChoices(r)
		p.Choices = []listChoice{change, kind, sort}
		filter.Change, filter.Kind, filter.Sort = record.ChangeFilter(change.Chosen), kind.Chosen, record.SeriesOrder(sort.Chosen)
	}
	found, err := s.use(r).SeriesList(r.Context(), p.Name, filter, pagingOf(r))
	p.NextRows = found.Next
	p.Rows = each(found.Items, func(series api.Series) changedSeries {
		row := p.charting(api.Lead{Series: series})
		if p.Runnable() && series.ToBisect != nil {
			row.Bisect = bisectRangePath(p.Job, series)
		}
		return row
	})
	return err
}

// charting returns a series with the link that charts it on this page.
func (p *jobPage) charting(lead api.Lead) changedSeries {
	return changedSeries{Lead: lead, Link: p.With("series", lead.ID)}
}
