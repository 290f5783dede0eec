package web

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"bisectd/internal/service"

	"bisectd/internal/api"
	"bisectd/internal/job/jobfile"
	"bisectd/internal/record"
)

// inquiryPage is what the pages of a bisection and of a comparison share.
type inquiryPage struct {
	api.Inquiry
	address
	May permissions
	// Tab is the table that is shown.
	Tab  string
	Runs sheet[runRow]
	// Picked is the run that waits for another to be set beside it, or 0.
	Picked int64
	Events []event
	// EarlierEvents counts those that are left out until they are asked for.
	EarlierEvents int
	Settings      string

	runs      []api.Run
	decisions []api.Decision
}

// runRow is a run with the decision that planned it, if one did.
type runRow struct {
	api.Run
	Why string
	// Step counts that decision from 1.
	Step int
	// Voiding is nil for a run that counts.
	Voiding *api.Act
}

func inquiryTopics(r *http.Request) []service.Topic {
	id, _ := pathID(r, "id") // The page itself refuses a bad one.
	return []service.Topic{service.InquiryTopic(id)}
}

// InquiryPath is the page of a bisection or a comparison.
func InquiryPath(kind string, id int64) string { return fmt.Sprintf("/%ss/%d", kind, id) }

// result returns the inquiry that the path names, which must be of this kind.
func (s *site) result(r *http.Request, kind record.Kind) (api.Result, error) {
	id, err := pathID(r, "id")
	if err != nil {
		return api.Result{}, err
	}
	result, err := s.use(r).Result(r.Context(), id)
	if err == nil && result.Inquiry().Kind != string(kind) {
		err = moved(InquiryPath(result.Inquiry().Kind, id))
	}
	return result, err
}

func (s *site) loadInquiry(r *http.Request, inquiry api.Inquiry, runs []api.Run, tabs ...string) (p inquiryPage, err error) {
	ctx := r.Context()
	p = inquiryPage{Inquiry: inquiry, address: address{r.URL}, May: readerOf(r).May, Tab: choice(r, "tab", tabs...), runs: runs}
	p.decisions, err = api.All("", func(paging api.Paging) (api.Page[api.Decision], error) {
		return s.use(r).Decisions(ctx, inquiry.ID, paging)
	})
	if err != nil {
		return p, err
	}
	acts, err := s.use(r).Acts(ctx, inquiry.ID)
	if err != nil {
		return p, err
	}
	if p.Events = activity(acts, p.decisions, runs); r.FormValue("acts") != "all" && len(p.Events) > recentEvents {
		p.Events, p.EarlierEvents = p.Events[:recentEvents], len(p.Events)-recentEvents
	}
	p.Runs, p.Picked = sheetOf(r, runRows(p.runs, p.decisions, r.FormValue("commit"))), int64(max(0, queryInt(r, "beside", 0)))
	for i, row := range p.Runs.Rows {
		p.Runs.Rows[i].Voiding = voiding(acts, row.Run)
	}
	settings, err := jobfile.Format(inquiry.Spec)
	p.Settings = string(settings)
	return p, err
}

// runRows lists the runs of one commit or of all, the newest first.
func runRows(runs []api.Run, decisions []api.Decision, commit string) []runRow {
	steps := map[int64]int{}
	for i, decision := range decisions {
		for _, run := range decision.Runs {
			steps[run] = i + 1
		}
	}
	var rows []runRow
	for _, run := range slices.Backward(runs) {
		if !strings.HasPrefix(run.Commit, commit) {
			continue
		}
		row := runRow{Run: run, Step: steps[run.ID]}
		if row.Step > 0 {
			row.Why = decisions[row.Step-1].Reason
		}
		rows = append(rows, row)
	}
	return rows
}

// Budget holds the fields of the dialog that changes it.
func (p inquiryPage) Budget() map[string]any {
	budget := map[string]any{"max_runs": p.Spec.MaxRuns, "max_time": "", "slots": p.Spec.Slots}
	if p.Spec.MaxTime > 0 {
		budget["max_time"] = p.Spec.MaxTime
	}
	return budget
}

// RunCount counts all of its runs.
func (p inquiryPage) RunCount() int { return len(p.runs) }

// Made counts the finished runs that were made for it.
func (p inquiryPage) Made() int { return p.Inquiry.Runs }

// progress is the share of the expected runs that have been made.
func progress(i api.Inquiry) float64 {
	if i.Forecast == nil {
		return 0
	}
	return float64(i.Runs) / float64(i.Runs+i.Forecast.Runs)
}

// sourceOf names what an inquiry is about: its job, or else its repository.
func sourceOf(i api.Inquiry) string {
	if i.Job != nil {
		return *i.Job
	}
	return strings.TrimSuffix(path.Base(cmp.Or(i.Forge, i.Repo)), ".git")
}
