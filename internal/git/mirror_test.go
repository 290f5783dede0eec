package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"bisectd/internal/git/gittest"
)

// bothKinds runs a test on a repository by its path, and by its URL.
func bothKinds(t *testing.T, test func(t *testing.T, repo *gittest.Repo, location string)) {
	t.Run("path", func(t *testing.T) { repo := gittest.New(t); test(t, repo, repo.Dir) })
	t.Run("URL", func(t *testing.T) { repo := gittest.New(t); test(t, repo, repo.URL()) })
}

func TestResolve(t *testing.T) {
	bothKinds(t, func(t *testing.T, repo *gittest.Repo, location string) {
		line := repo.Line(3, nil)
		m := open(t, location)
		line = append(line, repo.Line(1, nil)...)
		repo.Tag("v1", line[1])
		repo.Git("branch", "für'x", line[2])

		for rev, want := range map[string]int{
			"HEAD": 3, "@~3": 0, "main^": 2, "v1": 1, "refs/tags/v1^": 0, "für'x": 2, line[1][:8]: 1, " v1 ": 1,
			":/Change 2": 2, repo.Git("rev-parse", "v1"): 1, strings.ToUpper(line[0]): 0,
		} {
			equal(t, must(m.Resolve(t.Context(), rev)), line[want])
		}
		for rev, words := range map[string]string{
			"mian": "unknown revision", "HEAD~9": "unknown revision", "main^{tree}": "unknown revision", "^main": "unknown revision",
			"v1..main": "not a range", "--all": "not a revision", "": "not a revision", "pull/9/head": "unknown revision",
			strings.Repeat("a", 40): m.name(),
		} {
			_, err := m.Resolve(t.Context(), rev)
			refused(t, err, words)
		}
		equal(t, must(m.DefaultBranch(t.Context())), "main")
	})
}

func TestResolveInALocalClone(t *testing.T) {
	origin := gittest.New(t)
	line := origin.Line(2, nil)
	origin.Git("branch", "release", line[0])
	repo := origin.Clone()
	dropped := repo.Commit("Dropped", nil)
	repo.Git("reset", "--hard", "HEAD^")
	repo.Git("checkout", "--detach")
	repo.Git("commit", "--allow-empty", "-m", "Detached")
	detached := repo.Git("rev-parse", "HEAD")
	pull := origin.Commit("Proposed", nil)
	origin.Git("update-ref", "refs/pull/7/head", pull)
	leavesAlone(t, repo.Dir)
	m := open(t, repo.Dir)

	for rev, want := range map[string]string{
		"HEAD": detached, "main@{1}": dropped, "origin/main": line[1], "main@{u}": line[1], "release": line[0], "pull/7/head": pull,
	} {
		equal(t, must(m.Resolve(t.Context(), rev)), want)
	}
	equal(t, must(m.DefaultBranch(t.Context())), "main")
}

func TestPullRequestsComeOnDemand(t *testing.T) {
	bothKinds(t, func(t *testing.T, repo *gittest.Repo, location string) {
		head := repo.Commit("Root", nil)
		m, ctx := open(t, location), t.Context()
		var pull string
		for _, rev := range []string{"pull/7/head", "refs/pull/7/head"} {
			pull = repo.Git("commit-tree", "-p", head, "-m", rev, "HEAD^{tree}")
			repo.Git("update-ref", "refs/pull/7/head", pull)
			equal(t, must(m.Resolve(ctx, rev)), pull)
		}
		equal(t, must(m.Reachable(ctx, head, nil)), true)
		equal(t, must(m.Reachable(ctx, head, []string{"release-*"})), false)
		equal(t, must(m.Reachable(ctx, pull, nil)), false)
		equal(t, must(m.Reachable(ctx, pull, []string{"*"})), false)
		equal(t, must(m.Reachable(ctx, pull, []string{"refs/pull/*/head"})), true)
		repo.Git("branch", "team/topic", pull)
		equal(t, must(m.Reachable(ctx, pull, nil)), true)
		repo.Git("branch", "-D", "team/topic")
		equal(t, must(m.Reachable(ctx, pull, nil)), false)
	})
}

func TestPinnedCommitsOutliveAForcePush(t *testing.T) {
	bothKinds(t, func(t *testing.T, repo *gittest.Repo, location string) {
		root := repo.Commit("Root", nil)
		lost := repo.Commit("Lost", files{"a": "1"})
		m := open(t, location)
		check(m.Pin(t.Context(), lost))
		repo.Git("reset", "--hard", root)
		repo.Git("reflog", "expire", "--expire=now", "--all")
		repo.Git("gc", "--prune=now")
		check(m.Fetch(t.Context()))
		must(m.git(t.Context(), "gc", "--prune=now"))
		equal(t, assembled(t, m, Recipe{Commit: lost}), files{"a": "1"})
		refused(t, open(t, location).Ensure(t.Context(), lost), "is not in")
	})
}

func TestMirrorDoesNotGrowWithEachRepack(t *testing.T) {
	repo := gittest.New(t)
	repo.Line(200, nil)
	m := open(t, repo.Dir)
	for range 6 {
		repo.Line(1, nil)
		repo.Git("repack", "-adq")
		check(m.Fetch(t.Context()))
	}
	if packs := must(filepath.Glob(filepath.Join(m.dir, "objects/pack/*.pack"))); len(packs) > 3 {
		t.Errorf("the mirror holds %d copies of the history", len(packs))
	}
	must(m.git(t.Context(), "fsck"))
}

func TestMirrorMendsItself(t *testing.T) {
	bothKinds(t, func(t *testing.T, repo *gittest.Repo, location string) {
		repo.Commit("Root", nil)
		m := open(t, location)
		for _, damage := range []string{
			"rm -r ../*",
			"rm -r objects",
			"rm -f objects/*/*",
			"rm HEAD",
			"rm bisectd-ready; mkdir -p refs/heads; touch packed-refs.lock packed-refs.new refs/heads/main.lock",
		} {
			head := repo.Commit("Next", files{"a": damage})
			shell(t, m.dir, damage)
			equal(t, assembled(t, m, Recipe{Commit: head}), files{"a": damage})
		}
	})
}

func TestLeftoversOfKilledProcessesAreSwept(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Root", nil)
	m := open(t, repo.URL())
	shell(t, m.dir, "touch ../scratch/in-use; touch -t 200001010000 ../scratch/old objects/pack/tmp_pack_old objects/pack/pack-*")
	check(m.Fetch(t.Context()))
	equal(t, shell(t, m.dir, "ls ../scratch; ls objects/pack | grep tmp_ || git fsck 2>/dev/null"), "in-use")
}

func TestManyUsersShareOneMirror(t *testing.T) {
	bothKinds(t, func(t *testing.T, repo *gittest.Repo, location string) {
		line := repo.Line(6, nil)
		dir, ctx := t.TempDir(), t.Context()
		processes := []*Mirrors{NewMirrors(dir), NewMirrors(dir)}
		trees := make([]string, len(line))
		var group errgroup.Group
		for i := range line {
			group.Go(func() error {
				m := must(processes[i%2].Open(ctx, Source{Location: location}))
				head := must(m.Resolve(ctx, "main"))
				trees[i] = must(m.Assemble(ctx, Recipe{Commit: head, Reverts: []string{head}, Scripts: []File{{Path: "a"}}})).Hash
				return m.Checkout(ctx, t.TempDir(), head, trees[i])
			})
		}
		check(group.Wait())
		for _, tree := range trees {
			equal(t, tree, trees[0])
		}
	})
}

func TestUnusualClones(t *testing.T) {
	origin := gittest.New(t)
	origin.Git("config", "uploadpack.allowFilter", "true")
	first := origin.Commit("First", files{"dir/a": "1\n", "b": "1\n"})
	second := origin.Commit("Second", files{"dir/a": "2\n"})
	origin.Commit("Third", files{"dir/a": "3\n"})

	for _, flags := range []string{"--filter=blob:none", "--filter=tree:0", "--sparse", "--depth=3 --filter=blob:none", "--reference=" + origin.Dir} {
		t.Run(strings.Split(flags, "/")[0], func(t *testing.T) {
			repo := origin.Clone(strings.Fields(flags)...)
			own := repo.Commit("Not pushed", files{"b": "own\n"})
			leavesAlone(t, repo.Dir)
			m := open(t, repo.Dir)
			r := must(m.Range(t.Context(), first, must(m.Resolve(t.Context(), "HEAD")), 0))
			must(m.Reverts(t.Context(), r.Commits))
			equal(t, len(r.Commits), 4)
			equal(t, assembled(t, m, Recipe{Commit: first}), files{"dir/a": "1\n", "b": "1\n"})
			equal(t, string(must(m.Files(t.Context(), second, "dir/a"))[0].Content), "2\n")
			equal(t, assembled(t, m, Recipe{Commit: own, Reverts: r.Commits[3].Parents}), files{"dir/a": "2\n", "b": "own\n"})
			_, err := m.Resolve(t.Context(), strings.Repeat("a", 40))
			refused(t, err, "unknown revision")
		})
	}
}

func TestShallowClone(t *testing.T) {
	origin := gittest.New(t)
	line := origin.Line(8, nil)
	origin.Tag("v1", line[1])
	repo := origin.Clone("--depth=3")
	m, ctx := open(t, repo.Dir), t.Context()

	equal(t, hashesOf(must(m.Range(ctx, line[6], line[7], 10)).Commits), line[5:])
	dir := t.TempDir()
	check(m.Checkout(ctx, dir, line[7], ""))
	equal(t, shell(t, dir, "git rev-list --count HEAD"), "3")
	_, err := m.Resolve(ctx, "v1")
	refused(t, err, "--unshallow")
	repo.Git("fetch", "--depth=1", "origin", "tag", "v1")
	_, err = m.Range(ctx, must(m.Resolve(ctx, "v1")), line[7], 0)
	refused(t, err, "--unshallow")
	repo.Git("fetch", "--unshallow")
	equal(t, hashesOf(must(m.Range(ctx, line[1], line[7], 0)).Commits), line[1:])
}

func TestCallersGitSetUpDoesNoHarm(t *testing.T) {
	bothKinds(t, func(t *testing.T, repo *gittest.Repo, location string) {
		root := repo.Commit("Root", files{"a": "1"})
		head := repo.Commit("Bug", files{"b": "1"})
		hooks := t.TempDir()
		for _, hook := range []string{"reference-transaction", "post-index-change", "post-checkout"} {
			check(os.WriteFile(filepath.Join(hooks, hook), []byte("#!/bin/sh\ntouch "+hooks+"/ran\nexit 1\n"), 0o755))
		}
		userConfig(t, "[core]\nhooksPath="+hooks+"\nsparseCheckout=true\n[user]\nuseConfigOnly=true\n[color]\nui=always\n"+
			"[log]\nshowSignature=true\ndecorate=full\n[commit]\ngpgSign=true\n[diff]\nnoprefix=true\nexternal=false\n")
		leavesAlone(t, hooks)
		leavesAlone(t, repo.Dir)
		t.Setenv("GIT_DIR", filepath.Join(repo.Dir, ".git"))
		t.Setenv("GIT_INDEX_FILE", filepath.Join(repo.Dir, ".git", "index"))
		t.Setenv("GIT_WORK_TREE", repo.Dir)

		m := open(t, location)
		equal(t, hashesOf(must(m.log(t.Context(), []string{head}))), []string{head, root})
		equal(t, assembled(t, m, Recipe{Commit: head, Reverts: []string{head}}), files{"a": "1"})
	})
}
