package git

import (
	"errors"
	"strings"
	"testing"

	"bisectd/internal/git/gittest"
)

func TestAssembleMergesAndReverts(t *testing.T) {
	bothFormats(t, func(t *testing.T, repo *gittest.Repo) {
		root := repo.Commit("Root", files{"base": "0"})
		repo.Branch("inner", root)
		inner := repo.Commit("Inner", files{"inner": "1"})
		repo.Branch("outer", root)
		outer := repo.Commit("Outer", files{"outer": "1"})
		repo.Switch("main")
		bug := repo.Commit("Bug", files{"bug": "1"})
		main := repo.Commit("Main", files{"base": "1"})
		merge := repo.Merge("outer", "Merge outer")
		undone := repo.Revert(bug)
		m := open(t, repo.Dir)
		leavesAlone(t, repo.Dir)

		for name, test := range map[string]struct {
			recipe Recipe
			want   files
		}{
			"plain":               {Recipe{Commit: bug}, files{"base": "0", "bug": "1"}},
			"nested merges":       {Recipe{Commit: inner, Onto: []string{outer, main}}, files{"base": "1", "bug": "1", "inner": "1", "outer": "1"}},
			"revert":              {Recipe{Commit: main, Reverts: []string{bug}}, files{"base": "1"}},
			"revert of a merge":   {Recipe{Commit: undone, Reverts: []string{merge}}, files{"base": "1"}},
			"revert of the root":  {Recipe{Commit: bug, Reverts: []string{root}}, files{"bug": "1"}},
			"not contained":       {Recipe{Commit: bug, Reverts: []string{undone, main}}, files{"base": "0", "bug": "1"}},
			"contained in onto":   {Recipe{Commit: inner, Onto: []string{main}, Reverts: []string{bug}}, files{"base": "1", "inner": "1"}},
			"undone a while back": {Recipe{Commit: undone, Reverts: []string{bug}}, files{"base": "1", "outer": "1"}},
		} {
			t.Run(name, func(t *testing.T) { equal(t, assembled(t, m, test.recipe), test.want) })
		}
	})
}

func TestAssembleReportsConflicts(t *testing.T) {
	repo := gittest.New(t)
	all := func(content string) files { return files{"a": content, "b": content, "c": content, "d": content} }
	root := repo.Commit("Root", all("0"))
	repo.Branch("topic", root)
	topic := repo.Commit("Topic", all("topic"))
	repo.Switch("main")
	first := repo.Commit("First", all("1"))
	second := repo.Commit("Second", all("2"))
	m := open(t, repo.Dir)

	for want, recipe := range map[string]Recipe{
		"merging " + topic[:7] + " onto " + first[:7]:  {Commit: topic, Onto: []string{first}},
		"reverting " + first[:7] + " on " + second[:7]: {Commit: second, Reverts: []string{first}},
	} {
		_, err := m.Assemble(t.Context(), recipe)
		if conflict, ok := errors.AsType[*ConflictError](err); !ok || conflict.Reason != want+" conflicts in a, b, c and 1 more" {
			t.Errorf("got %v, want a conflict in %s", err, want)
		}
	}
}

func TestRevertThatWasMadeDoesNotConflictLater(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Root", files{"a": "0"})
	bug := repo.Commit("Bug", files{"a": "1"})
	revert := repo.Revert(bug)
	later := repo.Commit("Later", files{"a": "2"})
	repo.Branch("again", revert)
	repo.Revert(revert)
	laterWithBug := repo.Commit("Later", files{"a": "2"})
	m := open(t, repo.Dir)

	equal(t, assembled(t, m, Recipe{Commit: later, Reverts: []string{bug}}), files{"a": "2"})
	_, err := m.Assemble(t.Context(), Recipe{Commit: laterWithBug, Reverts: []string{bug}})
	if _, ok := errors.AsType[*ConflictError](err); !ok {
		t.Errorf("got %v, want a conflict, since the revert was itself reverted", err)
	}
}

func TestOlderGitMergesAlike(t *testing.T) {
	repo := gittest.New(t)
	text := strings.Repeat("line\n", 10)
	root := repo.Commit("Root", files{"a": text, "b": "0"})
	repo.Branch("topic", root)
	topic := repo.Commit("Topic", files{"a": "top\n" + text})
	clash := repo.Commit("Clash", files{"b": "topic"})
	repo.Switch("main")
	main := repo.Commit("Main", files{"a": text + "bottom\n", "b": "main"})
	m := open(t, repo.Dir)
	repo.Merge(topic, "Merge")

	tree, _, err := m.mergeInIndex(t.Context(), main, topic)
	check(err)
	equal(t, tree, repo.Git("rev-parse", "HEAD^{tree}"))
	tree, conflicts, err := m.mergeInIndex(t.Context(), main, clash)
	check(err)
	equal(t, tree, "")
	equal(t, conflicts, []string{"b"})
}

func TestOverlaysReplaceAndScriptsYield(t *testing.T) {
	bothFormats(t, func(t *testing.T, repo *gittest.Repo) {
		head := repo.Commit("Root", files{"a/x": "old", "a.c": "old", "file": "old", "folder/x": "old", "run.sh": "old"})
		m := open(t, repo.Dir)
		file := func(path string) File { return File{Path: path, Mode: Regular, Content: []byte("new")} }
		recipe := Recipe{
			Commit:   head,
			Overlays: []File{file("./a/x"), file("a/b/ü y"), file("file/x"), file("folder"), {"link", Link, []byte("a.c")}},
			Scripts:  []File{file("run.sh"), file("a.c/x"), file("a"), {"bin/new.sh", Executable, []byte("#!/bin/sh")}},
		}
		equal(t, assembled(t, m, recipe), files{
			"a/x": "new", "a/b/ü y": "new", "a.c": "old", "file/x": "new", "folder": "new",
			"link": "-> a.c", "run.sh": "old", "bin/new.sh": "#!/bin/sh",
		})

		// git itself writes the same tree, and keeps it.
		tree, dir := must(m.Assemble(t.Context(), recipe)).Hash, t.TempDir()
		must(m.git(t.Context(), "gc", "--quiet", "--prune=now"))
		check(m.Checkout(t.Context(), dir, head, tree))
		equal(t, shell(t, dir, "test -x bin/new.sh; rm .git/index; git add -A; git write-tree"), tree)
	})
}

func TestPathsStayInside(t *testing.T) {
	repo := gittest.New(t)
	head := repo.Commit("Root", files{"a": "0"})
	m := open(t, repo.Dir)
	for _, path := range []string{"", ".", "../a", "a/../../b", "/a", ".git/config", "a/.GIT/x"} {
		_, err := m.Assemble(t.Context(), Recipe{Commit: head, Overlays: []File{{Path: path, Mode: Regular}}})
		refused(t, err, "the path")
	}
}

func TestFiles(t *testing.T) {
	bothFormats(t, func(t *testing.T, repo *gittest.Repo) {
		head := repo.Commit("Root", files{"test/a": "1", "test/deep/b": "#!2", "tests": "3"})
		m := open(t, repo.Dir)
		equal(t, must(m.Files(t.Context(), head, "./test/")), []File{{"test/a", Regular, []byte("1")}, {"test/deep/b", Executable, []byte("#!2")}})
		equal(t, must(m.Files(t.Context(), head, "tests")), []File{{"tests", Regular, []byte("3")}})
		equal(t, must(m.Files(t.Context(), head, "tests/a")), nil)
		equal(t, must(m.Has(t.Context(), head, "test/deep")), true)
		equal(t, must(m.Has(t.Context(), head, "test/b")), false)
	})
}
