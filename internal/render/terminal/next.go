package terminal

import (
	"fmt"
	"slices"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/render"
)

// Next says what became of the answer on its forge, and what its reader can do now.
func (s Screen) Next(result api.Result) {
	s.Posted(result.Inquiry())
	if step := nextStep(result); step != "" {
		s.paragraph(s.paint(bold, "Next: "), plain.Line(step))
	}
}

// Posted says what became of the answer on its forge, if it was to go there.
func (s Screen) Posted(i api.Inquiry) {
	if i.Post == nil {
		return
	}
	for _, comment := range i.Post.Comments {
		s.line("%s %s", map[bool]string{false: "Posted:", true: "Withdrawn:"}[comment.Withdrawn], plain.Line(comment.URL))
	}
	said := render.Posted(*i.Post)
	if !i.Served && i.Post.State != string(record.Delivered) {
		said += fmt.Sprintf(" `bisectd show %d --follow` tries again.", i.ID)
	}
	if said != "" {
		s.paragraph("", plain.Line(said))
	}
}

// nextStep is empty only for an inquiry that goes on by itself, or that says what it waits for.
func nextStep(result api.Result) string {
	i := result.Inquiry()
	resume := fmt.Sprintf("`bisectd resume %d`", i.ID)
	switch {
	case !i.Ended() && i.Spec.Runner == job.ByHand:
		return fmt.Sprintf("`bisectd next %d` says what to test.", i.ID)
	case !i.Ended():
		return ""
	case i.State == string(record.Failed):
		return "once the cause is gone, " + resume + " goes on with no finished run lost. If the cure is another flag or script, run the command again with it."
	case i.State == string(record.Canceled):
		return resume + " takes it up again, with the runs so far."
	case i.AwaitsResume:
		return resume + " makes new runs."
	case i.Qualifier == api.ExitCodeOnly && i.Unjudged != nil && len(i.Unjudged.Failed) > 0:
		return "to judge a test, run it again with --test NAME."
	case i.Qualifier == api.ExitCodeOnly:
		return "to judge a number, run it again with --metric NAME."
	case i.Qualifier == api.OrderDependent:
		return "have --setup clear what runs share, such as a cache or a daemon, and run it again with --fresh."
	case i.State == string(bisect.Inconclusive) && moreBudget(i) != "":
		return moreBudget(i)
	case result.Comparison != nil:
		return afterComparison(*result.Comparison)
	}
	return afterBisection(*result.Bisection)
}

// moreBudget says how to double what is spent, or nothing if the budget is not.
func moreBudget(i api.Inquiry) string {
	flags := ""
	if i.Runs >= i.Spec.MaxRuns && i.Runs < job.MaxRuns {
		flags = fmt.Sprint(" --max-runs ", min(max(2*i.Runs, i.Runs+20), job.MaxRuns))
	}
	if spent := time.Duration(i.ActiveSeconds * float64(time.Second)); i.Spec.MaxTime > 0 && spent >= time.Duration(i.Spec.MaxTime) {
		flags += " --max-time " + job.Duration(2*spent.Truncate(time.Minute)+2*time.Minute).String()
	}
	switch {
	case flags == "":
		return ""
	case i.Served:
		return fmt.Sprintf("`bisectd budget %d%s` raises the budget, and it goes on.", i.ID, flags)
	}
	return fmt.Sprintf("`bisectd budget %d%s` raises the budget, and `bisectd resume %[1]d` goes on.", i.ID, flags)
}

func afterBisection(b api.Bisection) string {
	switch {
	case len(b.Culprits) > 0 && len(b.Culprits[0].Suspects) > 1 && b.Culprits[0].Setting == nil:
		return "to tell these commits apart, make them testable with --patch or --overlay, and run it again."
	case slices.ContainsFunc(b.Culprits, func(c api.Culprit) bool { return c.Split != nil && !c.Split.Finished }) && moreBudget(b.Inquiry) != "":
		return "for fewer parts, " + moreBudget(b.Inquiry)
	case len(b.Culprits) > 0:
		next := fmt.Sprintf("`bisectd show %d` has the evidence, and `bisectd report %[1]d` a report to send. If it is wrong, `bisectd reopen %[1]d --reason WHY` rejects it.", b.ID)
		if render.Splittable(b, b.Culprits[0]) {
			next += fmt.Sprintf(" `bisectd split %d` narrows it to files and hunks.", b.ID)
		}
		return next
	case b.Qualifier == api.Gradual:
		return fmt.Sprintf("`bisectd show %d` has the level at each commit; bisect a steep stretch with a smaller --min-effect.", b.ID)
	case b.Qualifier == api.NotReproduced:
		return "run it again as it ran where it failed, or for a rare failure with --min-effect 0.5%."
	case b.Qualifier == api.AlwaysFails:
		return fmt.Sprintf("`bisectd show %d --runs` lists the runs, and `bisectd logs RUN` says why one failed. If it is the failure that you seek, %s", b.ID, lookBack(b))
	case b.State == string(bisect.NoRegression) && b.Metric != nil:
		return "for a smaller change, run it again with a lower --min-effect. If it may be older, " + lookBack(b)
	case b.State == string(bisect.NoRegression):
		return "if it may be older, " + lookBack(b)
	}
	return fmt.Sprintf("`bisectd show %d` has the evidence so far. Run it again with other ends, or with --patch or --overlay for commits that cannot be tested.", b.ID)
}

func lookBack(b api.Bisection) string {
	switch {
	case b.Widened != nil && b.Widened.Stop == string(record.StoppedAtFirstCommit):
		return "no commit of this repository brought it, so look at the machine and the dependencies."
	case b.Served:
		return fmt.Sprintf("`bisectd widen %d 100` looks further back.", b.ID)
	}
	return fmt.Sprintf("`bisectd widen %d 100` and `bisectd resume %[1]d` look further back.", b.ID)
}

func afterComparison(c api.Comparison) string {
	a, b := plain.Short(c.A.Commit.Commit), plain.Short(c.B.Commit.Commit)
	switch state := compare.State(c.State); {
	case state == compare.Inconclusive, c.Qualifier == api.AlwaysFails:
		return fmt.Sprintf("`bisectd show %d --runs` lists the runs, and `bisectd logs RUN` says why one failed or timed out.", c.ID)
	case state == compare.Same:
		return fmt.Sprintf("for a smaller difference, run it again with a lower --min-effect. `bisectd report %d` prints a report to send.", c.ID)
	case state == compare.Worse && len(c.B.Settings) > 0 && (len(c.B.Settings) > 1 || a != b):
		return fmt.Sprintf("`bisectd run`, with these settings as --good-env and --bad-env, finds the cause. `bisectd report %d` prints a report to send.", c.ID)
	case state == compare.Worse && !c.B.Patched && a != b:
		return fmt.Sprintf("`bisectd run --good %s --bad %s`, with the same job, finds the commit. `bisectd report %d` prints a report to send.", a, b, c.ID)
	case c.B.Patched:
		return fmt.Sprintf("`bisectd report %d` prints a report to send, and `bisectd show %[1]d --patch` the patch.", c.ID)
	}
	return fmt.Sprintf("`bisectd report %d` prints a report to send.", c.ID)
}
