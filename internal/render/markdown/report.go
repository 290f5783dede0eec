// Package markdown writes a bisection or a comparison as Markdown, so that
// someone who takes over from an issue needs nothing else.
package markdown

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/service/view"
)

// The end of a log that a report quotes.
const (
	logLines = 40
	logBytes = 4000
)

// facts is all that a report shows.
type facts struct {
	api.Result
	acts     []api.Act
	examples []example
	// publicURL is the server's, or empty.
	publicURL string
}

// example is a run that shows one side of a change.
type example struct {
	side string
	run  api.Run
	log  string
}

// Markdown returns the report of an inquiry at any stage. It links to the
// pages at publicURL, unless that is empty.
func Markdown(ctx context.Context, v view.View, id int64, publicURL string) (_ string, err error) {
	f := facts{publicURL: publicURL}
	if f.Result, err = v.Result(ctx, id); err != nil {
		return "", err
	}
	if f.acts, err = v.Acts(ctx, id); err != nil {
		return "", err
	}
	var runs []api.Run
	for next := new(""); next != nil; {
		page, err := v.Runs(ctx, id, view.Paging{Cursor: *next, Limit: view.MaxPage})
		if err != nil {
			return "", err
		}
		runs, next = append(runs, page.Items...), page.Next
	}
	for _, e := range examples(f.Result, runs) {
		log, err := v.Log(ctx, e.run.ID, e.run.FailedAttempt, 0)
		if err != nil {
			return "", err
		}
		e.log = tail(log)
		f.examples = append(f.examples, e)
	}
	return f.markdown(), nil
}

// examples picks the runs that the first culprit names, or else one of each end.
func examples(result api.Result, runs []api.Run) (picked []example) {
	pick := func(side string, failing bool, fits func(api.Run) bool) {
		counted := func(r api.Run) bool { return fits(r) && r.Outcome != "" && !r.Voided }
		at := slices.IndexFunc(runs, func(r api.Run) bool { return counted(r) && failing == (r.Outcome != outcome.Pass) })
		if at < 0 {
			at = slices.IndexFunc(runs, counted)
		}
		if at >= 0 {
			picked = append(picked, example{side: side, run: runs[at]})
		}
	}
	byFailures := result.Inquiry().Metric == nil
	if c := result.Comparison; c != nil {
		is := func(side api.Side) func(api.Run) bool {
			return func(r api.Run) bool { return r.Commit == side.Commit.Commit && r.Patched == side.Patched }
		}
		pick("A", byFailures && c.A.Failures > c.B.Failures, is(c.A))
		pick("B", byFailures && c.B.Failures > c.A.Failures, is(c.B))
		return picked
	}
	b := result.Bisection
	var culprit api.Culprit
	if len(b.Culprits) > 0 {
		culprit = b.Culprits[0]
	}
	is := func(run *int64, end string) func(api.Run) bool {
		return func(r api.Run) bool {
			return run != nil && r.ID == *run || run == nil && r.Commit == end && len(r.Reverts) == 0
		}
	}
	pick("good", false, is(culprit.GoodRun, b.Good))
	pick("bad", byFailures, is(culprit.BadRun, b.Bad))
	return picked
}

// tail returns the end of a log.
func tail(log api.Log) string {
	var all strings.Builder
	for i, chunk := range log.Chunks {
		if i > 0 && chunk.Stream != log.Chunks[i-1].Stream && !strings.HasSuffix(all.String(), "\n") {
			all.WriteByte('\n')
		}
		all.WriteString(chunk.Text)
	}
	whole := strings.TrimRight(all.String(), "\n")
	lines := strings.Split(whole[max(0, len(whole)-logBytes):], "\n")
	end := strings.Join(lines[max(0, len(lines)-logLines):], "\n")
	if len(end) < len(whole) {
		end = "[…]\n" + end
	}
	return cmp.Or(end, "[no output]")
}
