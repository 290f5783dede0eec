package git

import (
	"errors"
	"slices"
	"testing"
	"time"

	"bisectd/internal/git/gittest"
)

func TestRange(t *testing.T) {
	bothFormats(t, func(t *testing.T, repo *gittest.Repo) {
		main := repo.Line(5, nil)
		repo.Branch("release", main[2])
		release := repo.Line(2, nil)
		repo.Branch("topic", main[3])
		topic := repo.Line(2, nil)
		repo.Git("checkout", "--orphan", "alone")
		alone := repo.Line(2, nil)
		repo.Switch("main")
		main = append(main, repo.Merge("topic", "Merge topic"))
		main = append(main, repo.Line(2, nil)...)
		head, m := main[7], open(t, repo.Dir)

		for name, test := range map[string]struct {
			older              string
			widen, from, start int
		}{
			"on the line":         {main[1], 0, 1, 0},
			"neighbours":          {main[6], 0, 6, 0},
			"from the root":       {main[0], 3, 0, 0},
			"widened":             {main[4], 2, 2, 2},
			"widened to the root": {main[2], 50, 0, 2},
			"release branch":      {release[1], 1, 1, 1},
			"inside a merge":      {topic[0], 0, 3, 0},
		} {
			t.Run(name, func(t *testing.T) {
				got := must(m.Range(t.Context(), test.older, head, test.widen))
				equal(t, hashesOf(got.Commits), main[test.from:])
				equal(t, got.Start, test.start)
			})
		}
		for want, ends := range map[error][2]string{ErrEmptyRange: {head, head}, ErrReversedRange: {head, topic[0]}, ErrUnrelated: {alone[1], head}} {
			if _, err := m.Range(t.Context(), ends[0], ends[1], 0); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}

func TestRangeUnderClockSkew(t *testing.T) {
	repo := gittest.New(t)
	main := repo.Line(20, nil)
	repo.Branch("release", main[15])
	now := repo.Clock
	repo.Clock = now.AddDate(-10, 0, 0)
	release := repo.Line(20, nil)
	repo.Clock = now
	repo.Switch("main")
	if repo.Git("rev-list", "--count", "release..main") == "4" {
		t.Skip("this git is not misled by the dates")
	}
	m := open(t, repo.Dir)

	equal(t, hashesOf(must(m.Range(t.Context(), release[19], main[19], 0)).Commits), main[15:])
	if _, err := m.Range(t.Context(), release[19], main[10], 0); !errors.Is(err, ErrReversedRange) {
		t.Errorf("got %v, want %v", err, ErrReversedRange)
	}
}

func TestLongLinesPassFromGoGitToGit(t *testing.T) {
	repo := gittest.New(t)
	line := repo.Line(maxGoGitCommits+50, nil)
	m, head := open(t, repo.Dir), line[len(line)-1]

	whole := must(m.Range(t.Context(), line[5], head, 5)).Commits
	equal(t, hashesOf(whole), line)
	equal(t, must(m.Commits(t.Context(), line[0], head)), []Commit{whole[0], whole[len(line)-1]})
	equal(t, must(m.FirstParents(t.Context(), head, "", 0)), whole)
	equal(t, hashesOf(must(m.FirstParents(t.Context(), head, line[10], 0))), line[11:])
	equal(t, hashesOf(must(m.FirstParents(t.Context(), head, line[10], 3))), line[len(line)-3:])
	equal(t, must(m.FirstParents(t.Context(), head, head, 0)), nil)
}

func TestCommits(t *testing.T) {
	bothFormats(t, func(t *testing.T, repo *gittest.Repo) {
		repo.Git("remote", "add", "origin", "git@github.com:team/app.git")
		root := repo.Commit("", nil)
		odd := repo.Commit("\"名前\" \x1b[31m\xff\r\nwraps (#12)\r\n\r\nBody", nil)
		repo.Git("-c", "i18n.commitEncoding=ISO-8859-1", "commit", "--allow-empty", "-m", "Caf\xe9")
		latin := repo.Git("rev-parse", "HEAD")
		start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

		got := must(open(t, repo.Dir).Commits(t.Context(), odd, root, latin, root))
		equal(t, got[:2], []Commit{
			{
				Hash: odd, Parents: []string{root}, Subject: "\"名前\" \x1b[31m\uFFFD wraps (#12)", Author: "Dev", Time: start.Add(time.Minute),
				PullRequest: 12, PullRequestURL: "https://github.com/team/app/pull/12",
			},
			{Hash: root, Author: "Dev", Time: start},
		})
		equal(t, got[2].Subject, "Café")
		equal(t, got[3], got[1])
	})
}

func TestBranchesAndHints(t *testing.T) {
	repo := gittest.New(t)
	root := repo.Commit("Root", files{"pkg/old.go": "0"})
	repo.Branch("inner", root)
	inner := repo.Commit("Inner", files{"pkg/deep/a b.go": "1"})
	repo.Switch("main")
	docs := repo.Commit("Docs", files{"docs/a.md": "1"})
	repo.Branch("outer", root)
	outer := []string{repo.Line(1, nil)[0], repo.Merge("inner", "Merge inner"), repo.Merge("main", "Catch up")}
	repo.Switch("main")
	merge := repo.Merge("outer", "Merge outer")
	repo.Branch("fixed", merge)
	repo.Line(1, nil)
	repo.Switch("main")
	repo.Merge("fixed", "Merge fixed")
	repo.Write(files{"evil": "1"})
	repo.Git("add", "evil")
	repo.Git("commit", "--amend", "--no-edit")
	evil := repo.Git("rev-parse", "HEAD")
	m, ctx := open(t, repo.Dir), t.Context()

	commits, clean, err := m.Branch(ctx, merge)
	check(err)
	equal(t, clean, true)
	equal(t, hashesOf(commits), outer)
	equal(t, []bool{commits[0].IsMerge(), commits[1].IsMerge(), commits[2].IsMerge()}, []bool{false, true, true})
	_, clean, err = m.Branch(ctx, evil)
	check(err)
	equal(t, clean, false)

	equal(t, must(m.Carriers(ctx, inner, evil)), []string{inner, outer[1], merge})
	equal(t, must(m.Carriers(ctx, docs, evil)), []string{docs})
	equal(t, must(m.Carriers(ctx, root, evil)), []string{root})
	equal(t, must(m.Carriers(ctx, evil, evil)), []string{evil})
	equal(t, must(m.Carriers(ctx, evil, docs)), nil)

	for glob, want := range map[string][]string{
		"pkg": {inner, outer[1], merge}, "./pkg/deep/": {inner, outer[1], merge}, "**/*.go": {inner, outer[1], merge},
		"*.md": {docs}, "evil": {evil}, "/deep": nil, "pkg/old.go": nil,
	} {
		t.Run(glob, func(t *testing.T) {
			equal(t, must(m.Touching(ctx, root, evil, []string{glob})), slices.Sorted(slices.Values(want)))
		})
	}
	_, err = m.Touching(ctx, root, evil, []string{"a["})
	refused(t, err, "not a pattern")
}

func TestAFileThatOnlyABranchLacksComesAndGoes(t *testing.T) {
	repo := gittest.New(t)
	root := repo.Commit("Root", gittest.Files{"a*.sh": "1", "ab.sh": "1"})
	repo.Branch("topic", root)
	repo.Commit("Remove", gittest.Files{"ab.sh": gittest.Deleted})
	repo.Commit("Restore", gittest.Files{"ab.sh": "1"})
	repo.Switch("main")
	repo.Commit("Edit", gittest.Files{"a*.sh": "2"})
	head := repo.Merge("topic", "Merge topic")
	m := must(NewMirrors(t.TempDir()).Open(t.Context(), Source{Location: repo.Dir}))
	equal(t, must(m.ComesOrGoes(t.Context(), root, head, "ab.sh")), true)
	equal(t, must(m.ComesOrGoes(t.Context(), root, head, "a*.sh")), false)
}
