package query

import (
	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/record"
)

// qualifyBisection adds what a bisection says of its ends where it names nobody.
func qualifyBisection(b *api.Bisection, standing record.Standing, facts stages.EndToEnd) {
	if ends := facts.Ends; ends != nil {
		b.Ends = api.EndsOf(ends[0], ends[1])
		if b.Spec.Find == job.Fix {
			b.Ends = api.EndsOf(ends[1], ends[0])
		}
	}
	state := bisect.State(b.State)
	if state != bisect.NoRegression && state != bisect.Inconclusive {
		return
	}
	if w := standing.Widened; w != nil {
		b.Widened = &api.Widened{Commits: w.Commits, Commit: w.Commit, Stop: string(w.Stop)}
	}
	switch ends := b.Ends; {
	case facts.Gradual:
		b.Qualifier, b.Gradual = api.Gradual, true
	case facts.OrderDependent:
		b.Qualifier = api.OrderDependent
	case ends == nil, state == bisect.Inconclusive && standing.Unjudged == nil:
	default:
		if !b.Spec.Deterministic && state == bisect.NoRegression {
			b.RuledOut = &standing.Bisection.RuledOut // It may be 0.
		}
		if b.Metric == nil {
			qualifyFailures(&b.Inquiry, standing, ends.Good.Runs+ends.Bad.Runs, ends.Good.Failures+ends.Bad.Failures)
		}
		if b.Metric == nil && b.Qualifier == "" && ends.Bad.Failures == 0 {
			b.Qualifier = api.NotReproduced
		}
	}
}

// qualifyComparison adds what a comparison of failures leaves unsaid.
func qualifyComparison(c *api.Comparison, standing record.Standing) {
	if c.Metric == nil && (compare.State(c.State) == compare.Same || standing.Unjudged != nil) {
		qualifyFailures(&c.Inquiry, standing, c.A.Runs+c.B.Runs, c.A.Failures+c.B.Failures)
	}
}

// qualifyFailures takes the counts of two commits that fail alike.
func qualifyFailures(inquiry *api.Inquiry, standing record.Standing, runs, failures int) {
	if u := standing.Unjudged; u != nil {
		inquiry.Qualifier = api.ExitCodeOnly
		inquiry.Unjudged = &api.Unjudged{Metrics: u.Metrics, Moved: convert(u.Moved, moved), Failed: u.Failed}
	}
	if failures == runs {
		inquiry.Qualifier = api.AlwaysFails
	}
}
