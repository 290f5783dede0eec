package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/service/forge/forgetest"
)

// leadsTo waits until a link has an address.
func (b *tab) leadsTo(selector, address string) {
	b.t.Helper()
	b.waitFor(`document.querySelector(%q).getAttribute("href") === %q`, selector, address)
}

func TestBrowserGoesFromImportedResultsToTheComment(t *testing.T) {
	t.Setenv("FORGE_TOKEN", forgetest.Token)
	s, repo, forge := start(t, servertest.Options{}), gittest.New(t), forgetest.Start(t, job.GitHub)
	repo.Commit("Start", gittest.Files{"level": "100"})
	commits := repo.Line(31, nil)
	culprit := repo.Commit("Cache less (#12)", gittest.Files{"level": "150"})
	commits = append(append(commits, culprit), repo.Line(30, nil)...)
	forge.Change(func(state *forgetest.State) {
		state.Authors[culprit], state.PullRequests = "kim", []forgetest.PullRequest{{Number: 12, Author: "kim", Commits: []string{culprit}, Merged: true}}
	})
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/nightly", servertest.Keys{
		"repo": repo.Dir, "command": []string{"sh", "-c", `echo "latency: $(cat level) ms"`}, "deterministic": true,
		"post_token": "FORGE_TOKEN", "forge": "github", "forge_url": forge.Page,
	})
	history := "commit,latency (ms)"
	for i := 0; i < len(commits); i += 3 {
		history += fmt.Sprintf("\n%s,%d", commits[i], map[bool]int{false: 100, true: 150}[i >= 31]+i%4)
	}
	servertest.Call[api.Imported](s, http.MethodPost, "/jobs/nightly/history", history)

	b := chromium(t, s.URL)
	b.signIn(admin, "/")
	b.click("#changed .says a")
	b.click("#bisect-change")
	b.see("#preview", "on the culprit's pull request")
	b.click("aside .primary")
	b.see(".culprit", plain.Short(culprit))
	b.leadsTo(`.culprit a[href*="/pull/"]`, forge.Page+"/pull/12")
	b.see("#post", "The answer is posted in a comment on PR 12.")
	comments := forge.Now().Own()
	if len(comments) != 1 || comments[0].Thread != "12" || !strings.Contains(comments[0].Body, "@kim, ") {
		t.Fatalf("the forge has %+v", comments)
	}
	b.leadsTo("#post a", fmt.Sprint(forge.Page, "/pull/12#issuecomment-", comments[0].ID))
	b.legible()

	// The change now leads to its answer, and is not offered again.
	b.open("/jobs/nightly")
	b.see("#changed", "Bisection 1")
	b.leadsTo(".plot a", "/bisections/1")
	b.leadsTo("#changed .hash", forge.Page+"/commit/"+commits[30])
	b.waitFor(`!document.querySelector("#bisect-change")`)

	patch := repo.Git("diff", culprit, commits[30], "--", "level") + "\n"
	servertest.Call[api.Comparison](s, http.MethodPost, "/comparisons", servertest.Keys{
		"job": "nightly", "metric": "latency", "a": "main", "b": "/home/kim/<b>mend.patch", "b_patch": []byte(patch),
	})
	b.open("/comparisons/2")
	b.see(".facts a[download]", "<b>mend.patch")
	b.do(evaluated(`void fetch(document.querySelector(".facts a[download]").href).then((reply) => reply.text()).then((text) => window.patch = text)`))
	b.waitFor(`window.patch === %q`, patch)
	b.see("#post", "No comment is posted: B is a patch file")
	b.legible()
	if got, err := s.Client.Patch(t.Context(), 2); err != nil || got.Name != "<b>mend.patch" || string(got.Content) != patch {
		t.Errorf("the API gives %q, %v", got, err)
	}
}
