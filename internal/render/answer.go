package render

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/job"
	"bisectd/internal/plain"
)

// Answer says in a sentence or two where a bisection or a comparison stands.
// It is neutral: a culprit may be a correct change that exposed an older fault.
func Answer(result api.Result) string {
	inquiry, text := result.Inquiry(), standing(result)
	if test := inquiry.Spec.Test; test != "" && inquiry.Metric == nil && !strings.Contains(text, testRate(test)) {
		return "Test " + plain.Line(test) + ": " + text
	}
	return text
}

// Judged names what a bisection or a comparison judges: a metric, or the failure rate of a test or of whole runs.
func Judged(inquiry api.Inquiry) string {
	if inquiry.Metric == nil && inquiry.Spec.Test != "" {
		return testRate(inquiry.Spec.Test)
	}
	return Quantity(inquiry.Metric)
}

func testRate(test string) string { return Quantity(nil) + " of " + plain.Line(test) }

func standing(result api.Result) string {
	inquiry := result.Inquiry()
	if inquiry.State == "failed" {
		cause, _, _ := strings.Cut(inquiry.Error, "\n")
		cause, _, _ = strings.Cut(cause, ". The log of run")
		return "It stopped: " + strings.TrimSuffix(cause, ".") + "."
	}
	if inquiry.State == "queued" {
		return "Waiting to start."
	}
	prefix := map[string]string{"paused": "Paused. ", "canceled": "Canceled. "}[inquiry.State]
	if inquiry.Next != nil && prefix == "" {
		prefix = "Waiting for a run by hand. "
	}
	if result.Bisection != nil {
		return prefix + bisectionAnswer(*result.Bisection) + widening(*result.Bisection)
	}
	return prefix + comparisonAnswer(*result.Comparison)
}

func bisectionAnswer(b api.Bisection) string {
	sought, noun, suspects := strings.ToLower(Sought(b.Spec.Find)), SuspectNoun(b), b.RangeCommits+b.RangeSettings
	switch state := bisect.State(b.State); {
	case state == bisect.Found:
		return foundAnswer(b)
	case state == bisect.NoRegression, b.Qualifier == api.ExitCodeOnly:
		return nothingAnswer(b) + noisier(b)
	case b.Qualifier == api.Gradual:
		return gradualAnswer(b)
	case b.Qualifier == api.OrderDependent:
		return "No commit is named or cleared: a run's result depends on which commit ran before it. " + b.Reason
	case state == bisect.Inconclusive && b.Range != nil:
		return fmt.Sprintf("No %s is named. If there is a %s, it lies %s, at %s confidence.", noun, sought, rangeOf(*b.Range, noun), Percent(float64(b.Spec.Confidence)))
	case state == bisect.Inconclusive:
		return "No " + noun + " is named. " + b.Reason
	case b.Proxy != nil && b.Proxy.State == api.ProxySearching:
		return fmt.Sprintf("The proxy %s is searching, and has made %s.", plain.Line(b.Proxy.Name), Count(b.Proxy.Runs, "run"))
	case suspects == 0:
		return "No commit has been tested yet."
	case suspects == 1:
		return fmt.Sprintf("It is not yet known whether the one %s of the range is a %s.", noun, sought)
	case b.Range == nil || 10*b.Range.Commits > 9*suspects:
		return fmt.Sprintf("The %s may still be any of %s.", sought, Extent(b.RangeCommits, b.RangeSettings))
	}
	return fmt.Sprintf("The bisection has narrowed from %s to %s.", Extent(b.RangeCommits, b.RangeSettings), strings.TrimPrefix(strings.TrimPrefix(rangeOf(*b.Range, noun), "in "), "at "))
}

// Sought is the heading for what a bisection looks for.
func Sought(find job.Find) string {
	if find == job.Fix {
		return "Fix"
	}
	return "Culprit"
}

// Opposite is the heading for a change the other way than the one sought.
func Opposite(find job.Find) string {
	if find == job.Fix {
		return "Worse"
	}
	return "Better"
}

// rangeOf says "at 3f2a91c" or "in the 12 commits from 3f2a91c to 77ab282".
func rangeOf(r api.Range, noun string) string {
	if r.Commits == 1 {
		return "at " + plain.Short(r.First.Commit)
	}
	return fmt.Sprintf("in the %s from %s to %s", Count(r.Commits, noun), plain.Short(r.First.Commit), plain.Short(r.Last.Commit))
}

func foundAnswer(b api.Bisection) string {
	first := b.Culprits[0]
	metric := b.MetricOf(first)
	b.Metric = metric
	verb := "rose"
	if first.After < first.Before {
		verb = "fell"
	}
	what := fmt.Sprintf("%s %s from %s to %s", article(b.Inquiry), verb, Level(metric, first.Before), Level(metric, first.After))
	if times := Times(metric, first.Effect); times != "" {
		what += ", " + times + ","
	}
	switch {
	case Flip(metric, first.Effect) != "":
		what = Capital(Flip(metric, first.Effect)) + ": it changed"
	case metric == nil || metric.Spread && !first.TimesOut:
		what = Capital(what)
	case first.TimesOut:
		what = "Runs began to time out"
	case first.TimedOutBefore:
		what = "Runs ceased to time out"
	}
	answer := fmt.Sprintf("%s at %s, with probability %s.", what, Culprit(first), Probability(first.Probability))
	if more := len(first.Metrics) - 1; more > 0 {
		answer += fmt.Sprintf(" %s moved there too.", Count(more, "other metric"))
	}
	answer += bumpAnswer(first)
	if len(first.MovesTo) > 0 {
		answer += " It seems only to cross a limit."
	}
	if first.RevertedBy != nil {
		answer += " It was reverted by " + plain.Short(*first.RevertedBy) + "."
	}
	more := 0
	for _, other := range b.Culprits[1:] {
		if other.RevertedBy == nil {
			more++
		}
	}
	if more > 0 {
		answer += fmt.Sprintf(" The bisection also named %s.", Count(more, "other "+SuspectNoun(b)))
	}
	return answer
}

// Culprit names a culprit, or the commits that hide it.
func Culprit(c api.Culprit) string {
	if c.Setting != nil {
		return "the setting " + Setting(*c.Setting)
	}
	if c.Commit == nil {
		return fmt.Sprintf("one of the %s from %s to %s, which could not be told apart",
			Hidden(c), plain.Short(c.Suspects[0]), plain.Short(c.Suspects[len(c.Suspects)-1]))
	}
	return Commit(api.Commit{Commit: *c.Commit, About: c.About})
}

// Hidden counts the suspects among which a culprit hides.
func Hidden(c api.Culprit) string {
	return Count(len(c.Suspects), map[bool]string{true: "commit", false: "suspect"}[plain.IsHash(c.Suspects[len(c.Suspects)-1])])
}

// Subject cuts a commit's subject to what a sentence or a row can carry.
func Subject(subject string) string { return ansi.Truncate(plain.Line(subject), 100, "…") }

// Commit says `3f2a91c "Cache the index" (PR 12)`.
func Commit(c api.Commit) string {
	if !plain.IsHash(c.Commit) {
		return plain.Short(c.Commit)
	}
	subject := Subject(c.Subject)
	text := fmt.Sprintf("%s “%s”", plain.Short(c.Commit), subject)
	if c.PullRequest != nil && !strings.Contains(subject, fmt.Sprint(*c.PullRequest)) {
		text += fmt.Sprintf(" (PR %d)", *c.PullRequest)
	}
	return text
}

func comparisonAnswer(c api.Comparison) string {
	if answer := sameAnswer(c); answer != "" {
		return answer
	}
	answer := map[compare.State]string{
		compare.Worse: "B is worse than A", compare.Better: "B is better than A",
		compare.Same: "B is the same as A", compare.Inconclusive: "The runs do not settle how B stands to A",
	}[compare.State(c.State)]
	if answer == "" {
		answer = "It is not yet known how B stands to A"
	}
	if c.Effect == nil && compare.State(c.State) == compare.Inconclusive {
		return answer + ". " + c.Reason
	}
	if compare.State(c.State) == compare.Same && c.Metric != nil && !c.Metric.Spread {
		answer = "In a typical run, " + answer
	}
	if c.JudgedMetrics > 1 {
		return suiteAnswer(c, answer)
	}
	if c.InSomeRuns {
		return c.Reason
	}
	if c.Effect == nil {
		return answer + "."
	}
	if Flip(c.Metric, *c.Effect) != "" {
		return answer + map[bool]string{true: ": A passes, and B fails.", false: ": A fails, and B passes."}[c.Effect.After > c.Effect.Before]
	}
	return answer + ": " + strings.Replace(Change(c.Metric, *c.Effect), Quantity(c.Metric), Judged(c.Inquiry), 1) + "."
}

// Headline is the one figure of a result that has one.
func Headline(result api.Result) string {
	var effect *api.Effect
	metric := result.Inquiry().Metric
	if b := result.Bisection; b == nil && result.Comparison.InSomeRuns {
		return inSomeRuns
	} else if b == nil {
		effect = result.Comparison.Effect
	} else if len(b.Culprits) > 0 {
		effect, metric = &b.Culprits[0].Effect, b.MetricOf(b.Culprits[0])
	}
	if effect == nil || effect.Size == nil || effect.TimesOut || effect.TimedOutBefore {
		return ""
	}
	if times := Times(metric, *effect); times != "" {
		return times
	}
	return Size(metric, *effect.Size)
}
