package query

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/store"
)

// Result returns a bisection or a comparison as it stands.
func (v Reader) Result(ctx context.Context, id int64) (api.Result, error) {
	inquiry, err := v.db.Inquiry(ctx, id)
	if err != nil {
		return api.Result{}, err
	}
	if inquiry.Kind == record.Measurement {
		return api.Result{}, refusal.NotFound("%d is a measurement for the series of job %s, and no bisection or comparison; `bisectd series status %[2]s` shows its ticks", inquiry.ID, inquiry.Job)
	}
	results, err := v.results(ctx, inquiry)
	if err != nil {
		return api.Result{}, err
	}
	return results[0], nil
}

// states are those that the API's document lists for an inquiry.
func states() []string {
	field, _ := reflect.TypeFor[api.Inquiry]().FieldByName("State")
	return strings.Split(field.Tag.Get("enum"), ",")
}

// Results lists bisections and comparisons, the newest first, without their stages.
func (v Reader) Results(ctx context.Context, filter api.InquiryFilter) (page api.Page[api.Result], err error) {
	before, limit, err := position(filter.Paging)
	if err != nil {
		return page, err
	}
	for _, state := range filter.States {
		if !slices.Contains(states(), string(state)) {
			return page, refusal.Invalid("state", "state cannot be %.40q; give one of %s", state, strings.Join(states(), ", "))
		}
	}
	kinds := []record.Kind{record.Bisection, record.Comparison}
	if filter.Kind != "" {
		kinds = []record.Kind{filter.Kind}
	}
	inquiries, err := v.db.ListInquiries(ctx, store.InquiryFilter{Kinds: kinds, Job: filter.Job, States: filter.States, Before: before, Limit: limit + 1})
	if err != nil {
		return page, err
	}
	inquiries, page.Next = cut(inquiries, limit, func(i record.Inquiry) int64 { return i.ID })
	for _, inquiry := range inquiries {
		if inquiry.Standing.Bisection != nil {
			inquiry.Standing.Bisection.Stages = nil
		}
	}
	page.Items, err = v.results(ctx, inquiries...)
	return page, err
}

// results describes inquiries with one query for their runs, and one for the commits of each repository.
func (v Reader) results(ctx context.Context, inquiries ...record.Inquiry) ([]api.Result, error) {
	inFlight, err := v.inFlight(ctx, inquiries)
	if err != nil {
		return nil, err
	}
	hashes := map[string][]string{}
	for _, inquiry := range inquiries {
		running := convert(inFlight[inquiry.ID], func(r record.Run) string { return r.Candidate.Commit })
		hashes[inquiry.Spec.Repo] = append(hashes[inquiry.Spec.Repo], append(running, mentioned(inquiry)...)...)
	}
	commits := map[string]map[string]git.Commit{}
	for repo, wanted := range hashes {
		slices.Sort(wanted)
		if commits[repo], err = v.db.Commits(ctx, repo, slices.Compact(wanted)); err != nil {
			return nil, err
		}
	}
	posts, err := v.posts(ctx, inquiries)
	if err != nil {
		return nil, err
	}
	results := make([]api.Result, len(inquiries))
	for i, inquiry := range inquiries {
		names := namesIn(inquiry, commits[inquiry.Spec.Repo])
		if standing := inquiry.Standing.Bisection; standing != nil && len(standing.Repos) > 0 {
			if names, err = v.Names(ctx, inquiry, hashes[inquiry.Spec.Repo]); err != nil {
				return nil, err
			}
		}
		if results[i], err = v.result(ctx, inquiry, inFlight[inquiry.ID], posts[inquiry.ID], names); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// inFlight returns the runs in flight of each inquiry, by its id.
func (v Reader) inFlight(ctx context.Context, inquiries []record.Inquiry) (map[int64][]record.Run, error) {
	var open []int64
	for _, inquiry := range inquiries {
		if inquiry.State.Open() {
			open = append(open, inquiry.ID)
		}
	}
	if len(open) == 0 {
		return nil, nil
	}
	runs, err := v.db.RunsInFlight(ctx, open...)
	byInquiry := map[int64][]record.Run{}
	for _, run := range runs {
		byInquiry[run.InquiryID] = append(byInquiry[run.InquiryID], run)
	}
	return byInquiry, err
}

func (v Reader) result(ctx context.Context, inquiry record.Inquiry, inFlight []record.Run, post *api.Post, names Names) (result api.Result, err error) {
	common := v.describe(inquiry)
	common.InFlight, common.Post = convert(inFlight, names.run), post
	awaited, err := v.db.Awaited(ctx, inquiry)
	if err != nil {
		return result, err
	}
	// One that was planned since the inquiry was read is left to the next look, which has its reason.
	if awaited != nil && slices.ContainsFunc(inFlight, func(run record.Run) bool { return run.ID == awaited.ID }) {
		common.Next = names.nextRun(common.Spec, awaited)
	}
	if inquiry.Kind == record.Bisection {
		result.Bisection = names.bisection(common, inquiry)
		result.Bisection.Answer = render.Answer(result)
		return result, nil
	}
	sides, err := v.db.Candidates(ctx, inquiry.Sides)
	if err != nil {
		return result, err
	}
	result.Comparison = names.comparison(common, inquiry, sides)
	result.Comparison.Answer = render.Answer(result)
	return result, nil
}

// mentioned returns the commits that an inquiry's result describes.
func mentioned(inquiry record.Inquiry) []string {
	hashes := []string{inquiry.Good, inquiry.Bad}
	for _, revert := range inquiry.Standing.Reverts {
		hashes = append(hashes, revert.Of, revert.By)
	}
	standing := cmp.Or(inquiry.Standing.Bisection, &stages.Standing{})
	for _, culprit := range slices.Concat(standing.Culprits, standing.Improvements, standing.OtherFailures) {
		hashes = append(hashes, culprit.Suspects[0], culprit.Merge)
	}
	for _, culprit := range standing.Culprits {
		hashes = append(hashes, commitsInside(culprit.Dependency)...)
	}
	for _, tested := range standing.Commits {
		hashes = append(hashes, tested.Commit)
	}
	if standing.Range != nil {
		hashes = append(hashes, standing.Range.First, standing.Range.Last)
	}
	if standing.Creep != nil {
		hashes = append(hashes, standing.Creep.First, standing.Creep.Last)
	}
	if standing.Leader != nil {
		hashes = append(hashes, standing.Leader.Commit)
	}
	return hashes
}

func (v Reader) describe(inquiry record.Inquiry) api.Inquiry {
	spec, standing := v.spec(inquiry.Spec), inquiry.Standing
	common := api.Inquiry{
		ID: inquiry.ID, Kind: string(inquiry.Kind), State: string(inquiry.State), Job: optional(inquiry.Job),
		Repo: spec.Repo, Forge: inquiry.Forge, Served: inquiry.Served, Spec: spec,
		Waiting: inquiry.Waiting, Error: inquiry.Error, Notes: list(standing.Notes), Runs: standing.Runs, LostAttempts: standing.LostAttempts,
		CreatedBy: inquiry.CreatedBy, CreatedAt: inquiry.CreatedAt, FinishedAt: inquiry.FinishedAt, ActiveSeconds: inquiry.Active.Seconds(),
	}
	common.JudgedMetrics, common.UncomparedMetrics = standing.Judged, standing.Uncompared
	common.AwaitsResume = standing.AwaitsResume && !inquiry.State.Open()
	if inquiry.Abandoned && inquiry.State == record.Running && spec.Runner != job.ByHand {
		common.State, common.Waiting = string(record.Paused), "the command that ran it has ended; run it again to go on"
	}
	if standing.Metric != nil {
		common.Metric = new(api.Metric(*standing.Metric))
	} else if spec.Measures() {
		common.Metric = &api.Metric{Name: spec.Metric.String(), Worse: cmp.Or(spec.Worse, measure.Higher), Spread: spec.Judge == job.Spread}
	}
	addRerun(&common, standing.Rerun)
	return common
}

func forecast(inquiry record.Inquiry, runs bisect.Forecast) *api.Forecast {
	if !inquiry.State.Open() || runs.Runs == 0 {
		return nil
	}
	if inquiry.Spec.Runner == job.ByHand {
		return &api.Forecast{Forecast: runs}
	}
	rounds := (runs.Runs + inquiry.Spec.Slots - 1) / inquiry.Spec.Slots
	return &api.Forecast{Forecast: runs, Seconds: optional(float64(rounds) * inquiry.Standing.RunSeconds)}
}

func (n Names) bisection(common api.Inquiry, inquiry record.Inquiry) *api.Bisection {
	standing := cmp.Or(inquiry.Standing.Bisection, &stages.Standing{})
	common.Reason, common.Forecast = standing.Reason, forecast(inquiry, standing.Forecast)
	common.Notes = append(common.Notes, standing.Notes...)
	culprit := func(c stages.Culprit) api.Culprit {
		if c.Verified != nil && c.VerifiedAt == "" { // It was stored when only the newer end was ever checked.
			_, c.VerifiedAt = inquiry.Spec.Ends(inquiry.Good, inquiry.Bad)
		}
		return withMetrics(n.culprit(c, inquiry.Spec.Find), c.Metrics, inquiry)
	}
	b := &api.Bisection{
		Inquiry: common, Good: inquiry.Good, Bad: inquiry.Bad, RangeCommits: inquiry.Standing.Commits, RangeSettings: len(inquiry.Spec.Settings()), ReusedRuns: inquiry.Standing.Reused,
		OtherFailures: convert(standing.OtherFailures, culprit), Message: standing.Message,
		Culprits: []api.Culprit{}, Improvements: convert(standing.Improvements, culprit), Stages: api.StagesOf(standing.Stages),
		Reverts: convert(inquiry.Standing.Reverts, func(r record.Revert) api.Revert { return api.Revert{Of: n.Of(r.Of), By: n.Of(r.By)} }),
		Commits: convert(standing.Commits, func(t stages.Tested) api.TestedCommit {
			return api.TestedCommit{Commit: n.Of(t.Commit), Setting: t.Setting, Verdict: t.Verdict, PBad: t.PBad, Runs: t.Runs, Failures: t.Failures, Retries: t.Retries, Values: list(t.Values), ByMetric: t.ByMetric, AtLeast: t.AtLeast}
		}),
	}
	// A conclusion that was steered away is not shown while the next decision is pending.
	switch bisect.State(inquiry.State) {
	case bisect.Found:
		b.Culprits = convert(standing.Culprits, culprit)
		for i, x := range inquiry.Standing.Explanations {
			explain(&b.Culprits[i], x)
		}
		for i, c := range b.Culprits {
			b.Culprits[i].GoOn = strings.Join(render.GoOn(*b, c), " ")
		}
		b.CouldMiss = optional(standing.CouldMiss)
	case bisect.NoRegression:
		b.RuledOut = optional(standing.RuledOut)
	default:
		if r := standing.Range; r != nil {
			b.Range = &api.Range{First: n.Of(r.First), Last: n.Of(r.Last), Commits: r.Commits}
		}
		if leader := standing.Leader; leader != nil && inquiry.State.Open() {
			b.Leader = &api.Leader{Commit: n.Of(leader.Commit), Probability: leader.Probability}
		}
	}
	qualifyBisection(b, inquiry.Standing, standing.EndToEnd)
	n.addShape(b, inquiry.Standing, standing.EndToEnd)
	addProxy(b, inquiry)
	return b
}

func (n Names) culprit(c stages.Culprit, find job.Find) api.Culprit {
	culprit := api.Culprit{
		Suspects: c.Suspects, MovesTo: c.MovesTo, Merge: optional(c.Merge), Probability: c.Probability, Effect: effect(c.Effect, c.TimedOutBefore),
		BeforeRuns: api.CountsOf(c.BeforeRuns), AfterRuns: api.CountsOf(c.AfterRuns), Message: c.Message, Verification: api.VerificationOf(c.Verification),
		RevertedBy: optional(c.RevertedBy), Verified: c.Verified, GoodRun: optional(c.GoodRun), BadRun: optional(c.BadRun),
	}
	culprit.VerifiedAt = optional(c.VerifiedAt)
	culprit.Parts, culprit.Split = api.PartsOf(c.Split)
	culprit.Bumps, culprit.BumpCount, culprit.Dependency = convert(c.Bumps, bump), c.BumpCount, n.dependency(c.Dependency)
	if s := c.Setting; s != nil && find == job.Fix {
		culprit.Setting = &api.Setting{Name: s.Name, Good: s.After, Bad: s.Before}
	} else if s != nil {
		culprit.Setting = &api.Setting{Name: s.Name, Good: s.Before, Bad: s.After}
	} else if len(c.Suspects) == 1 {
		culprit.Commit, culprit.About = &c.Suspects[0], n.Of(c.Suspects[0]).About
	}
	if merge := n.Of(c.Merge); culprit.PullRequest == nil && c.Merge != "" {
		culprit.PullRequest, culprit.PullRequestURL = merge.PullRequest, merge.PullRequestURL
	}
	return culprit
}

func effect(e bisect.Effect, timedOutBefore bool) api.Effect {
	return api.Effect{
		Before: e.Before, After: e.After, Size: e.Size, TimesOut: e.AtLeast, TimedOutBefore: timedOutBefore,
		BeforeInterval: e.BeforeInterval, AfterInterval: e.AfterInterval, SizeInterval: e.SizeInterval,
	}
}

// raiseToTimeout corrects the level of runs that timed out where it is known better
// than as the worst value seen: their duration was at least the timeout.
func raiseToTimeout(e *api.Effect, metric *api.Metric, spec job.Spec) {
	limit := time.Duration(spec.Timeout).Seconds()
	if metric == nil || metric.Name != measure.Duration || limit == 0 {
		return
	}
	if e.TimesOut {
		e.After, e.AfterInterval = limit, bisect.Interval{Low: limit, High: limit}
	}
	if e.TimedOutBefore {
		e.Before, e.BeforeInterval = limit, bisect.Interval{Low: limit, High: limit}
	}
	if e.TimesOut != e.TimedOutBefore && e.Before > 0 {
		e.Size, e.SizeInterval = new(e.After/e.Before-1), nil
	}
}

func (n Names) comparison(common api.Inquiry, inquiry record.Inquiry, sides []record.CandidateTree) *api.Comparison {
	standing := cmp.Or(inquiry.Standing.Comparison, &compare.Decision{})
	common.Reason, common.Forecast = standing.Reason, forecast(inquiry, standing.Forecast)
	side := func(i int, count compare.SideCount) api.Side {
		return api.Side{
			Commit: n.Of(sides[i].Commit), Merged: len(sides[i].Onto) > 0, Patched: sides[i].Patch != nil, Variation: sides[i].Variation,
			Runs: count.Runs, Failures: count.Failures, Values: list(inquiry.Standing.Values[i]),
		}
	}
	c := &api.Comparison{Inquiry: common, A: side(0, standing.A), B: side(1, standing.B), Excludes: standing.RuledOut, InSomeRuns: standing.InSomeRuns}
	c.B.PatchName = patchName(inquiry, sides[1].Patch)
	// Where all runs timed out, there is no level.
	if c.A.Runs > 0 && c.B.Runs > 0 && (c.Metric == nil || len(c.A.Values)+len(c.B.Values) > 0) {
		c.Effect = new(effect(standing.Effect, standing.TimedOutBefore))
		raiseToTimeout(c.Effect, common.Metric, common.Spec)
	}
	if inquiry.Spec.Metric.Several() {
		c.Metrics = convert(standing.Metrics, func(m compare.MetricDecision) api.ComparedMetric {
			compared := api.ComparedMetric{MetricChange: metricChange(inquiry.Standing, m.Name, m.Effect), State: string(m.State), InSomeRuns: m.InSomeRuns}
			compared.TimedOutBefore = m.TimedOutBefore
			raiseToTimeout(&compared.Effect, &compared.Metric, common.Spec)
			return compared
		})
	}
	qualifyComparison(c, inquiry.Standing)
	return c
}
