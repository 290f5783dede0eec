package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"bisectd/internal/service"

	"bisectd/internal/api"
	"bisectd/internal/git"
	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/runner/attempt"
)

// shownRun is a run with one of its attempts, and what it was made for.
type shownRun struct {
	api.RunDetail
	// Attempt is the zero value before the first has started.
	Attempt api.Attempt
	// Owner is the bisection in view, or else the inquiry that made the run. It is nil where there is neither.
	Owner  *api.Inquiry
	Metric *api.Metric
	URL    string
	// Side is empty where there is no owner, and Voiding nil for a run that counts.
	Side    side
	Voiding *api.Act

	result api.Result
}

// In is the query that keeps a link to runs within the owner's reading of them.
func (s shownRun) In() string {
	if s.Owner == nil {
		return ""
	}
	return fmt.Sprint("?in=", s.Owner.ID)
}

type runPage struct {
	shownRun
	address
	May     permissions
	Phases  []phaseRow
	Metrics sheet[measure.Measurement]
	// Tests holds the failed ones first.
	Tests sheet[measure.Test]
	Tab   string
	// Peers are the runs that are offered to set beside it.
	Peers []peer
}

// phaseRow is a phase on its attempt's timeline, in percent of the whole.
type phaseRow struct {
	attempt.PhaseResult
	From, Width float64
}

// Answer says in a sentence what the run gave, or where it stands.
func (p runPage) Answer() string { return render.RunAnswer(p.Metric, p.Run) }

// inView is the bisection from which the reader came to a run that it reuses, or 0.
func inView(r *http.Request) int64 { return int64(queryInt(r, "in", 0)) }

func (s *site) runTopics(r *http.Request) (topics []service.Topic) {
	for _, part := range []string{"id", "other"} {
		if id, err := pathID(r, part); err == nil {
			topics = append(topics, s.use(r).RunTopic(r.Context(), id, inView(r)))
		}
	}
	return topics
}

func (s *site) run() page {
	return page{template: "run", topics: s.runTopics, load: func(r *http.Request) (any, error) {
		shown, err := s.shownRun(r, "id")
		if err != nil {
			return nil, err
		}
		a, wanted := shown.Attempt, r.FormValue("q")
		metrics := matching(a.Measurements, wanted, func(m measure.Measurement) string { return m.Name })
		tests := matching(a.Tests, wanted, func(t measure.Test) string { return t.Name })
		slices.SortStableFunc(tests, func(a, b measure.Test) int { return cmp.Compare(a.Status, b.Status) })
		peers, err := s.peers(r, shown)
		return runPage{
			shownRun: shown, address: address{r.URL}, May: readerOf(r).May, Tab: choice(r, "tab", "metrics", "tests"),
			Phases: timeline(a.Phases), Metrics: sheetOf(r, metrics), Tests: sheetOf(r, tests), Peers: peers,
		}, err
	}}
}

// matching returns a new list of the items whose names hold the wanted text.
func matching[T any](items []T, wanted string, name func(T) string) []T {
	wanted = strings.ToLower(strings.TrimSpace(wanted))
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !strings.Contains(strings.ToLower(name(item)), wanted) })
}

// shownRun returns the run that a part of the path names, with the attempt asked for or else the one that counts.
func (s *site) shownRun(r *http.Request, part string) (shown shownRun, err error) {
	id, err := pathID(r, part)
	if err != nil {
		return shown, err
	}
	if shown.RunDetail, err = s.use(r).RunIn(r.Context(), id, inView(r)); err != nil {
		return shown, err
	}
	for _, a := range shown.Attempts {
		if shown.Attempt = a; a.Number == queryInt(r, "attempt", shown.FailedAttempt) {
			break
		}
	}
	shown.result, err = s.use(r).Result(r.Context(), shown.Inquiry)
	if _, none := errors.AsType[*refusal.Error](err); none {
		return shown, nil
	}
	if err != nil {
		return shown, err
	}
	shown.Owner, shown.Side = new(shown.result.Inquiry()), sideOf(shown.result, shown.Run)
	shown.Metric, shown.URL = shown.Owner.Metric, git.CommitURL(shown.Owner.Forge, shown.Commit)
	acts, err := s.use(r).Acts(r.Context(), shown.Inquiry)
	shown.Voiding = voiding(acts, shown.Run)
	return shown, err
}

func timeline(phases []attempt.PhaseResult) []phaseRow {
	total, elapsed := 1e-9, 0.0
	for _, phase := range phases {
		total += phase.Seconds
	}
	return each(phases, func(phase attempt.PhaseResult) phaseRow {
		const thinnest = 0.5
		row := phaseRow{phase, min(100*elapsed/total, 100-thinnest), max(100*phase.Seconds/total, thinnest)}
		elapsed += phase.Seconds
		return row
	})
}

func (s *site) readLog(r *http.Request) (api.Log, error) {
	id, err := pathID(r, "id")
	if err != nil {
		return api.Log{}, err
	}
	return s.use(r).Log(r.Context(), id, queryInt(r, "attempt", 0), queryInt(r, "from", 0))
}

// log answers run-log.js with what an attempt has written since it last asked.
func (s *site) log(w http.ResponseWriter, r *http.Request) error {
	log, err := s.readLog(r)
	if err != nil {
		return err
	}
	for i, chunk := range log.Chunks {
		log.Chunks[i].Text = plain.Text(chunk.Text)
	}
	return sendJSON(w, r, log)
}

func (s *site) logFile(w http.ResponseWriter, r *http.Request) error {
	log, err := s.readLog(r)
	if err != nil {
		return err
	}
	var text []byte
	for _, chunk := range log.Chunks {
		text = append(text, chunk.Text...)
	}
	download(w, r, fmt.Sprintf("run-%s-attempt-%d.log", r.PathValue("id"), log.Attempt), "text/plain; charset=utf-8", text)
	return nil
}

func (s *site) artifact(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "id")
	if err != nil {
		return err
	}
	content, err := s.use(r).Artifact(r.Context(), id, queryInt(r, "attempt", 0), r.FormValue("path"))
	if err == nil {
		download(w, r, path.Base(r.FormValue("path")), "application/octet-stream", content)
	}
	return err
}
