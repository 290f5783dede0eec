package git

import "testing"

func TestForge(t *testing.T) {
	for remote, want := range map[string]string{
		"git@github.com:team/app.git":                "https://github.com/team/app",
		"ssh://git@ssh.github.com:443/team/app.git":  "https://github.com/team/app",
		"https://dev:secret@gitlab.com/a/b/app.git/": "https://gitlab.com/a/b/app",
		"http://git.example.com:3000/app?x=1":        "http://git.example.com:3000/app",
		"work:team/app":                              "",
		"/src/app":                                   "",
		"file:///src/app":                            "",
		"javascript://example.com/%0aalert(1)":       "",
	} {
		equal(t, Forge(remote), want)
	}
	equal(t, CommitURL("https://gitlab.com/a/b", "abc"), "https://gitlab.com/a/b/-/commit/abc")
	equal(t, CommitURL("https://go.googlesource.com/go", "abc"), "https://go.googlesource.com/go/+/abc")
	equal(t, CommitURL("javascript:alert(1)", "abc"), "")
	equal(t, PullRequestURL("https://github.com/a/b", 0), "")
	equal(t, PullRequestURL("", 1), "")
}

func TestPullRequests(t *testing.T) {
	const forge = "https://example.com/a/b"
	for _, test := range []struct {
		message string
		number  int
		url     string
	}{
		{"Merge pull request #59953 from dev/topic\n\nFixes #1", 59953, forge + "/pull/59953"},
		{"Revert \"Speed up (#3)\" (#4)", 4, forge + "/pull/4"},
		{"Merge branch 'x' into 'main'\n\nSee merge request a/b!7\n", 7, forge + "/-/merge_requests/7"},
		{"Fix\n\nReviewed-on: https://r.example.com/c/b/+/8\nReviewed-on: https://r.example.com/c/b/+/9\n", 9, "https://r.example.com/c/b/+/9"},
		{"Fix\n\nReviewed-on: javascript://example.com/9\n", 0, ""},
		{"Revert \"Speed up (#3)\"", 0, ""},
		{"Fix #5\n\nAs in (#6)", 0, ""},
	} {
		c := newCommit("", nil, "", 0, test.message, forge)
		if c.PullRequest != test.number || c.PullRequestURL != test.url {
			t.Errorf("%q gave %d at %q, want %d at %q", test.message, c.PullRequest, c.PullRequestURL, test.number, test.url)
		}
	}
}
