package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"bisectd/internal/api"
)

// sheetRows is how many rows of a long table are shown at once.
const sheetRows = 100

// address lets a template link to its own page with another query.
type address struct{ url *url.URL }

// With returns the address with keys set to values, in pairs; an empty value takes its key out.
func (a address) With(pairs ...any) string {
	query := a.url.Query()
	for pair := range slices.Chunk(pairs, 2) {
		key, value := fmt.Sprint(pair[0]), fmt.Sprint(pair[1])
		if query.Set(key, value); value == "" {
			query.Del(key)
		}
	}
	return (&url.URL{Path: a.url.Path, RawQuery: query.Encode()}).String()
}

// Asked returns a value of the query.
func (a address) Asked(key string) string { return a.url.Query().Get(key) }

// choice returns the query's value if it is among the choices, and else the first of them.
func choice(r *http.Request, key string, choices ...string) string {
	return choices[max(0, slices.Index(choices, r.FormValue(key)))]
}

// sheet is the part of a table that the query's "from" asks for.
type sheet[T any] struct {
	Rows []T
	// First and Last count from 1.
	First, Last, Total int
	// Previous and Next are addresses, or empty.
	Previous, Next string
}

func sheetOf[T any](r *http.Request, rows []T) sheet[T] {
	from := max(0, min(queryInt(r, "from", 0), len(rows)-1))
	to := min(from+sheetRows, len(rows))
	s := sheet[T]{Rows: rows[from:to], First: from + 1, Last: to, Total: len(rows)}
	if from > 0 {
		s.Previous = address{r.URL}.With("from", max(0, from-sheetRows))
	}
	if to < len(rows) {
		s.Next = address{r.URL}.With("from", to)
	}
	return s
}

// pagingOf asks for the page of a list that the query's "cursor" names.
func pagingOf(r *http.Request) api.Paging { return api.Paging{Cursor: r.FormValue("cursor")} }

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
