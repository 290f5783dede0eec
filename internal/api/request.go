package api

import (
	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// How many items a page holds, and how many points of a series are shown.
const (
	DefaultPage   = 50
	MaxPage       = 1000
	DefaultPoints = 1000
	MaxPoints     = 100_000
)

// Paging asks for a part of a list; its zero value asks for the first.
type Paging struct {
	Cursor string
	Limit  int
}

// All returns every item of a list that follows a cursor, which may be empty.
func All[T any](cursor string, list func(Paging) (Page[T], error)) ([]T, error) {
	items := []T{}
	for next := &cursor; next != nil; {
		page, err := list(Paging{Cursor: *next, Limit: MaxPage})
		if err != nil {
			return nil, err
		}
		items, next = append(items, page.Items...), page.Next
	}
	return items, nil
}

// InquiryFilter chooses among bisections and comparisons; a zero field allows any.
type InquiryFilter struct {
	Kind   record.Kind
	Job    string
	States []record.State
	Paging
}

// SeriesFilter chooses among a job's series; a zero field allows any.
type SeriesFilter struct {
	// Search holds words that must all be in the name or the variant, in any case.
	Search string
	Kind   string
	// Flaky allows the tests that have lately failed and passed by turns.
	Flaky  bool
	Change record.ChangeFilter
	// Sort is by default by rank, and by flips for flaky tests.
	Sort record.SeriesOrder
}

// RegressionFilter chooses among regressions; a zero field allows any.
type RegressionFilter struct {
	Job      string
	Statuses []regression.Status
}

// Request asks for a bisection or a comparison.
type Request struct {
	Kind record.Kind
	// Job names a saved job, or is empty. Keys override that job or the defaults.
	Job  string
	Keys job.Overrides
	// Good and Bad are the revisions A and B of a comparison.
	Good, Bad string
	// Patch makes a comparison's B from A; Bad then only names it.
	Patch []byte
	// Join asks a server for an unfinished one that asks the same, if it has one.
	Join bool
	// IdempotencyKey, if set, makes the request safe to repeat.
	IdempotencyKey string
}

// Submitted is the bisection or the comparison that answers a request.
type Submitted struct {
	ID int64
	// Earlier says that it was there already.
	Earlier bool
}

// JobEdit is a job to add or replace.
type JobEdit struct {
	Name string
	Keys job.Overrides
	// YAML, if set, is the text that the keys were typed in. Otherwise the earlier text's comments are kept.
	YAML string
	// Revision, if set, is that of the job that was edited, and New says that there was none.
	// The edit is refused if that is no longer so.
	Revision string
	New      bool
}

// Push is one file of a CI run, the run's outcome, or both.
type Push struct {
	// Commit may be left to a file that names it.
	Commit string
	// Run is CI's id for the run. Without one, each file is a run of its own.
	Run string
	// Variant names the leg of a matrix. CIJob, CI's name for the job, only serves to notice legs that lack one.
	Variant, CIJob string
	Outcome        outcome.Kind
	Machine        attempt.Machine
	File           []byte
}

// RegressionVerb names what a person can do to a regression.
type RegressionVerb string

// The verbs.
const (
	Accept  RegressionVerb = "accept"
	Dismiss RegressionVerb = "dismiss"
	Reopen  RegressionVerb = "reopen"
	Bisect  RegressionVerb = "bisect"
)
