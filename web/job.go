package web

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"bisectd/internal/render"
	"bisectd/internal/service"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/job/jobfile"
	"bisectd/internal/refusal"
)

// mostOpen is how many open regressions a job's page lists.
const mostOpen = 8

// jobPage is a job with one series charted, and the table that Tab names.
type jobPage struct {
	address
	api.Job
	May   permissions
	Watch api.Watch
	// Open holds its newest regressions that are suspect or confirmed.
	Open     []api.Regression
	MoreOpen bool
	// Chart is nil while the job has no series.
	Chart *seriesChart

	Tab        string
	Series     api.Page[api.Series]
	Results    api.Page[api.RunResult]
	Bisections api.Page[api.Result]
}

func jobTopics(r *http.Request) []service.Topic {
	return []service.Topic{service.JobTopic(r.PathValue("name"))}
}

func (s *site) job() page {
	return page{template: "job", topics: jobTopics, load: func(r *http.Request) (_ any, err error) {
		ctx, name := r.Context(), r.PathValue("name")
		p := &jobPage{address: address{r.URL}, May: readerOf(r).May, Tab: choice(r, "tab", "series", "flaky", "results", "bisections", "definition")}
		if p.Job, err = s.use(r).Job(ctx, name); err != nil {
			return nil, err
		}
		if p.Watch, err = s.use(r).Watch(ctx, name); err != nil {
			return nil, err
		}
		open, err := s.use(r).Regressions(ctx, api.RegressionFilter{Job: name, Statuses: service.OpenStatuses}, api.Paging{Limit: mostOpen})
		if err != nil {
			return nil, err
		}
		p.Open, p.MoreOpen = open.Items, open.Next != nil
		if err := s.loadTable(r, p); err != nil {
			return nil, err
		}
		return p, s.loadChart(r, p)
	}}
}

func (s *site) loadTable(r *http.Request, p *jobPage) (err error) {
	switch ctx := r.Context(); p.Tab {
	case "results":
		p.Results, err = s.use(r).RunResults(ctx, p.Name, false, pagingOf(r))
	case "bisections":
		p.Bisections, err = s.use(r).Results(ctx, api.InquiryFilter{Job: p.Name, Paging: pagingOf(r)})
	case "definition":
		p.YAML, err = jobfile.Text(p.YAML, p.Spec)
	default:
		p.Series, err = s.use(r).SeriesList(ctx, p.Name, api.SeriesFilter{Search: r.FormValue("q"), Flaky: p.Tab == "flaky"}, pagingOf(r))
	}
	return err
}

func (s *site) loadChart(r *http.Request, p *jobPage) error {
	id, err := strconv.ParseInt(r.FormValue("series"), 10, 64)
	if err != nil {
		if id, err = s.defaultSeries(r, p); err != nil || id == 0 {
			return err
		}
	}
	p.Chart, err = s.chart(r, p.Job, id)
	return err
}

// defaultSeries is the one to chart unasked: that of a regression, or else the job's own metric or test, or else any.
func (s *site) defaultSeries(r *http.Request, p *jobPage) (int64, error) {
	if len(p.Open) > 0 {
		return p.Open[0].Series, nil
	}
	own := p.Test
	if p.Measures() {
		own, _, _ = strings.Cut(p.Metric.Names()[0], "*")
	}
	for _, filter := range []api.SeriesFilter{{Search: own}, {}} {
		found, err := s.use(r).SeriesList(r.Context(), p.Name, filter, api.Paging{})
		if err != nil {
			return 0, err
		}
		if len(found.Items) > 0 {
			watched := slices.IndexFunc(found.Items, func(s api.Series) bool { return s.Watched && s.Kind == string(regression.Metric) })
			return found.Items[max(watched, 0)].ID, nil
		}
	}
	return 0, nil
}

// seriesFile answers with a whole series as CSV.
func (s *site) seriesFile(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	detail, err := s.use(r).Series(r.Context(), r.PathValue("name"), id, api.MaxPoints)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := render.WriteSeriesCSV(&text, detail); err != nil {
		return err
	}
	download(w, r, fmt.Sprintf("%s-series-%d.csv", detail.Job, id), "text/csv; charset=utf-8", text.Bytes())
	return nil
}

// trigger measures the head of a job's branch now.
func (s *site) trigger(w http.ResponseWriter, r *http.Request) error {
	if err := s.needsServer(); err != nil {
		return err
	}
	if _, err := s.use(r).Trigger(r.Context(), r.PathValue("name")); err != nil {
		return err
	}
	return done(w, r, api.JobPath(r.PathValue("name")))
}

// needsServer refuses work that only a server's background loops would start.
func (s *site) needsServer() error {
	if s.instance.Served() {
		return nil
	}
	return refusal.Conflict("this dashboard belongs to one command, which watches no job; start `bisectd serve` and use its dashboard")
}
