package git

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/git/gittest"
)

func openSparse(t testing.TB, location string, sparse Sparse) *Mirror {
	return must(NewMirrors(t.TempDir()).Open(t.Context(), Source{Location: location, Sparse: sparse}))
}

// layout lists the folders, links and modes of a checkout, and what its own git makes of it.
const layout = "find . -name .git -prune -o -type d -print -o -type l -print -o -perm -100 -print | sort; git status --short; git tag; git rev-parse HEAD"

func TestSwitchGivesWhatANewCheckoutWould(t *testing.T) {
	repo := gittest.New(t)
	line := []string{
		repo.Commit("Root", files{"a": "1\n", "same": "1\n", "in/b": "1", "in/deep/c": "1", "out/d": "1", "shape": "file"}),
		repo.Commit("Edit", files{"a": "#!", "in/deep/c": gittest.Deleted, "in/new\nline": "1", "out/d": "2", "out/e": "1"}),
		repo.Commit("Reshape", files{"shape/x": "1", "in/b/y": "1"}),
		repo.Commit("Convert", files{".gitattributes": "same eol=crlf"}),
	}
	for name, sparse := range map[string]Sparse{"whole": "", "cone": Cone([]string{"in"}), "patterns": "*\n!d\n"} {
		t.Run(name, func(t *testing.T) {
			m, dir, anew := openSparse(t, repo.Dir, sparse), t.TempDir(), t.TempDir()
			for i, at := range []int{0, 1, 2, 3, 0} {
				must(m.Switch(t.Context(), dir, line[at], ""))
				check(m.Checkout(t.Context(), anew, line[at], ""))
				equal(t, contents(dir), contents(anew))
				equal(t, shell(t, dir, layout), shell(t, anew, layout))
				shell(t, dir, []string{"git tag left; git update-index --assume-unchanged same; echo 2 >same", "chmod +x same", "rm -r in; ln -s shape in", ":", ":"}[i])
			}
		})
	}
}

func TestSwitchWritesOnlyWhatChanged(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit("First", files{"a": "1", "b": "1", "c": "1", "gone": "1"})
	second := repo.Commit("Second", files{"a": "2", "gone": gittest.Deleted})
	m, dir := open(t, repo.Dir), t.TempDir()
	equal(t, must(m.Switch(t.Context(), dir, first, "")), []string{Everything})
	shell(t, dir, "touch -t 200001010000 c; printf 3 >b; printf 1 >built")
	equal(t, must(m.Switch(t.Context(), dir, second, "")), []string{"a", "b", "gone"})
	equal(t, contents(dir), files{"a": "2", "b": "1", "c": "1", "built": "1"})
	equal(t, must(os.Stat(filepath.Join(dir, "c"))).ModTime().Year(), 2000)
	equal(t, CountFiles(dir), 3)
}

func TestSwitchFollowsSubmodules(t *testing.T) {
	lib := gittest.New(t)
	lib.Commit("Lib", files{"lib": "1"})
	repo := gittest.New(t)
	without := repo.Commit("Root", files{"a": "1"})
	repo.Git("submodule", "add", lib.Dir, "sub")
	repo.Git("commit", "-m", "Add the library")
	added := repo.Git("rev-parse", "HEAD")
	lib.Commit("Later", files{"lib": "2"})
	repo.Git("submodule", "update", "--remote")
	repo.Git("commit", "-am", "Bump the library")
	m, dir := open(t, repo.Dir), t.TempDir()
	must(m.Switch(t.Context(), dir, added, ""))
	equal(t, must(m.Switch(t.Context(), dir, repo.Git("rev-parse", "HEAD"), "")), []string{"sub", "sub/lib"})
	shell(t, dir, "test $(cat sub/lib) = 2; echo 3 >sub/lib; touch sub/built")
	written, _, err := m.Modified(t.Context(), dir)
	check(err)
	equal(t, written, []string{"sub/lib"})
	equal(t, must(m.Untracked(t.Context(), dir, false)), []string{"sub/built"})
	must(m.Switch(t.Context(), dir, without, ""))
	equal(t, shell(t, dir, "ls -A"), ".git\na")
}

func TestUntrackedListsWhatGitDoes(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit("First", files{".gitignore": "*.o\nout/\n", "a/b/c": "1", "a.b/c": "1", "a0": "1"})
	second := repo.Commit("Second", files{"new/deep/tracked": "1"})
	m, dir := open(t, repo.Dir), t.TempDir()
	check(m.Checkout(t.Context(), dir, first, ""))
	for i, script := range []string{":", "touch a/b/x.o ':(top)y'; mkdir -p out/z new/deep; touch new/x", "rm a/b/x.o; touch a.b/x", ":"} {
		if shell(t, dir, script); i == 3 {
			must(m.Switch(t.Context(), dir, second, ""))
		}
		for ignored, flag := range map[bool]string{true: "", false: "--exclude-standard"} {
			equal(t, must(m.Untracked(t.Context(), dir, ignored)), lines(shell(t, dir, "git ls-files --others --directory "+flag)))
		}
	}
}

func TestSparseShowsWhatGitChecksOut(t *testing.T) {
	all := files{"top": "", "a/x": "", "a/b/x": "", "a/b/c/x.md": "", "a/d/x": "", "ab/x": "", "[e]*/x": "", "{f}/x": ""}
	repo := gittest.New(t)
	head := repo.Commit("Root", all)
	for sparse, want := range map[Sparse]string{
		Cone([]string{"a/b", "a/b/c"}):               "a/b/c/x.md a/b/x a/x top",
		Cone([]string{"[e]*", "{f}"}):                "[e]*/x top {f}/x",
		Cone([]string{"ab"}).With([]string{"a/d/x"}): "a/d/x ab/x top",
		"/a/b/x\n!/a/\n*.md\n":                       "a/b/c/x.md a/b/x",
	} {
		dir, shows := t.TempDir(), sparse.Shows()
		check(openSparse(t, repo.Dir, sparse).Checkout(t.Context(), dir, head, ""))
		equal(t, slices.Sorted(maps.Keys(contents(dir))), strings.Fields(want))
		equal(t, slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return !shows(name) }), strings.Fields(want))
		equal(t, shell(t, dir, "git status --short"), "")
	}
}

func TestSparsePartialCloneFetchesOnlyWhatItShows(t *testing.T) {
	origin := gittest.New(t)
	origin.Git("config", "uploadpack.allowFilter", "true")
	first := origin.Commit("First", files{"in/a": "1", "out/b": "hidden 1"})
	second := origin.Commit("Second", files{"in/a": "2", "out/b": "hidden 2"})
	clone := origin.Clone("--filter=blob:none", "--sparse")
	clone.Git("sparse-checkout", "set", "--cone", "in")
	leavesAlone(t, clone.Dir)
	sparse := must(open(t, clone.Dir).OwnSparse(t.Context()))
	equal(t, sparse, Cone([]string{"in"}))
	equal(t, must(open(t, origin.Dir).OwnSparse(t.Context())), "")

	m, dir := openSparse(t, clone.Dir, sparse), t.TempDir()
	must(m.Switch(t.Context(), dir, second, ""))
	equal(t, must(m.Switch(t.Context(), dir, first, "")), []string{"in/a"})
	equal(t, contents(dir), files{"in/a": "1"})
	equal(t, unpack(t, m, first), files{"in/": "755 ", "in/a": "644 1"})
	for _, content := range []string{"hidden 1", "hidden 2"} {
		equal(t, m.HasBlob(t.Context(), BlobID([]byte(content), first)), false)
	}
}
