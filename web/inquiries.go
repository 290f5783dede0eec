package web

import (
	"net/http"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/record"
	"bisectd/internal/service/view"
	"bisectd/internal/store"
)

var (
	openStates = []record.State{record.Queued, record.Running, record.Paused}
	// stuckStates are those from which only a person gets an inquiry going again.
	stuckStates = []record.State{record.Failed, record.State(bisect.Inconclusive)}
)

// filters are the tabs of the list.
var filters = map[string]view.Filter{
	"running":     {States: openStates},
	"found":       {States: []record.State{record.State(bisect.Found)}},
	"stopped":     {States: stuckStates},
	"comparisons": {Kind: record.Comparison},
}

type inquiriesPage struct {
	address
	api.Page[api.Result]
	May permissions
	Tab string
}

func (s *site) inquiries() page {
	// Each decision that plans a run signals the queue.
	return page{template: "inquiries", topics: watching(store.Inquiries, store.Queue), load: func(r *http.Request) (_ any, err error) {
		p := inquiriesPage{address: address{r.URL}, May: readerOf(r).May, Tab: choice(r, "tab", "all", "running", "found", "stopped", "comparisons")}
		filter := filters[p.Tab]
		filter.Job, filter.Paging = r.FormValue("job"), pagingOf(r)
		p.Page, err = s.view.Results(r.Context(), filter)
		return p, err
	}}
}
