package notify

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/api"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/job"
	"bisectd/internal/job/ci"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/render"
	"bisectd/internal/service/forge"
)

// named returns the culprits whose authors are told: single commits, at the asked confidence, and still in effect.
func named(b api.Bisection) []api.Culprit {
	return slices.DeleteFunc(slices.Clone(b.Culprits), func(c api.Culprit) bool {
		return c.Commit == nil || c.Probability < float64(b.Spec.Confidence) || c.RevertedBy != nil
	})
}

// withheld says why a result is not posted, or nothing if it is.
func withheld(result api.Result) string {
	switch c := result.Comparison; {
	case c == nil && len(named(*result.Bisection)) == 0:
		return "no single commit that is still in effect is named at the asked confidence"
	case c == nil:
		return ""
	case c.B.Patched:
		return "B is a patch file, which has no pull request"
	case !slices.Contains([]compare.State{compare.Worse, compare.Better, compare.Same}, compare.State(c.State)):
		return "there is no answer at the asked confidence"
	}
	return ""
}

// tellings returns what the inquiry's present answer puts where.
func (t posting) tellings(ctx context.Context) ([]telling, error) {
	switch result := t.wording.Answer(); {
	case withheld(result) != "":
		return nil, nil
	case result.Bisection != nil:
		return t.ofCulprits(ctx, *result.Bisection)
	default:
		return t.ofComparison(ctx, *result.Comparison)
	}
}

// ofCulprits gives the culprits of one pull request one comment.
func (t posting) ofCulprits(ctx context.Context, b api.Bisection) (tellings []telling, err error) {
	state := forge.Failure
	if b.Spec.Find == job.Fix {
		state = forge.Success
	}
	together := map[forge.Thread][]api.Culprit{}
	for _, culprit := range named(b) {
		thread, author, err := t.origin(ctx, culprit)
		if err != nil {
			return nil, err
		}
		if together[thread] == nil {
			tellings = append(tellings, telling{thread: thread, statuses: map[string]forge.Status{}})
		}
		together[thread] = append(together[thread], culprit)
		told := &tellings[slices.IndexFunc(tellings, func(told telling) bool { return told.thread == thread })]
		told.comment = t.wording.Comment(together[thread], author)
		told.statuses[*culprit.Commit] = forge.Status{State: state, Description: plain.Line(render.Sought(b.Spec.Find) + ": " + render.Change(b.MetricOf(culprit), culprit.Effect))}
	}
	return tellings, nil
}

// origin returns the pull request that brought a culprit, or else the commit, with its author. It asks
// the forge, since a number in a commit's message may be that of an issue, or of another repository.
func (t posting) origin(ctx context.Context, culprit api.Culprit) (thread forge.Thread, author string, err error) {
	pulls, err := t.project.PullRequestsWith(ctx, *culprit.Commit)
	if err != nil {
		return thread, "", err
	}
	merged := slices.DeleteFunc(slices.Clone(pulls), func(p forge.PullRequest) bool { return p.MergedAt.IsZero() })
	if len(merged) > 0 {
		// Later ones only carried it on to other branches.
		first := slices.MinFunc(merged, func(a, b forge.PullRequest) int { return a.MergedAt.Compare(b.MergedAt) })
		return forge.Thread{PullRequest: first.Number}, first.Author, nil
	}
	// An open one is its origin only where its own commits were bisected; others may just have picked it up.
	if at := slices.IndexFunc(pulls, func(p forge.PullRequest) bool { return p.Open && (p.Head == t.inquiry.Bad || p.Head == t.inquiry.Good) }); at >= 0 {
		return forge.Thread{PullRequest: pulls[at].Number}, pulls[at].Author, nil
	}
	author, err = t.project.Author(ctx, *culprit.Commit)
	return forge.Thread{Commit: *culprit.Commit}, author, err
}

func (t posting) ofComparison(ctx context.Context, c api.Comparison) ([]telling, error) {
	pull, head, err := t.proposed(ctx)
	if err != nil {
		return nil, err
	}
	status, author := forge.Status{State: forge.Success, Description: plain.Line(c.Answer)}, ""
	switch {
	case compare.State(c.State) == compare.Worse:
		status.State, author = forge.Failure, pull.Author
	case c.Qualifier == api.AlwaysFails:
		status.State = forge.Unknown
	}
	told := telling{thread: forge.Thread{PullRequest: pull.Number}, statuses: map[string]forge.Status{head: status}}
	if pull.Number == 0 {
		t.post.Remark = "B is the head of no open pull request, so it has only a status"
		return []telling{told}, nil
	}
	if told.comment, told.overtaken = t.wording.Comment(nil, author), pull.Head != head; told.overtaken {
		t.post.Remark = fmt.Sprintf("its pull request has moved on from %s, which has only a status", plain.Short(head))
	}
	return []telling{told}, nil
}

// proposed returns a comparison's pull request, if it has one, and the commit of it that was tested.
func (t posting) proposed(ctx context.Context) (pull forge.PullRequest, head string, err error) {
	proposal := t.inquiry.Proposal
	head = cmp.Or(proposal.Head, t.inquiry.Bad)
	// A pull request that it has posted on stays its own.
	for _, place := range t.post.Places {
		if place.PullRequest != 0 && len(place.Statuses) > 0 {
			pull, err = t.project.PullRequest(ctx, place.PullRequest)
			return pull, place.Statuses[0], err
		}
	}
	if proposal.PullRequest != 0 {
		pull, err = t.project.PullRequest(ctx, proposal.PullRequest)
		switch {
		case err == nil && (pull.Open || pull.Head == t.inquiry.Bad):
			return pull, head, nil
		case err != nil && !forge.Missing(err):
			return pull, head, err
		}
		head = t.inquiry.Bad // It is a real merge.
	}
	isTested := func(p forge.PullRequest) bool { return p.Open && p.Head == head }
	pulls, err := t.project.PullRequestsWith(ctx, head)
	if (err == nil || forge.Missing(err)) && !slices.ContainsFunc(pulls, isTested) {
		// A fork's commit may lead to none.
		pulls, err = t.project.RecentPullRequests(ctx)
	}
	if at := slices.IndexFunc(pulls, isTested); at >= 0 {
		pull = pulls[at]
	}
	return pull, head, err
}

// statusName stands for the question that is asked, so that a later answer to it replaces this one.
func (t posting) statusName() string {
	spec := t.inquiry.Spec
	judged := cmp.Or(spec.Test, spec.Metric.String())
	if spec.Judge != "" && spec.Judge != job.Level {
		judged += " " + string(spec.Judge)
	}
	parts := []string{"bisectd", string(t.inquiry.Kind), t.inquiry.Job, statusWords(judged)}
	if t.inquiry.Job == "" {
		// Only its command, and in a matrix its platform, tell it from others.
		asked := []any{spec.Build, spec.Command, spec.FailurePattern}
		if !t.inquiry.Served {
			asked = append(asked, ci.ThisPlatform())
		}
		program := "by-hand"
		if len(spec.Command) > 0 {
			program = path.Base(spec.Command[0])
		}
		parts[3] = statusWords(cmp.Or(judged, program)) + "-" + job.Digest(fmt.Append(nil, asked))[:6]
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}

// statusWords keeps what both forges take in a status's name.
func statusWords(text string) string {
	const longest = 100
	return ansi.Truncate(strings.Map(func(r rune) rune {
		if r > '~' {
			return '_'
		}
		return r
	}, plain.Line(text)), longest, "")
}

// withdrawnStatus clears a commit that was named. A comparison without an answer must not open a gate.
func (t posting) withdrawnStatus() forge.Status {
	if t.inquiry.Kind == record.Bisection {
		return forge.Status{State: forge.Success, Description: "Withdrawn: this commit is no longer named."}
	}
	return forge.Status{State: forge.Unknown, Description: "Withdrawn: the comparison's answer no longer holds."}
}
