package gittest

import "testing"

func TestBuildsHistory(t *testing.T) {
	repo := New(t)
	line := repo.Line(3, func(i int) Files {
		return map[int]Files{1: {`a "b".sh`: "#!/bin/sh\n"}}[i]
	})
	repo.Branch("topic", line[1])
	repo.Line(2, nil)
	repo.Switch("main")
	merge := repo.Merge("topic", "Merge topic")
	repo.Revert(merge)
	repo.Tag("v1", merge)

	for _, check := range []struct{ got, want string }{
		{repo.Git("log", "--first-parent", "--format=%s"), "Revert \"Merge topic\"\nMerge topic\nChange 2\nChange 1\nChange 0"},
		{repo.Git("ls-tree", "HEAD", `a "b".sh`)[:6], "100755"},
		{repo.Git("rev-parse", "v1^"), line[2]},
		{repo.Git("status", "--porcelain"), ""},
	} {
		if check.got != check.want {
			t.Errorf("got %q, want %q", check.got, check.want)
		}
	}
}
