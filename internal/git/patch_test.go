package git

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"bisectd/internal/git/gittest"
)

func TestPatchesAsPeopleSaveThem(t *testing.T) {
	const before, after = "1\n2\n3\n\n5\n6\n7\n", "1\n2\n3\n\nfive\n6\n7\n"
	repo := gittest.New(t)
	root := repo.Commit("Root", files{"src/a.txt": before})
	repo.Commit("Fix", files{"src/a.txt": after})
	m := open(t, repo.Dir)
	diff := repo.Git("diff", "HEAD^") + "\n"
	hunk := diff[strings.Index(diff, "@@"):]
	crlf := strings.ReplaceAll(diff, "\n", "\r\n")

	for name, patch := range map[string]string{
		"git diff":         diff,
		"no prefix":        repo.Git("diff", "--no-prefix", "HEAD^") + "\n",
		"git show":         repo.Git("show") + "\n",
		"git format-patch": repo.Git("format-patch", "-1", "--stdout") + "\n",
		"diff -u":          "--- src/a.txt.orig\t2020-01-01 00:00:00 +0000\n+++ src/a.txt\t2020-01-01 00:00:00 +0000\n" + hunk,
		"diff -ru":         "diff -ru old/src/a.txt new/src/a.txt\n--- old/src/a.txt\n+++ new/src/a.txt\n" + hunk,
		"no last line end": strings.TrimSuffix(diff, "\n"),
		"trimmed lines":    strings.ReplaceAll(diff, "\n \n", "\n\n"),
		"byte order mark":  "\uFEFF" + diff,
		"CRLF":             crlf,
		"PowerShell":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
	} {
		t.Run(name, func(t *testing.T) {
			check(m.CheckPatch(t.Context(), []byte(patch)))
			equal(t, assembled(t, m, Recipe{Commit: root, Patches: []File{{Path: name, Content: []byte(patch)}}}), files{"src/a.txt": after})
		})
	}
	for patch, words := range map[string]string{
		"":                                      "cannot be read",
		"hello\n":                               "cannot be read",
		diff[:len(diff)-6]:                      "cannot be read",
		repo.Git("diff", "--color", "HEAD^"):    "colour codes",
		strings.ReplaceAll(diff, "src", ".."):   "not inside",
		strings.ReplaceAll(diff, "src", ".git"): "inside .git",
		"diff --git a/x b/x\nindex 1111111..2222222 100644\nBinary files a/x and b/x differ\n": "--binary",
	} {
		refused(t, m.CheckPatch(t.Context(), []byte(patch)), words)
	}
}

func TestPatchAppliesWholeOrNotAtAll(t *testing.T) {
	repo := gittest.New(t)
	old := repo.Commit("Old", files{"a": "1\n", "b": "old\n", "dos": "1\r\n"})
	base := repo.Commit("Base", files{"b": "1\n"})
	repo.Commit("Both", files{"a": "2\n", "b": "2\n"})
	both := File{Path: "both.patch", Content: []byte(repo.Git("show"))}
	repo.Commit("DOS", files{"dos": "2\r\n"})
	dos := File{Path: "dos.patch", Content: []byte(repo.Git("show") + "\n")}
	m := open(t, repo.Dir)

	recipe := Recipe{Commit: old, Patches: []File{both, dos}}
	equal(t, must(m.Assemble(t.Context(), recipe)).Unapplied, []string{"both.patch"})
	equal(t, assembled(t, m, recipe), files{"a": "1\n", "b": "old\n", "dos": "2\r\n"})
	recipe.Commit = base
	equal(t, assembled(t, m, recipe), files{"a": "2\n", "b": "2\n", "dos": "2\r\n"})
}
