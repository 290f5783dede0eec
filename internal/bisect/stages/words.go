package stages

import (
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// The wording is neutral throughout. Things change at a commit: it may be a
// correct change that exposed an older fault.

// reason explains a search's decision. The search's own words are for a
// regression, so they would be the wrong way round for a fix.
func (p *planner) reason(s *search) string {
	if s.noun == "" {
		return p.reasonAmongCommits(s)
	}
	return strings.NewReplacer("bad commit", "bad end", "good commit", "good end", "older commit", "older end", " commit", " "+s.noun).Replace(p.reasonAmongCommits(s))
}

func (p *planner) reasonAmongCommits(s *search) string {
	switch {
	case s.waitingOut:
		return "Waiting out one whole run beside the change, for its level, and in case the runs that were cut short hide a second one."
	case !p.FindFix || s.Why == bisect.CheckingReuse:
		return s.Reason
	case s.State == bisect.NoRegression:
		return "The runs show no change for the better in this range."
	case s.Gradual:
		return "The good commit is better than the bad one, but the runs show no single commit that makes it so."
	case s.State == bisect.Inconclusive && p.spent():
		return "The budget ended before one commit could be named as the fix."
	case s.State == bisect.Inconclusive:
		return "The commits that can be tested do not single out the fix."
	case s.PRegression < p.Confidence:
		return "Checking that the good commit is better than the bad one."
	}
	return fmt.Sprintf("Narrowing down the fix, which lies among %s.", plural(s.Range.Last-s.Range.First+1, "commit"))
}

// outcome says in a few words what a search found.
func (s *search) outcome() string {
	switch s.State {
	case bisect.Found:
		var found []string
		for _, change := range s.Culprits {
			span := s.positions(change.Span)
			found = append(found, stretch(s.commit(span.First), s.commit(span.Last)))
		}
		return "points to " + and(found)
	case bisect.NoRegression:
		return "the ends do not differ"
	case bisect.Inconclusive:
		if s.Gradual {
			return "the level changes gradually"
		}
		return "not settled"
	default:
		return ""
	}
}

// answer sums up a bisection that found its culprits.
func (p *planner) answer(culprits []Culprit) string {
	var live, reverted, sentences []string
	verified := true
	for _, c := range culprits {
		where := c.where()
		if c.RevertedBy != "" {
			reverted = append(reverted, fmt.Sprintf("Things got %s at %s, until %s reverted it.", p.orientation.say("worse", "better"), where, plain.Short(c.RevertedBy)))
			continue
		}
		if c.Merge != "" {
			where += " (merged by " + plain.Short(c.Merge) + ")"
		}
		live, verified = append(live, where), verified && c.Verified != nil && *c.Verified
	}
	if len(live) > 0 {
		sentences = append(sentences, fmt.Sprintf("Things got %s at %s.", p.orientation.say("worse", "better"), and(live)))
	}
	if len(live) > 0 && verified {
		v := culprits[0].Verification
		what := "it"
		if len(culprits[0].Suspects)+len(v.With) > 1 {
			what = list(slices.Concat(culprits[0].Suspects, v.With))
		}
		result := v.Reverted.failed()
		if !p.orientation.passFail {
			result = "most of the change was gone in " + plural(v.Reverted.Runs, "run")
		}
		on := "the " + p.orientation.newer()
		if v.Earlier {
			on = plain.Short(culprits[0].VerifiedAt)
		}
		sentences = append(sentences, fmt.Sprintf("With %s reverted on %s, %s.", what, on, result))
	}
	return strings.Join(append(sentences, reverted...), " ")
}

func (c Culprit) where() string {
	return stretch(c.Suspects[0], c.Suspects[len(c.Suspects)-1])
}

// pronoun stands for what a revert of the culprit undoes.
func (c Culprit) pronoun() string {
	if len(c.Suspects) > 1 {
		return "them all"
	}
	return "it"
}

func stretch(first, last string) string {
	if first == last {
		return plain.Short(first)
	}
	return "one of " + plain.Short(first) + " to " + plain.Short(last)
}

// list names a few commits, and counts the rest.
func list(commits []string) string {
	const most = 4
	var names []string
	for i, commit := range commits {
		if i == most-1 && len(commits) > most {
			names = append(names, fmt.Sprintf("%d more", len(commits)-i))
			break
		}
		names = append(names, plain.Short(commit))
	}
	return and(names)
}

func and(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
