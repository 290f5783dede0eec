package git

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bisectd/internal/git/gittest"
	"bisectd/internal/refusal"
)

type files = gittest.Files

func TestMain(m *testing.M) {
	if err := errors.Join(os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull), os.Setenv("GIT_CONFIG_NOSYSTEM", "1")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// must unwraps a result that the test needs in order to go on.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if _, ok := errors.AsType[*refusal.Error](err); !ok || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal that says %q", err, words)
	}
}

func open(t testing.TB, location string) *Mirror {
	t.Helper()
	return must(NewMirrors(t.TempDir()).Open(t.Context(), Source{Location: location}))
}

func hashesOf(commits []Commit) []string {
	var hashes []string
	for _, c := range commits {
		hashes = append(hashes, c.Hash)
	}
	return hashes
}

// bothFormats runs a test where go-git reads the mirror, and where only git can.
func bothFormats(t *testing.T, test func(*testing.T, *gittest.Repo)) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) { test(t, gittest.New(t, "--object-format="+format)) })
	}
}

// contents returns the files of a checkout.
func contents(dir string) files {
	found := files{}
	check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			found[path[len(dir)+1:]] = "-> " + must(os.Readlink(path))
		case !entry.IsDir():
			found[path[len(dir)+1:]] = string(must(os.ReadFile(path)))
		}
		return nil
	}))
	return found
}

// assembled returns the files that a recipe gives.
func assembled(t *testing.T, m *Mirror, r Recipe) files {
	t.Helper()
	dir := t.TempDir()
	check(m.Checkout(t.Context(), dir, r.Commit, must(m.Assemble(t.Context(), r)).Hash))
	return contents(dir)
}

// leavesAlone fails the test if anything below dir differs when it ends.
func leavesAlone(t *testing.T, dir string) {
	snapshot := func() map[string]string {
		state := map[string]string{}
		check(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				content, _ := os.ReadFile(path)
				state[path] = fmt.Sprintf("%v %v %x", info.Mode(), info.ModTime(), sha256.Sum256(content))
			}
			return err
		}))
		return state
	}
	before := snapshot()
	t.Cleanup(func() { equal(t, snapshot(), before) })
}

// shell runs a script as a run would.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// spyOnGit puts a git on the PATH that records its arguments, and returns a
// function that gives the calls since it was last asked.
func spyOnGit(t *testing.T) func() []string {
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	script := fmt.Sprintf("#!/bin/sh\necho \"$*\" >>'%s'\nexec '%s' \"$@\"\n", log, must(exec.LookPath("git")))
	check(os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return func() []string {
		calls, _ := os.ReadFile(log)
		check(os.RemoveAll(log))
		return lines(string(calls))
	}
}

// userConfig sets the user's global git configuration.
func userConfig(t *testing.T, config string) {
	path := filepath.Join(t.TempDir(), ".gitconfig")
	check(os.WriteFile(path, []byte(config), 0o644))
	t.Setenv("GIT_CONFIG_GLOBAL", path)
	t.Setenv("HOME", filepath.Dir(path)) // git 2.31 looks only there.
}
