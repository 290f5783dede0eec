package git

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/git/gittest"
)

// numbered is a text of 20 lines, of which some are replaced.
func numbered(name string, replaced map[int]string) string {
	var text strings.Builder
	for i := 1; i <= 20; i++ {
		line, other := replaced[i]
		if !other {
			line = fmt.Sprintf("%s %d\n", name, i)
		}
		text.WriteString(line)
	}
	return text.String()
}

func TestEachHunkCanBeMadeAlone(t *testing.T) {
	bothFormats(t, func(t *testing.T, repo *gittest.Repo) {
		before := files{"text": numbered("a", nil), "old": numbered("b", nil), "gone": "x\n", "bin": "\x00\x01", "run": "echo\n"}
		root := repo.Commit("Root", before)
		repo.Write(files{
			"text": numbered("a", map[int]string{1: "first\r\na 1\n", 9: "", 20: "last"}), "bin": "\x00\x02", "é \"new\"": "y\n",
			"moved": numbered("b", map[int]string{5: "five\n"}),
		})
		repo.Git("rm", "-q", "old", "gone")
		repo.Git("add", ".")
		repo.Git("update-index", "--chmod=+x", "run")
		repo.Git("update-index", "--add", "--cacheinfo", "160000,"+root+",sub")
		repo.Git("commit", "-qm", "All kinds")
		commit, m := repo.Git("rev-parse", "HEAD"), open(t, repo.Dir)

		var kinds []string
		for _, h := range must(m.Hunks(t.Context(), commit, commit)) {
			kinds = append(kinds, h.Path+" "+h.Kind)
		}
		equal(t, kinds, []string{"bin binary", "gone deleted", "moved renamed", "moved lines", "run mode", "sub added", "text lines", "text lines", "text lines", "é \"new\" added"})
		only := func(hunks ...int) Recipe { return Recipe{Commit: commit, Only: &Selection{commit, commit, hunks}} }
		equal(t, must(m.Assemble(t.Context(), only())).Hash, repo.Git("rev-parse", "HEAD~^{tree}"))
		equal(t, must(m.Assemble(t.Context(), only(0, 1, 2, 3, 4, 5, 6, 7, 8, 9))).Hash, repo.Git("rev-parse", "HEAD^{tree}"))
		equal(t, assembled(t, m, only(0, 3, 5, 6, 8)), files{
			"text": numbered("a", map[int]string{1: "first\r\na 1\n", 20: "last"}), "old": numbered("b", map[int]string{5: "five\n"}), "gone": "x\n", "bin": "\x00\x02", "run": "echo\n",
		})
		some := only(0, 1, 2, 4, 7, 9)
		equal(t, assembled(t, m, some), files{"text": numbered("a", map[int]string{9: ""}), "moved": before["old"], "bin": "\x00\x02", "run": "echo\n", "é \"new\"": "y\n"})

		patch, base, err := m.Patch(t.Context(), *some.Only)
		check(err)
		repo.Git("checkout", "-qf", base)
		repo.Write(files{"parts.patch": string(patch)})
		repo.Git("apply", "--cached", "parts.patch")
		equal(t, repo.Git("write-tree"), must(m.Assemble(t.Context(), some)).Hash)
	})
}

func TestPartsOfABranchAreMergedAndOfARevertSpared(t *testing.T) {
	repo := gittest.New(t)
	root := repo.Commit("Root", files{"a": numbered("a", nil), "NEWS": "0\n"})
	repo.Branch("topic", root)
	topic := repo.Commit("Topic", files{"a": numbered("a", map[int]string{3: "bug\n"}), "NEWS": "1\n", "b": "1\n"})
	later := repo.Commit("Later", files{"NEWS": "2\n"})
	latest := repo.Commit("Latest", files{"a": numbered("a", map[int]string{3: "the bug\n", 15: "other\n"})})
	repo.Switch("main")
	main := repo.Commit("Main", files{"c": "1\n"})
	m := open(t, repo.Dir)

	equal(t, assembled(t, m, Recipe{Commit: topic, Only: &Selection{topic, topic, []int{2}}, Onto: []string{main}}), files{"a": numbered("a", nil), "NEWS": "0\n", "b": "1\n", "c": "1\n"})
	equal(t, assembled(t, m, Recipe{Commit: later, Reverts: []string{topic}, Spared: []Selection{{topic, topic, []int{0}}}}), files{"a": numbered("a", nil), "NEWS": "2\n"})
	equal(t, assembled(t, m, Recipe{Commit: latest, Reverts: []string{topic}, Forced: []string{topic}}), files{"a": numbered("a", map[int]string{15: "other\n"}), "NEWS": "0\n"})
}

func TestFilesThatShareARareNameAreNeighbours(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Root", nil)
	commit := repo.Commit("Add", files{"a.c": "int parse_header();\n", "b.c": "int b;\n", "c.md": "parse_header render\n", "d.c": "int x = parse_header();\n", "e.c": "#include <b.h>\nrender\n"})
	hunks := must(open(t, repo.Dir).Hunks(t.Context(), commit, commit))
	slices.SortFunc(hunks, func(a, b Hunk) int { return a.FileRank - b.FileRank })
	equal(t, []string{hunks[0].Path, hunks[1].Path}, []string{"a.c", "d.c"})
}

func TestDocumentsAreToldByTheirPaths(t *testing.T) {
	for path, want := range map[string]bool{
		"CHANGELOG.md": true, "Misc/NEWS": true, "CHANGES.txt": true, "docs/conf.py": true, ".github/workflows/ci.yml": true,
		"manual/manual.of": true, "ChangeLog-2.4": true, "releasenotes/notes/fix.yaml": true, "src/notes.py": false,
		"requirements.txt": false, "CMakeLists.txt": false, "src/history.go": false, "testdata/README.md": false, "go.mod": false,
	} {
		if IsDocument(path) != want {
			t.Errorf("IsDocument(%q) is not %v", path, want)
		}
	}
}
