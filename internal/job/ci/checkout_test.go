package ci

import (
	"testing"

	"bisectd/internal/git/gittest"
)

func TestTheTestedCommitIsTheOneThatIsCheckedOut(t *testing.T) {
	repo, tools, plain := gittest.New(t), gittest.New(t), t.TempDir()
	commits := repo.Line(3, nil)
	repo.Git("checkout", "-q", "--detach", commits[1])
	repo.Git("remote", "add", "origin", "git@example.com:team/product.git")
	toolsHead := tools.Commit("Tools", nil)
	tools.Git("remote", "add", "origin", "https://example.com/team/tools")
	const product, renamed, unfetched = "https://example.com/team/product", "/mirrors/other.git", "1234567890123456789012345678901234567890"
	for name, c := range map[string]struct {
		run                   Run
		folder, jobRepo, want string
	}{
		"another commit":                   {Run{Commit: commits[2]}, repo.Dir, renamed, commits[1]},
		"a shallow clone":                  {Run{Commit: unfetched, Workspace: repo.Dir}, repo.Dir, renamed, commits[1]},
		"from outside the workspace":       {Run{Commit: commits[2], Workspace: repo.Dir}, plain, product, commits[1]},
		"no checkout":                      {Run{Commit: commits[2]}, plain, product, commits[2]},
		"from a checkout of tools":         {Run{Commit: commits[2]}, tools.Dir, product, commits[2]},
		"a pipeline of another repository": {Run{Commit: toolsHead, Workspace: tools.Dir}, repo.Dir, product, commits[1]},
		"CI names none":                    {Run{}, repo.Dir, renamed, commits[1]},
	} {
		if got, err := c.run.Tested(t.Context(), []string{c.folder}, func() (string, error) { return c.jobRepo, nil }); got != c.want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}
