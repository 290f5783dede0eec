// Package markdown writes a bisection or a comparison as Markdown, so that
// someone who takes over from an issue needs nothing else.
package markdown

import (
	"cmp"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/runner/outcome"
)

// The end of a log that a report quotes.
const (
	logLines = 40
	logBytes = 4000
)

// Report is all that a report shows.
type Report struct {
	api.Result
	Acts     []api.Act
	Examples []Example
	// Patch is a comparison's, if it has one.
	Patch api.Patch
	// PublicURL is the server's, and CIPage that of the CI run which has no server; either may be empty.
	PublicURL, CIPage string
	// DataDir and Home are folders of this machine, which a report does not show.
	DataDir, Home string
}

// Example is a run that shows one side of a change.
type Example struct {
	Side string
	Run  api.Run
	Log  api.Log
}

// Examples picks the runs that the first culprit names, or else one of each end. The caller adds their logs.
func Examples(result api.Result, runs []api.Run) (picked []Example) {
	pick := func(side string, failing bool, fits func(api.Run) bool) {
		counted := func(r api.Run) bool { return fits(r) && r.Outcome != "" && r.Outcome != outcome.Cut && !r.Voided }
		at := slices.IndexFunc(runs, func(r api.Run) bool { return counted(r) && failing == (r.Outcome != outcome.Pass) })
		if at < 0 {
			at = slices.IndexFunc(runs, counted)
		}
		if at >= 0 {
			picked = append(picked, Example{Side: side, Run: runs[at]})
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
			return run != nil && r.ID == *run || run == nil && r.Commit == end && len(r.Reverts) == 0 && r.Only == nil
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
