package git

import (
	"strconv"
	"strings"
	"testing"

	"bisectd/internal/git/gittest"
)

func TestReverts(t *testing.T) {
	filler := strings.Repeat("line\n", 10)
	// pullRequest merges what work commits on a new branch.
	pullRequest := func(repo *gittest.Repo, name, message string, work func()) string {
		repo.Branch(name, "main")
		work()
		repo.Switch("main")
		return repo.Merge(name, message)
	}
	// Each history begins after a root at position 0.
	for name, history := range map[string]func(*gittest.Repo) []Revert{
		"none": func(repo *gittest.Repo) []Revert {
			repo.Line(5, nil)
			repo.Commit("Empty", nil)
			repo.Commit("Do not revert it\n\nThis partly reverts commit "+repo.Git("rev-parse", "HEAD~2"), nil)
			return nil
		},
		"by message, with other content": func(repo *gittest.Repo) []Revert {
			bug := repo.Commit("Bug", files{"bug": "1"})
			repo.Commit("Back out\n\nThis reverts commit "+bug[:10]+".", files{"bug": "0"})
			return []Revert{{Of: 1, By: 2}}
		},
		"by subject, after a rebase": func(repo *gittest.Repo) []Revert {
			repo.Commit("Bug", files{"bug": "1"})
			repo.Commit("Revert \"Bug\"\n\nThis reverts commit "+strings.Repeat("a", 40)+".", files{"bug": "0"})
			return []Revert{{Of: 1, By: 2}}
		},
		"by pull request": func(repo *gittest.Repo) []Revert {
			repo.Commit("Bug (#7)", files{"bug": "1"})
			repo.Commit("Back out (#8)\n\nReverts team/app#7", files{"bug": "0"})
			return []Revert{{Of: 1, By: 2}}
		},
		"by content": func(repo *gittest.Repo) []Revert {
			repo.Commit("Bug", files{"bug": "1", "image": "\x00\x01"})
			repo.Line(2, nil)
			repo.Commit("Tidy", files{"bug": gittest.Deleted, "image": gittest.Deleted})
			return []Revert{{Of: 1, By: 4}}
		},
		"by content, in a file that changed meanwhile": func(repo *gittest.Repo) []Revert {
			repo.Commit("Bug", files{"code": "-- bug\n" + filler})
			repo.Commit("Other", files{"code": "-- bug\n" + filler + "other\n"})
			repo.Commit("Tidy", files{"code": filler + "other\n"})
			return []Revert{{Of: 1, By: 3}}
		},
		"by content, in two steps": func(repo *gittest.Repo) []Revert {
			repo.Commit("Bug", files{"code": "bug\n" + filler, "bug": "1"})
			repo.Commit("Other", files{"code": "bug\n" + filler + "other\n", "other": "1"})
			repo.Commit("Revert the code", files{"code": filler + "other\n", "notes": "1"})
			repo.Commit("Finish", files{"bug": gittest.Deleted})
			return []Revert{{Of: 1, By: 4}}
		},
		"not where the first step was taken back": func(repo *gittest.Repo) []Revert {
			repo.Commit("Bug", files{"a": "1", "b": "1"})
			repo.Revert(repo.Commit("Drop a", files{"a": gittest.Deleted}))
			repo.Commit("Drop b", files{"b": gittest.Deleted})
			return []Revert{{Of: 2, By: 3}}
		},
		"not by a rename": func(repo *gittest.Repo) []Revert {
			repo.Commit("Bug", files{"bug": "1"})
			repo.Commit("Move", files{"bug": gittest.Deleted, "moved": "1"})
			return nil
		},
		"by content, of many files": func(repo *gittest.Repo) []Revert {
			added, deleted := files{}, files{}
			for i := range maxComparedFiles + 5 {
				added[strconv.Itoa(i)], deleted[strconv.Itoa(i)] = "1", gittest.Deleted
			}
			repo.Commit("Vendor", added)
			repo.Commit("Tidy", deleted)
			return []Revert{{Of: 1, By: 2}}
		},
		"of reverts": func(repo *gittest.Repo) []Revert {
			repo.Revert(repo.Revert(repo.Revert(repo.Commit("Bug", files{"bug": "1"}))))
			return []Revert{{Of: 1, By: 2}, {Of: 2, By: 3}, {Of: 3, By: 4}}
		},
		"of a merge, inside a pull request": func(repo *gittest.Repo) []Revert {
			merge := pullRequest(repo, "a", "Merge a", func() { repo.Line(2, nil) })
			repo.Line(1, nil)
			pullRequest(repo, "b", "Merge b", func() { repo.Revert(merge); repo.Line(1, nil) })
			return []Revert{{Of: 1, By: 3}}
		},
		"of one commit of a branch": func(repo *gittest.Repo) []Revert {
			var bug string
			pullRequest(repo, "a", "Merge a", func() { bug = repo.Commit("Bug", files{"bug": "1"}); repo.Line(1, nil) })
			repo.Revert(bug)
			return []Revert{{Of: 1, By: 2, Commit: bug}}
		},
		"of all commits of a branch": func(repo *gittest.Repo) []Revert {
			var branch []string
			pullRequest(repo, "a", "Merge a", func() { branch = repo.Line(2, nil) })
			pullRequest(repo, "b", "Merge b", func() { repo.Revert(branch[1]); repo.Revert(branch[0]); repo.Line(1, nil) })
			return []Revert{{Of: 1, By: 2}}
		},
		"withdrawn before it was merged": func(repo *gittest.Repo) []Revert {
			bug := repo.Commit("Bug", files{"bug": "1"})
			pullRequest(repo, "a", "Merge a", func() { repo.Revert(repo.Revert(bug)); repo.Line(1, nil) })
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t)
			root := repo.Commit("Root", files{"code": filler})
			want := history(repo)
			m := open(t, repo.Dir)
			r := must(m.Range(t.Context(), root, repo.Git("rev-parse", "HEAD"), 0))
			equal(t, must(m.Reverts(t.Context(), r.Commits)), want)
		})
	}
}

func TestRevertsAreFoundPastAMissingFile(t *testing.T) {
	repo := gittest.New(t)
	repo.Git("config", "uploadpack.allowFilter", "true")
	root := repo.Commit("Root", files{"code": "a\nb\nc\n", "large": strings.Repeat("0\n", 1000)})
	repo.Commit("Large", files{"large": strings.Repeat("1\n", 1000)})
	repo.Commit("Large", files{"large": strings.Repeat("2\n", 1000)})
	repo.Commit("Bug", files{"code": "bug\na\nb\nc\n"})
	repo.Commit("Other", files{"code": "bug\na\nb\nc\nother\n"})
	head := repo.Commit("Tidy", files{"code": "a\nb\nc\nother\n"})
	m := open(t, repo.Clone("--filter=blob:limit=1k").Dir)
	equal(t, must(m.Reverts(t.Context(), must(m.Range(t.Context(), root, head, 0)).Commits)), []Revert{{Of: 3, By: 5}})
}
