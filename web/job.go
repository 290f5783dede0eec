package web

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/job/jobfile"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/service"
)

// How many open regressions a job's page lists, and how many changes it leads with.
const (
	mostOpen  = 8
	mostLeads = 5
)

// jobPage is a job with one series charted, and the table that Tab names.
type jobPage struct {
	address
	api.Job
	May   permissions
	Watch api.Watch
	Leads []changedSeries
	// Open holds its newest regressions that are suspect or confirmed.
	Open     []api.Regression
	MoreOpen bool
	// Chart is nil while the job has no series.
	Chart *seriesChart

	Tab        string
	Choices    []listChoice
	Rows       []changedSeries
	NextRows   *string
	Results    api.Page[api.RunResult]
	Bisections api.Page[api.Result]
}

// Runnable says that the reader may start runs of the job.
func (p *jobPage) Runnable() bool { return p.May.Operate && !p.ReceiveOnly }

// NewBisection is the form for one, which keeps the series that the reader has chosen.
func (p *jobPage) NewBisection() string {
	if p.Chart != nil && p.Asked("series") != "" {
		return bisectRangePath(p.Job, p.Chart.Series)
	}
	return "/new?" + url.Values{"job": {p.Name}}.Encode()
}

// Answer says in a sentence how the job stands.
func (p *jobPage) Answer() string {
	health := p.Watch.Health
	switch worse := humanize.Comma(int64(health.Worse)) + " series"; {
	case health.OpenRegressions > 0:
		return fmt.Sprintf("%s has %s.", p.Name, render.Count(health.OpenRegressions, "open regression"))
	case health.Worse > 0:
		return fmt.Sprintf("%s has %s that got worse.", p.Name, worse)
	case health.NeedsPerson():
		return p.Name + " needs a person."
	case p.Watch.Results > 0:
		return p.Name + " has no open regression."
	}
	return p.Name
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
		leads, err := s.use(r).Leads(ctx, name, mostLeads)
		if err != nil {
			return nil, err
		}
		p.Leads = each(leads, p.charting)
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
		err = s.loadSeries(r, p)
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
	p.Chart, err = s.chart(r, p.Job, id, "")
	return err
}

// defaultSeries is the one to chart unasked: that of a regression, the change that ranks highest, the job's own metric or test, or else any.
func (s *site) defaultSeries(r *http.Request, p *jobPage) (int64, error) {
	if len(p.Open) > 0 {
		return p.Open[0].Series, nil
	}
	if len(p.Leads) > 0 {
		return p.Leads[0].ID, nil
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
