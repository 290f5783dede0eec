package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"bisectd/internal/git/gittest"
	"bisectd/internal/job"
	"bisectd/internal/service/forge/forgetest"
	"bisectd/internal/store/postgres/pgtest"
)

func TestACIJobPostsWithoutAServer(t *testing.T) {
	forge, repo := forgetest.Start(t, job.GitLab), gittest.New(t)
	commits := repo.Line(4, func(i int) gittest.Files {
		if i == 2 {
			return gittest.Files{"bug": "yes"}
		}
		return nil
	})
	repo.Git("remote", "add", "origin", forge.Page+".git")
	forge.Change(func(state *forgetest.State) {
		state.Authors[commits[2]] = ""
		state.PullRequests = []forgetest.PullRequest{{Number: 7, Author: "kim", Commits: commits[1:3], Merged: true}}
	})
	const page = "https://gitlab.example.com/team/app/-/jobs/5"
	environ := append(os.Environ(), "BISECTD_DATA_DIR="+t.TempDir(), "BISECTD_DATABASE_URL="+pgtest.Database(t), "GITHUB_ACTIONS=", "GITLAB_CI=true", "CI_JOB_URL="+page)
	bisectd := func(token string, status int, want string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "bisectd", args...)
		cmd.Dir, cmd.Env = repo.Dir, append(environ[:len(environ):len(environ)], "FORGE_TOKEN="+token)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), want) || token != "" && strings.Contains(string(out), token) {
			t.Fatalf("%q ended with %v, lacks %q or shows its token:\n%s", args, cmd.ProcessState, want, out)
		}
	}
	run := func(flags ...string) []string {
		// Where a run saw the token, both ends would fail.
		return append(append([]string{"run", "--good", commits[0], "--deterministic"}, flags...), "--", "sh", "-c", `test ! -e bug -a -z "$FORGE_TOKEN"`)
	}
	bisectd("", 2, "FORGE_TOKEN, which is not set", run("--post-token", "FORGE_TOKEN", "--forge", "gitlab")...)
	bisectd(forgetest.Token, 2, "give github or gitlab as forge", run("--post-token", "FORGE_TOKEN")...)
	bisectd("ghp_pasted", 2, "not the token", run("--post-token", "ghp_pasted")...)
	bisectd(forgetest.Token, 2, "runs must not see", run("--post-token", "FORGE_TOKEN", "--env", "FORGE_TOKEN")...)

	// The answer stands though the forge refuses it, and is posted later.
	bisectd("an-expired-token", 0, "`bisectd show 1 --follow` tries again", run("--post-token", "FORGE_TOKEN", "--forge", "gitlab")...)
	bisectd(forgetest.Token, 0, "Posted: "+forge.Page+"/-/merge_requests/7#note_", "show", "1", "--follow")
	if now := forge.Now(); len(now.Comments) != 1 || !strings.Contains(now.Comments[0].Body, "@kim") || now.Statuses[0].URL != page {
		t.Fatalf("the forge has %+v and %+v", now.Comments, now.Statuses)
	}
	bisectd(forgetest.Token, 0, "Withdrawn: ", "reopen", "1", "--reason", "the disk was full")
	if now := forge.Now(); len(now.Comments) != 1 || !strings.Contains(now.Comments[0].Body, "the disk was full") {
		t.Errorf("the forge has %+v", now.Comments)
	}
}
