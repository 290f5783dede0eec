package render

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/plain"
)

// mostBumps is how many of a culprit's are listed.
const mostBumps = 6

func bump(b api.Bump) string {
	return plain.Line(fmt.Sprintf("%s from %s to %s", b.Name, b.From, b.To))
}

// Bumps has a line for each of the first few dependencies that a culprit moves.
func Bumps(c api.Culprit) (lines []string) {
	for _, b := range c.Bumps[:min(len(c.Bumps), mostBumps)] {
		line := bump(b) + ", in " + plain.Line(b.Files[0])
		if b.Kind == "submodule" {
			line = "the submodule " + bump(b)
		}
		if b.Cause && c.BumpCount > 1 {
			line += "; the change comes with this one"
		}
		lines = append(lines, line)
	}
	if more := c.BumpCount - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// Inside heads what was found in a dependency.
func Inside(d api.Dependency) string {
	if d.Lacking {
		return "Missing from the new " + plain.Line(d.Name)
	}
	return "Inside " + plain.Line(d.Name)
}

// InnerCulprit names the commit of a dependency, or those that hide it.
func InnerCulprit(d api.Dependency) string {
	return Culprit(api.Culprit{Commit: d.Commit, About: d.About, Suspects: d.Suspects})
}

// bumpAnswer ends an answer with what is known of the culprit's dependencies.
func bumpAnswer(c api.Culprit) (answer string) {
	switch {
	case len(c.Bumps) == 0:
		return ""
	case c.BumpCount == 1:
		answer = " It moves " + bump(c.Bumps[0]) + "."
	case c.Bumps[0].Cause:
		answer = fmt.Sprintf(" Of its %d bumps, it is that of %s.", c.BumpCount, bump(c.Bumps[0]))
	default:
		answer = fmt.Sprintf(" It moves %d dependencies.", c.BumpCount)
	}
	for _, d := range c.Dependency.Chain() {
		form := map[bool]string{false: " Inside %s, the change comes with %s.", true: " The new %s lacks %s."}[d.Lacking]
		answer += fmt.Sprintf(form, plain.Line(d.Name), InnerCulprit(d))
	}
	return answer
}

// withDependencies says in which versions of dependencies a run differs from its commit.
func withDependencies(v stages.Variation) (changes []string) {
	if held := v.Held; held != nil && held.Kept == 0 {
		changes = append(changes, "with its bumps held back")
	} else if held != nil {
		changes = append(changes, fmt.Sprintf("with %d of its %d bumps", held.Kept, held.Of))
	}
	for _, swap := range v.Dependencies {
		changes = append(changes, "with "+plain.Short(swap.Name)+" at "+plain.Short(swap.Commit))
	}
	return changes
}

// hosted matches the start of a Go module's path that is its repository's address.
var hosted = regexp.MustCompile(`^(github\.com|codeberg\.org|bitbucket\.org)/[\w.-]+/[\w.-]+`)

// unfollowed returns the packages that may hold a culprit's cause, and whose repositories the job does not name.
// They are the one that the runs point to, or else the first few that one command can point the project at.
func unfollowed(c api.Culprit) (bumps []api.Bump) {
	for _, b := range c.Bumps {
		if !b.Known && (b.Cause || !c.Bumps[0].Cause) && (bumps == nil || b.Use == bumps[0].Use) {
			bumps = append(bumps, b)
		}
	}
	return bumps[:min(len(bumps), mostBumps)]
}

// GoOn returns the words of the command that follows a culprit into its packages, if there is one to follow.
func GoOn(b api.Bisection, c api.Culprit) []string {
	next := unfollowed(c)
	if len(next) == 0 || b.Spec.PlainOnly() {
		return nil
	}
	// The one commit is enough, unless it shows only with others reverted, merged or set.
	if len(b.Culprits)+len(b.OtherFailures) == 1 && c.Merge == nil && b.RangeSettings == 0 {
		b.Good, b.Bad = b.Spec.Ends(*c.Commit+"~1", *c.Commit)
		b.Spec.Suspect, b.Spec.Path, b.Spec.Widen = nil, nil, 0
	}
	b.Spec.Fresh, b.Spec.Dependency, b.Spec.DependencyUse = false, slices.Clip(b.Spec.Dependency), cmp.Or(b.Spec.DependencyUse, next[0].Use)
	for _, bump := range next {
		repo := "REPO"
		if address := hosted.FindString(bump.Name); address != "" && bump.Kind == "go" {
			repo = "https://" + address
		}
		b.Spec.Dependency = append(b.Spec.Dependency, bump.Name+"="+repo)
	}
	if b.Job == nil {
		words, _ := Command(api.Result{Bisection: &b})
		return words
	}
	asked := job.Default()
	asked.Search, asked.Causes = b.Spec.Search, b.Spec.Causes
	b.Spec = asked
	words, _ := Command(api.Result{Bisection: &b})
	return slices.Insert(words, 1, "--job "+CommandLine(*b.Job))
}

// GoOnHint says what the command that goes on does, and what its reader must add.
func GoOnHint(c api.Culprit) string {
	hint := "To look for a commit inside those packages, run this"
	if next := unfollowed(c); len(next) == 1 {
		hint = "To find the commit inside " + plain.Line(next[0].Name) + ", run this"
	}
	if strings.Contains(c.GoOn, "=REPO") {
		hint += ", with a path or a URL in place of REPO"
	}
	return hint + ":"
}
