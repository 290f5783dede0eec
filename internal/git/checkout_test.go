package git

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/git/gittest"
)

func TestCheckoutIsAWorkingRepository(t *testing.T) {
	bothFormats(t, func(t *testing.T, repo *gittest.Repo) {
		line := repo.Line(3, nil)
		repo.Tag("v1", line[0])
		leavesAlone(t, repo.Dir)
		for _, location := range []string{repo.Dir, repo.URL()} {
			dir := filepath.Join(t.TempDir(), "new", "it's here")
			check(open(t, location).Checkout(t.Context(), dir, line[1], ""))
			equal(t, shell(t, dir, "git rev-parse HEAD; git describe --dirty; git status --short; git remote; git push 2>/dev/null || echo no"),
				line[1]+"\nv1-1-g"+line[1][:7]+"\nno")
			shell(t, dir, "git tag -d v1; git -c user.name=Dev -c user.email=dev@example.com commit --allow-empty -m x; git gc -q --prune=now")
		}
	})
}

func TestRecycledCheckoutKeepsNothing(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit("First", files{"a": "1", "old/x": "1", ".gitignore": "out"})
	second := repo.Commit("Second", files{"a": "2", "old/x": gittest.Deleted})
	m, dir := open(t, repo.Dir), t.TempDir()
	check(m.Checkout(t.Context(), dir, first, ""))
	shell(t, dir, "mkdir -p out/deep; touch out/deep/x stray; chmod -R a-w out; git init -q nested; git config left.over yes")
	check(m.Checkout(t.Context(), dir, second, ""))
	equal(t, contents(dir), files{"a": "2", ".gitignore": "out"})
	equal(t, shell(t, dir, "git config left.over || ls"), "a")
}

func TestCheckoutNeverReplacesTheSource(t *testing.T) {
	repo := gittest.New(t)
	head := repo.Commit("First", files{"a": "1"})
	leavesAlone(t, repo.Dir)
	if err := open(t, repo.Dir).Checkout(t.Context(), repo.Dir, head, ""); err == nil {
		t.Error("the checkout was made")
	}
}

func TestRestore(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("First", files{"a": "0", "dir/b": "1"})
	head := repo.Commit("Second", files{"a": "1"})
	m := open(t, repo.Dir)
	tree := must(m.Assemble(t.Context(), Recipe{Commit: head, Overlays: []File{{"extra", Regular, []byte("1")}}})).Hash

	for script, changed := range map[string]bool{
		"true":                               false,
		"touch -t 200001010000 a":            false,
		"printf 2 >a":                        true,
		"chmod +x a":                         true,
		"rm -r dir extra":                    true,
		"rm a; mkdir a; touch a/x":           true,
		"printf 2 >a; git add a":             true,
		"printf 2 >a; touch .git/index.lock": true,
		"git checkout -qf HEAD^":             true,
		"rm -rf .git":                        true,
		"echo junk >.git/index":              true,
	} {
		t.Run(script, func(t *testing.T) {
			dir := t.TempDir()
			check(m.Checkout(t.Context(), dir, head, tree))
			shell(t, dir, "printf 1 >built; "+script)
			equal(t, must(m.Restore(t.Context(), dir, head, tree)), changed)
			equal(t, contents(dir), files{"a": "1", "dir/b": "1", "extra": "1", "built": "1"})
			equal(t, shell(t, dir, "test ! -x a; git rev-parse HEAD"), head)
			equal(t, must(m.Restore(t.Context(), dir, head, tree)), false)
		})
	}
}

func TestARunCostsTwoProcesses(t *testing.T) {
	repo := gittest.New(t)
	line := repo.Line(2, nil)
	mirrors, dir := NewMirrors(t.TempDir()), t.TempDir()
	must(must(mirrors.Open(t.Context(), Source{Location: repo.Dir})).Range(t.Context(), line[0], line[1], 0))
	calls := spyOnGit(t)

	m := must(mirrors.Open(t.Context(), Source{Location: repo.Dir}))
	tree := must(m.Assemble(t.Context(), Recipe{Commit: line[0], Scripts: []File{{"run.sh", Executable, []byte("#!/bin/sh")}}}))
	equal(t, calls(), nil)
	check(m.Checkout(t.Context(), dir, line[0], tree.Hash))
	equal(t, len(calls()), 1)
	must(m.Restore(t.Context(), dir, line[0], tree.Hash))
	equal(t, len(calls()), 1)
}

func TestSubmodules(t *testing.T) {
	leaf := gittest.New(t)
	leaf.Commit("Leaf", files{"leaf": "1"})
	lib := gittest.New(t)
	lib.Commit("Lib", files{"lib": "1"})
	lib.Git("submodule", "add", leaf.Dir, "nested")
	lib.Git("commit", "-m", "Add the leaf")
	repo := gittest.New(t)
	repo.Commit("Root", files{"a": "1"})
	repo.Git("submodule", "add", "../"+filepath.Base(lib.Dir), "third party/lib")
	repo.Git("commit", "-m", "Add the library")
	head := repo.Git("rev-parse", "HEAD")
	lib.Commit("Later", files{"lib": "2"})

	for name, location := range map[string]string{"initialised": repo.Dir, "not initialised": repo.Clone().Dir, "URL": repo.URL()} {
		t.Run(name, func(t *testing.T) {
			leavesAlone(t, repo.Dir)
			m, dir := open(t, location), t.TempDir()
			check(m.Checkout(t.Context(), dir, head, ""))
			const read = "cd 'third party/lib'; cat lib nested/leaf"
			equal(t, shell(t, dir, "git submodule -q update --init --recursive; git status --short; "+read), "11")
			equal(t, must(m.Restore(t.Context(), dir, head, "")), false)
			shell(t, dir, "echo x >'third party/lib/nested/leaf'")
			equal(t, must(m.Restore(t.Context(), dir, head, "")), true)
			equal(t, shell(t, dir, read), "11")
			equal(t, unpack(t, m, head)["third party/lib/nested/leaf"], "644 1")
		})
	}
}

func TestRelativeSubmoduleURLs(t *testing.T) {
	for base, want := range map[string]string{
		"https://example.com/team/app.git": "https://example.com/team/lib.git",
		"git@example.com:team/app.git/":    "git@example.com:team/lib.git",
		"/src/app":                         "/src/lib.git",
	} {
		equal(t, joinLocation(base, "../lib.git"), want)
	}
	equal(t, joinLocation("https://example.com/app", "../../../other.example/lib"), "https://example.com/other.example/lib")
}

func TestLFS(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("git-lfs is not installed")
	}
	repo := gittest.New(t)
	repo.Git("lfs", "install", "--local")
	repo.Write(files{".gitattributes": "*.bin filter=lfs -text\n", "data.bin": "large"})
	repo.Git("add", ".")
	repo.Git("commit", "-m", "Add data")
	head := repo.Git("rev-parse", "HEAD")

	for name, location := range map[string]string{"path": repo.Dir, "clone without the content": repo.Clone().Dir, "URL": repo.URL()} {
		t.Run(name, func(t *testing.T) {
			if location == repo.Dir {
				leavesAlone(t, repo.Dir)
			}
			m, dir := open(t, location), t.TempDir()
			check(m.Checkout(t.Context(), dir, head, ""))
			equal(t, contents(dir), files{".gitattributes": "*.bin filter=lfs -text\n", "data.bin": "large"})
			equal(t, must(m.Restore(t.Context(), dir, head, "")), false)
			equal(t, unpack(t, m, head)["data.bin"], "644 large")
		})
	}
}

func TestArchiveIsTheExactTree(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Root", files{".gitattributes": "* export-ignore export-subst", "d/a": "$Format:%H$", "run": "#!"})
	check(os.Symlink("d/a", filepath.Join(repo.Dir, "link")))
	repo.Git("add", "link")
	repo.Git("commit", "-m", "Link")
	head, m := repo.Git("rev-parse", "HEAD"), open(t, repo.Dir)
	equal(t, unpack(t, m, head), files{
		".gitattributes": "644 * export-ignore export-subst", "d/": "755 ", "d/a": "644 $Format:%H$", "run": "755 #!", "link": "755 d/a",
	})
}

// unpack returns the mode and content of what is in a commit's archive, beside .git.
func unpack(t *testing.T, m *Mirror, commit string) files {
	var packed bytes.Buffer
	check(m.Archive(t.Context(), commit, "", &packed))
	archive, found := tar.NewReader(&packed), files{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		check(err)
		if strings.Contains(header.Name, ".git/") {
			continue
		}
		found[header.Name] = fmt.Sprintf("%o %s%s", header.Mode, header.Linkname, must(io.ReadAll(archive)))
	}
}
