package inquiries

import (
	"context"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
)

const longestPatchName = 100

var (
	proposedRef = regexp.MustCompile(`^(?:refs/)?(?:remotes/)?(?:origin/)?(?:pull|merge-requests)/(\d{1,9})/`)
	// gitHubTrial is the subject of the merge that GitHub checks out for a pull request's jobs.
	gitHubTrial = regexp.MustCompile(`^Merge [0-9a-f]{40,64} into [0-9a-f]{40,64}$`)
)

// propose notes what a comparison's B stands for.
func (p *preparation) propose(ctx context.Context, request Request) error {
	if request.Patch != nil {
		name := plain.Line(path.Base(strings.ReplaceAll(request.Bad, `\`, "/")))
		p.Proposal = record.Proposal{PatchName: ansi.Truncate(strings.TrimLeft(name, "./"), longestPatchName, "")}
		return nil
	}
	commits, err := p.mirror.Commits(ctx, p.Bad)
	if err != nil {
		return err
	}
	b, ref := commits[0], proposedRef.FindStringSubmatch(request.Bad)
	if ref != nil {
		p.Proposal.PullRequest, _ = strconv.Atoi(ref[1]) // It has at most nine digits.
	}
	if len(b.Parents) != 2 || ref != nil && strings.HasSuffix(request.Bad, "/head") {
		return nil
	}
	// GitLab's trial merge names its merge request, as a real one does; the forge says later whether that is open.
	if ref != nil || b.PullRequest != 0 || gitHubTrial.MatchString(b.Subject) {
		p.Proposal.Head = b.Parents[1]
	}
	if ref == nil {
		p.Proposal.PullRequest = b.PullRequest
	}
	return nil
}

// checkPosting refuses a request that is to post, and could not. A server's saved job was checked
// when it was saved; what is wrong with it now must not stop its work, and is shown with the post.
func (e *Coordinator) checkPosting(request Request, p *preparation) error {
	if _, given := request.Keys["post_token"]; request.Kind == record.Measurement || e.Served && !given {
		return nil
	}
	return p.Spec.CheckPosting(p.Forge, os.Getenv)
}

// lessSure says that a request asks for a weaker answer than its job does, which is then not posted in the job's name.
func lessSure(asked, saved job.Search) bool {
	return asked.Confidence < saved.Confidence || asked.Deterministic && !saved.Deterministic
}
