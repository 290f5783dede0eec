package web

import (
	"net/http"

	"bisectd/internal/service"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/record"
)

// inquiryTabs are the tabs of the list, in their order.
var inquiryTabs = []string{"all", "running", "found", "cleared", "stopped", "canceled", "comparisons"}

// filters says what each tab lists. Every state is under one.
var filters = map[string]api.InquiryFilter{
	"running":     {States: service.OpenStates},
	"found":       {States: []record.State{record.State(bisect.Found)}},
	"cleared":     {States: []record.State{record.State(bisect.NoRegression)}},
	"canceled":    {States: []record.State{record.Canceled}},
	"stopped":     {States: service.StoppedStates},
	"comparisons": {Kind: record.Comparison},
}

type inquiriesPage struct {
	address
	api.Page[api.Result]
	May permissions
	Tab string
}

// Tabs lists them all.
func (inquiriesPage) Tabs() []string { return inquiryTabs }

func (s *site) inquiries() page {
	return page{template: "inquiries", topics: watching(service.AllInquiries), load: func(r *http.Request) (_ any, err error) {
		p := inquiriesPage{address: address{r.URL}, May: readerOf(r).May, Tab: choice(r, "tab", inquiryTabs...)}
		filter := filters[p.Tab]
		filter.Job, filter.Paging = r.FormValue("job"), pagingOf(r)
		p.Page, err = s.use(r).Results(r.Context(), filter)
		return p, err
	}}
}
