package git

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/git/gittest"
)

func TestACheckoutNeedsNothingOutsideItself(t *testing.T) {
	bothFormats(t, func(t *testing.T, repo *gittest.Repo) {
		line := repo.Line(60, nil)
		repo.Tag("v1", line[0])
		for i := range mostLoose {
			repo.Commit("Loose", files{"a": fmt.Sprint(i)})
		}
		m, dir := open(t, repo.Dir), t.TempDir()
		check(m.Checkout(t.Context(), dir, line[1], ""))
		head := repo.Commit("Last", files{"a": "last"})
		check(m.Checkout(t.Context(), dir, head, ""))
		check(removeAll(m.mirrors.dir))
		equal(t, shell(t, dir, "git fsck --no-dangling; git describe --dirty; git status --short; git show HEAD~2:a"), repo.Git("describe")+"\n"+fmt.Sprint(mostLoose-2))
	})
}

func TestARunCannotHarmTheMirrorThroughItsPacks(t *testing.T) {
	repo := gittest.New(t)
	head := repo.Commit("First", files{"a": "1"})
	repo.Git("gc", "--quiet")
	m, dir := open(t, repo.Dir), t.TempDir()
	for range 2 {
		check(m.Checkout(t.Context(), dir, head, ""))
		equal(t, shell(t, dir, `git show HEAD:a; for pack in .git/objects/pack/*; do chmod u+w $pack; : >$pack; done`), "1")
	}
}

func TestAnArchiveStampsItsVersionAndHoldsNoMore(t *testing.T) {
	bothFormats(t, func(t *testing.T, repo *gittest.Repo) {
		repo.Tag("v1", repo.Commit("First", files{"old": "gone"}))
		repo.Git("tag", "light", repo.Commit("Second", files{"old": gittest.Deleted}))
		head := repo.Commit("Third", files{"dir/a": "1"})
		later := repo.Commit("Later", files{"dir/a": "2"})
		repo.Tag("v2", later)
		for location, count := range map[string]string{repo.Dir: "3", repo.URL(): "3", repo.Clone("--depth=3").Dir: "2"} {
			dir, archive := t.TempDir(), must(os.Create(filepath.Join(t.TempDir(), "tree.tar")))
			check(open(t, location).Archive(t.Context(), head, "", archive))
			check(archive.Close())
			shell(t, dir, "tar xmf "+archive.Name())
			Settle(t.Context(), dir)
			equal(t, shell(t, dir, "git diff-index --quiet HEAD; git rev-parse HEAD; git describe --tags --dirty; git rev-list --count HEAD; git status --short; git show HEAD:dir/a"),
				head+"\nlight-1-g"+head[:7]+"\n"+count+"\n1")
			shell(t, dir, "! git cat-file -e "+later)
			shell(t, dir, "! git cat-file -e v1:old")
			if count == "3" {
				equal(t, shell(t, dir, "git describe"), "v1-2-g"+head[:7])
			}
		}
	})
}

func TestANameOfBothABranchAndATag(t *testing.T) {
	repo := gittest.New(t)
	line := repo.Line(3, nil)
	repo.Git("branch", "release", line[1])
	repo.Git("branch", "same", line[1])
	repo.Tag("same", line[1])
	repo.Tag("release", line[2])
	repo.Tag("v1", line[0])
	for _, location := range []string{repo.Dir, repo.URL()} {
		m := open(t, location)
		_, err := m.Resolve(t.Context(), "release~1")
		refused(t, err, "write refs/heads/release~1 or refs/tags/release~1")
		for rev, want := range map[string]string{"refs/heads/release": line[1], "tags/release": line[2], "same": line[1]} {
			equal(t, must(m.Resolve(t.Context(), rev)), want)
		}
		for branch, want := range map[string]string{"release": line[1], "v1": line[0], "HEAD": line[2]} {
			equal(t, must(m.ResolveBranch(t.Context(), branch)), want)
		}
		equal(t, must(m.Reachable(t.Context(), line[2], []string{"release"})), false)
	}
	equal(t, must(open(t, repo.Clone().Dir).ResolveBranch(t.Context(), "release")), line[1])
}

func TestSubmodulesThatTheCloneDoesWithout(t *testing.T) {
	lib := gittest.New(t)
	lib.Commit("Lib", files{"lib": "1"})
	repo := gittest.New(t)
	repo.Commit("Root", files{"a": "1"})
	repo.Git("submodule", "add", lib.Dir, "lib")
	repo.Git("commit", "-m", "Add the library")
	head := repo.Git("rev-parse", "HEAD")
	list := func(location string) string {
		m, dir := open(t, location), t.TempDir()
		check(m.Checkout(t.Context(), dir, head, ""))
		check(m.Touch(t.Context(), dir, head, ""))
		equal(t, must(m.Restore(t.Context(), dir, head, "")), false)
		return shell(t, dir, "git status --short; ls lib")
	}
	for key, value := range map[string]string{"active": "false", "update": "none"} {
		clone := repo.Clone()
		clone.Git("config", "submodule.lib."+key, value)
		equal(t, list(clone.Dir), "")
	}
	check(os.RemoveAll(lib.Dir))
	equal(t, list(repo.Clone().Dir), "")
	equal(t, list(repo.Dir), "lib")
	if err := open(t, repo.URL()).Checkout(t.Context(), t.TempDir(), head, ""); err == nil || !strings.Contains(err.Error(), "--global submodule.lib.active false") {
		t.Errorf("with no clone to go by, got %v", err)
	}
	userConfig(t, "[submodule \"lib\"]\nactive = false\n")
	equal(t, list(repo.URL()), "")
}

func TestTheClonesFilters(t *testing.T) {
	for name, setup := range map[string]string{
		"a script with its key in .git": `echo a-z n-za-m >.git/key; echo 'exec tr $(cat "$(git rev-parse --git-dir)/key")' >rot.sh
			git config filter.f.smudge 'sh rot.sh %f'; git config filter.f.clean 'sh rot.sh'; echo 'secret filter=f' >.git/info/attributes`,
		"git-crypt": `git-crypt init; echo 'secret filter=git-crypt' >.gitattributes; git add .gitattributes`,
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath("git-crypt"); err != nil && name == "git-crypt" {
				t.Skip("git-crypt is not installed")
			}
			repo := gittest.New(t)
			shell(t, repo.Dir, "mkdir .git/info; "+setup+"; printf plain >secret; git add secret")
			repo.Git("commit", "-m", "Add a secret")
			if repo.Git("cat-file", "blob", "HEAD:secret") == "plain" {
				t.Fatal("the filter did nothing")
			}
			leavesAlone(t, repo.Dir)
			head, m, dir := repo.Git("rev-parse", "HEAD"), open(t, repo.Dir), t.TempDir()
			check(m.Checkout(t.Context(), dir, head, ""))
			equal(t, shell(t, dir, "touch -t 200001010000 secret; git status --short; cat secret"), "plain")
			equal(t, must(m.Restore(t.Context(), dir, head, "")), false)
			equal(t, unpack(t, m, head)["secret"], "644 plain")
		})
	}
}

func TestMergesGoByTheirAttributes(t *testing.T) {
	repo := gittest.New(t)
	repo.Git("config", "merge.keep.driver", "true")
	repo.Git("config", "merge.joined.driver", "sh join.sh %A %B")
	repo.Commit("Root", files{".gitattributes": "version merge=keep\nlist merge=joined\n", "docs/.gitattributes": "NEWS merge=union\n",
		"docs/NEWS": "old\n", "version": "1\n", "list": "", "join.sh": "cat $2 >>$1\n"})
	repo.Branch("topic", "main")
	topic := repo.Commit("Topic", files{"docs/NEWS": "old\ntopic\n", "version": "topic\n", "list": "b\n"})
	repo.Switch("main")
	onto := repo.Commit("Main", files{"docs/NEWS": "old\nmain\n", "version": "2\n", "list": "a\n"})
	merge := repo.Merge("topic", "Merge topic")
	m := open(t, repo.Dir)
	equal(t, must(m.Assemble(t.Context(), Recipe{Commit: topic, Onto: []string{onto}})).Hash, repo.Git("rev-parse", merge+"^{tree}"))
}

func TestTouchReachesOverlaysAndSubmodulesAndLeavesGitClean(t *testing.T) {
	lib := gittest.New(t)
	lib.Commit("Lib", files{"lib": "1"})
	repo := gittest.New(t)
	repo.Commit("Root", files{"a": "1"})
	repo.Git("submodule", "add", lib.Dir, "sub")
	repo.Git("commit", "-m", "Add the library")
	head, m, dir := repo.Git("rev-parse", "HEAD"), open(t, repo.Dir), t.TempDir()
	tree := must(m.Assemble(t.Context(), Recipe{Commit: head, Overlays: []File{{"extra", Regular, []byte("1")}}})).Hash
	check(m.Checkout(t.Context(), dir, head, tree))
	shell(t, dir, "touch -t 200001010000 a extra sub/lib built; touch -t 200101010000 mark")
	check(m.Touch(t.Context(), dir, head, tree))
	equal(t, shell(t, dir, "git diff-files --quiet; find a extra sub/lib built -newer mark"), "a\nextra\nsub/lib")
}
