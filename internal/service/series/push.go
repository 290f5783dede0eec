package series

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/measure/format"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/store"
)

// maxRun is the longest id of a run, in bytes.
const maxRun = 500

// longestMachineText is where a part of a machine's description is cut. An image with its digest has about half as many characters.
const longestMachineText = 300

var (
	commitHash = regexp.MustCompile(`^[0-9a-f]{7,64}$`)
	outcomes   = []outcome.Kind{"", outcome.Pass, outcome.Failure, outcome.Timeout, outcome.Infrastructure}
)

// Push keeps what CI reports. It needs no git: the commit is looked for afterwards.
func (m Monitor) Push(ctx context.Context, jobName string, push api.Push) (receipt api.Receipt, err error) {
	watch, err := m.Inquiries.Store.WatchOf(ctx, jobName)
	if err != nil {
		return receipt, err
	}
	if !slices.Contains(outcomes, push.Outcome) {
		return receipt, refusal.Invalid("outcome", "outcome cannot be %.40q; give pass, failure, timeout or infrastructure", push.Outcome)
	}
	variant := strings.TrimSpace(push.Variant)
	if err := job.ValidVariant(variant); err != nil {
		return receipt, err
	}
	report, digest, err := readPush(push)
	if err != nil {
		return receipt, err
	}
	commit := strings.ToLower(cmp.Or(strings.TrimSpace(push.Commit), report.Commit))
	switch {
	case commit == "":
		return receipt, refusal.Invalid("commit", "commit is missing; give the hash of the commit that was tested")
	case !commitHash.MatchString(commit):
		return receipt, refusal.Invalid("commit", "commit %.80q is not a hash; give what `git rev-parse HEAD` prints, since a name may move", push.Commit)
	case report.OtherCommit(commit) != "":
		return receipt, refusal.Invalid("commit", "the file holds results of commit %.12s, and not of %.12s; leave commit out if the file is right, or else push the file that this run wrote", report.OtherCommit(commit), commit)
	case len(push.CIJob) > maxRun:
		return receipt, refusal.TooLarge("ci_job", "ci_job is longer than %d bytes; shorten it, or leave it out", maxRun)
	case len(push.Run) > maxRun:
		return receipt, refusal.TooLarge("run", "run is longer than %d bytes; give the id that CI has for it", maxRun)
	}
	ended := cmp.Or(push.Outcome, outcomeIn(report))
	if ended == outcome.Timeout && watch.Spec.OnTimeout == job.TimeoutIsSkip {
		ended = outcome.Skip
	}
	delivery := deliveryOf(report, ended)
	delivery.Commit, delivery.Source, delivery.Digest = commit, record.FromPush, digest
	delivery.Run = cmp.Or(strings.TrimSpace(push.Run), "file-"+digest[:12]+string(push.Outcome))
	delivery.Variant, delivery.CIJob = variant, push.CIJob
	delivery.Machine = push.Machine.With(func(text string) string { return fmt.Sprintf("%.*s", longestMachineText, strings.TrimSpace(text)) })
	delivered, err := m.Inquiries.Store.Deliver(ctx, watch.Job, delivery)
	if err != nil {
		return receipt, err
	}
	described, err := m.Describer.DescribeResults(ctx, watch, delivered.Result)
	return api.Receipt{
		RunResult: described[0], Format: report.Format, Metrics: len(report.Measurements), Tests: len(report.Tests),
		Repeated: delivered.Repeated, Warning: mixedLegs(delivered),
	}, err
}

// mixedLegs warns of values that may come from legs of a matrix which nothing tells apart.
func mixedLegs(d store.Receipt) string {
	const remedy = " If these are legs of a matrix, give each its own --variant, or a change in one may go unseen."
	switch {
	case d.Shared == "":
		return ""
	case d.SharedWith == "":
		return fmt.Sprintf("Run %s already has %.200q from another file, and they are pooled.", d.Run, d.Shared) + remedy
	}
	return fmt.Sprintf("CI's job %q also gave %.200q at this commit, and both are in one series.", d.SharedWith, d.Shared) + remedy
}

// readPush returns what a push's file holds, and its digest.
func readPush(push api.Push) (report format.Report, digest string, err error) {
	if len(push.File) > 0 {
		report, err = format.Parse(bytes.NewReader(push.File))
	} else if push.Outcome == "" {
		err = refusal.Invalid("", "the file is empty and no outcome is given; send a result file, an outcome or both")
	}
	return report, job.Digest(push.File), err
}

// outcomeIn returns the outcome that Prow's finished.json gives, or none.
func outcomeIn(report format.Report) outcome.Kind {
	if report.Format != "prow" || len(report.Tests) == 0 {
		return ""
	}
	return map[measure.Status]outcome.Kind{measure.Passed: outcome.Pass, measure.Failed: outcome.Failure, measure.Skipped: outcome.Infrastructure}[report.Tests[0].Status]
}

// deliveryOf returns a point for each metric, each test that ran, and the outcome.
func deliveryOf(report format.Report, ended outcome.Kind) store.Delivery {
	d := store.Delivery{Outcome: ended, Notes: slices.Clip(report.Notes)}
	add := func(series record.Series, point store.NewPoint) {
		point.Series = len(d.Series)
		d.Series, d.Points = append(d.Series, series), append(d.Points, point)
	}
	for _, m := range report.Measurements {
		point := store.NewPoint{Value: m.Value()}
		if len(m.Values) > 1 {
			point.Repeats = m.Values
		}
		add(record.Series{Kind: regression.Metric, Name: m.Name, Unit: m.Unit, Worse: m.Worse}, point)
	}
	failed := map[bool]float64{true: 1}
	for _, test := range report.Tests {
		// Prow's one test is the run itself.
		if test.Status != measure.Skipped && report.Format != "prow" {
			add(record.Series{Kind: regression.Test, Name: test.Name, Worse: measure.Higher}, store.NewPoint{Value: failed[test.Status == measure.Failed]})
		}
	}
	if ended == outcome.Pass || ended == outcome.Failure || ended == outcome.Timeout {
		add(record.OutcomeSeries, store.NewPoint{Value: failed[ended != outcome.Pass]})
	}
	if ended == outcome.Timeout {
		d.Series = append(d.Series, record.TimeoutSeries)
	}
	if len(report.Gaps) > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("%s had no finite value, such as %.200q.", render.Count(len(report.Gaps), "metric"), report.Gaps[0]))
	}
	return d
}
