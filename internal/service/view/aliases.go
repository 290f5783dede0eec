package view

import (
	"bisectd/internal/api"
	"bisectd/internal/render"
)

// What the pages still take from here.
type (
	Paging = api.Paging
	Filter = api.InquiryFilter
)

const (
	DefaultPage = api.DefaultPage
	MaxPage     = api.MaxPage
	MaxPoints   = api.MaxPoints
)

var WriteSeriesCSV = render.WriteSeriesCSV
