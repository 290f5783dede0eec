package web

import (
	"net/http"

	"bisectd/internal/service"

	"bisectd/internal/api"
)

// regressionPage is one regression, with all the series that moved and what was run for it.
type regressionPage struct {
	api.Regression
	May permissions
	// Chart is nil if the series has no point on the branch any more.
	Chart  *seriesChart
	Shifts sheet[api.Shift]
}

func (s *site) regression() page {
	return page{template: "regression", topics: watching(service.AllRegressions), load: func(r *http.Request) (any, error) {
		id, err := pathID(r, "id")
		if err != nil {
			return nil, err
		}
		p := regressionPage{May: readerOf(r).May}
		if p.Regression, err = s.use(r).Regression(r.Context(), id); err != nil {
			return nil, err
		}
		p.Shifts = sheetOf(r, append([]api.Shift{p.Shift}, p.Others...))
		of, err := s.use(r).Job(r.Context(), p.Job)
		if err != nil {
			return nil, err
		}
		p.Chart, err = s.chart(r, of, p.Series, p.Good)
		return p, err
	}}
}
