package render

import (
	"fmt"
	"math"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/plain"
)

// nothingAnswer says what it means that a bisection's ends do not differ.
func nothingAnswer(b api.Bisection) string {
	switch b.Qualifier {
	case api.AlwaysFails:
		return fmt.Sprintf("Both ends always fail: %s, and %s.", failedAt(b.Ends.Good), failedAt(b.Ends.Bad))
	case api.NotReproduced:
		answer := "Could not reproduce: " + failedAt(b.Ends.Bad)
		if b.RuledOut != nil && b.Ends.Good.Failures == 0 && b.Spec.Find != job.Fix {
			answer += ", which rules out a failure rate of " + Percent(roundUp(*b.RuledOut)) + " or more"
		}
		return answer + "."
	case api.ExitCodeOnly:
		return fmt.Sprintf("Only the exit code was judged: %s. %s", failedAt(b.Ends.Bad), unjudged(*b.Unjudged))
	default:
	}
	answer, direction := "No regression", "worse"
	if b.Spec.Find == job.Fix {
		answer, direction = "No fix", "better"
	}
	older, newer := b.Spec.Ends(b.Good, b.Bad)
	if b.Widened != nil && b.Widened.Commits > 0 {
		older = b.Widened.Commit
	}
	if older != newer {
		answer += fmt.Sprintf(" between %s and %s", plain.Short(older), plain.Short(newer))
	}
	if b.RangeSettings > 0 {
		answer += map[bool]string{true: " from ", false: ", nor from "}[older == newer] + Count(b.RangeSettings, "setting")
	}
	judged := article(b.Inquiry)
	if b.JudgedMetrics > 1 {
		name := "any of the " + Count(b.ComparedMetrics(), "metric")
		if b.ComparedMetrics() == 1 {
			name = "the one metric that both ends report"
		} else if b.UncomparedMetrics > 0 {
			name += " that both ends report"
		}
		judged = article(api.Inquiry{Metric: &api.Metric{Name: name, Spread: b.Spec.Judge == job.Spread}})
	}
	switch {
	case b.RuledOut == nil, b.JudgedMetrics > 1 && b.ComparedMetrics() == 0:
		return answer + "."
	case *b.RuledOut == 0:
		return fmt.Sprintf("%s: the runs rule out that %s got %s at all.", answer, judged, direction)
	}
	size := roundUp(*b.RuledOut)
	if b.Metric == nil {
		size = math.Ceil(100*size-rounding) / 100
	}
	return fmt.Sprintf("%s: the runs rule out that %s got %s by %s or more.", answer, judged, direction, strings.TrimPrefix(Size(b.Metric, size), "+"))
}

// rounding is the error that arithmetic may leave in a round number.
const rounding = 1e-9

// roundUp keeps the digits that Percent shows, so that a bound never claims more than is known.
func roundUp(share float64) float64 {
	if share <= 0 {
		return 0
	}
	unit := min(0.01, math.Pow(10, math.Floor(math.Log10(share))-1))
	return math.Ceil(share/unit-rounding) * unit
}

func failedAt(end api.End) string {
	return fmt.Sprintf("%d of %s failed at %s", end.Failures, Count(end.Runs, "run"), plain.Short(end.Commit))
}

func article(inquiry api.Inquiry) string {
	if inquiry.Metric == nil || inquiry.Metric.Spread {
		return "the " + Judged(inquiry)
	}
	return Judged(inquiry)
}

// gradualAnswer gives the ends of a range that changed at no single commit.
func gradualAnswer(b api.Bisection) string {
	from, to, direction := b.Ends.Good, b.Ends.Bad, "worse"
	if b.Spec.Find == job.Fix {
		from, to, direction = to, from, "better"
	}
	if creep := b.Creep; creep != nil {
		return fmt.Sprintf("It got %s gradually: %s, and the runs show no single commit that does it.", direction, creeping(b))
	}
	at := func(end api.End) string {
		if end.Level == nil {
			return "timeouts at " + plain.Short(end.Commit)
		}
		return Level(b.Metric, *end.Level) + " at " + plain.Short(end.Commit)
	}
	size := ""
	if b.Metric != nil && from.Level != nil && to.Level != nil && *from.Level > 0 {
		size = " (" + Size(b.Metric, *to.Level / *from.Level - 1) + ")"
	}
	return fmt.Sprintf("It got %s gradually: %s went from %s to %s%s, and the runs show no single commit that does it.",
		direction, article(b.Inquiry), at(from), at(to), size)
}

// mostMoved is how many metrics a headline names.
const mostMoved = 5

func unjudged(u api.Unjudged) string {
	if len(u.Failed) > 0 {
		return fmt.Sprintf("But on the bad side alone, the output says that %s failed.", plain.Line(strings.Join(u.Failed[:min(len(u.Failed), mostMoved)], ", ")))
	}
	if len(u.Moved) == 0 {
		return fmt.Sprintf("The runs also gave %s, with no clear change.", Count(u.Metrics, "metric"))
	}
	var named []string
	for _, m := range u.Moved[:min(len(u.Moved), mostMoved)] {
		change := Level(&m.Metric, m.Before) + " → " + Level(&m.Metric, m.After)
		if m.Before > 0 {
			change = Size(&m.Metric, m.After/m.Before-1)
		}
		named = append(named, m.Name+" "+change)
	}
	if more := len(u.Moved) - len(named); more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("But %s moved: %s.", Count(len(u.Moved), "metric"), strings.Join(named, ", "))
}

// widening says how far a bisection looked back in vain, after a space, or nothing.
func widening(b api.Bisection) string {
	w := b.Widened
	if w == nil {
		return ""
	}
	far := " It looked no further back than " + plain.Short(w.Commit)
	if w.Commits > 0 {
		far = fmt.Sprintf(" It looked %s further back, to %s", Count(w.Commits, "commit"), plain.Short(w.Commit))
	}
	return far + map[string]string{
		"limit":         ", which is as far as --widen allows.",
		"first_commit":  ", which is the repository's first commit.",
		"shallow_clone": ", where the shallow clone ends; run `git fetch --unshallow` to look further.",
		"needless":      ", since an older commit matters only once the problem shows.",
		"unsettled":     ", and did not settle that range.",
	}[w.Stop]
}

// sameAnswer says what it means that a comparison's sides fail alike, or nothing if that is plain.
func sameAnswer(c api.Comparison) string {
	counts := fmt.Sprintf("A failed %d of %s, and B %d of %d", c.A.Failures, Count(c.A.Runs, "run"), c.B.Failures, c.B.Runs)
	switch c.Qualifier {
	case api.AlwaysFails:
		return "Both sides always fail: " + counts + "."
	case api.ExitCodeOnly:
		return "Only the exit code was judged: " + counts + ". " + unjudged(*c.Unjudged)
	default:
		return ""
	}
}
