package web

import (
	"net/http"

	"bisectd/internal/service"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/record"
)

// filters are the tabs of the list.
var filters = map[string]api.InquiryFilter{
	"running":     {States: service.OpenStates},
	"found":       {States: []record.State{record.State(bisect.Found)}},
	"stopped":     {States: service.StoppedStates},
	"comparisons": {Kind: record.Comparison},
}

type inquiriesPage struct {
	address
	api.Page[api.Result]
	May permissions
	Tab string
}

func (s *site) inquiries() page {
	return page{template: "inquiries", topics: watching(service.AllInquiries), load: func(r *http.Request) (_ any, err error) {
		p := inquiriesPage{address: address{r.URL}, May: readerOf(r).May, Tab: choice(r, "tab", "all", "running", "found", "stopped", "comparisons")}
		filter := filters[p.Tab]
		filter.Job, filter.Paging = r.FormValue("job"), pagingOf(r)
		p.Page, err = s.use(r).Results(r.Context(), filter)
		return p, err
	}}
}
