// Package gittest builds real git repositories for tests. The same calls give
// the same hashes, whatever the user's git configuration says.
//
//	repo := gittest.New(t)
//	line := repo.Line(20, func(i int) gittest.Files {
//		if i == 7 {
//			return gittest.Files{"bug": "planted"}
//		}
//		return nil
//	})
package gittest

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Files holds contents by path. A content that starts with "#!" is executable.
type Files map[string]string

// Deleted is the content that removes a file.
const Deleted = "\x00deleted"

// Repo is a repository whose work tree follows its current branch.
type Repo struct {
	// Dir is the top level, with no symbolic link in its path.
	Dir string
	// Clock dates the next commit and then moves on a minute. Set it to skew history.
	Clock time.Time

	t       testing.TB
	commits int
}

// New makes an empty repository on the branch main. The flags go to git init.
func New(t testing.TB, flags ...string) *Repo {
	t.Helper()
	r := newRepo(t)
	r.Git(append([]string{"init", "--quiet", "--template=", "--initial-branch=main"}, flags...)...)
	return r
}

// Clone clones r by its file URL. The flags go to git clone.
func (r *Repo) Clone(flags ...string) *Repo {
	r.t.Helper()
	clone := newRepo(r.t)
	clone.Clock, clone.commits = r.Clock, r.commits
	clone.Git(slices.Concat([]string{"clone", "--quiet", "--template="}, flags, []string{r.URL(), "."})...)
	return clone
}

func newRepo(t testing.TB) *Repo {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return &Repo{Dir: dir, Clock: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), t: t}
}

// Isolate hides the user's git configuration from the code under test too.
// Like t.Setenv, it cannot be used in a parallel test.
func Isolate(t testing.TB) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
}

// URL names the repository as a remote.
func (r *Repo) URL() string { return "file://" + r.Dir }

// Commit adds one commit to the current branch and returns its hash.
func (r *Repo) Commit(message string, files Files) string {
	r.t.Helper()
	return r.add(1, func(int) (string, Files) { return message, files })[0]
}

// Line adds n commits to the current branch and returns their hashes, the
// oldest first. Commit i, from 0, has the files that plant gives; plant may be
// nil. Where it gives none, the commit changes the file counter/BRANCH instead,
// so every tree differs, branches merge, and planted commits revert cleanly.
func (r *Repo) Line(n int, plant func(i int) Files) []string {
	r.t.Helper()
	counter := "counter/" + strings.TrimPrefix(r.branch(), "refs/heads/")
	return r.add(n, func(i int) (string, Files) {
		message := fmt.Sprintf("Change %d", r.commits)
		if plant != nil {
			if files := plant(i); len(files) > 0 {
				return message, files
			}
		}
		return message, Files{counter: fmt.Sprintln(r.commits)}
	})
}

// Branch starts a branch at a revision and switches to it.
func (r *Repo) Branch(name, from string) {
	r.t.Helper()
	r.Git("checkout", "--quiet", "-b", name, from)
}

// Switch makes an existing branch the current one.
func (r *Repo) Switch(name string) {
	r.t.Helper()
	r.Git("checkout", "--quiet", name, "--")
}

// Merge merges a revision into the current branch and returns the merge commit.
func (r *Repo) Merge(rev, message string) string {
	r.t.Helper()
	r.Git("merge", "--quiet", "--no-ff", "--allow-unrelated-histories", "-m", message, rev)
	return r.committed()
}

// Revert undoes a commit, with git's own message; a merge against its first parent.
func (r *Repo) Revert(rev string) string {
	r.t.Helper()
	r.Git("revert", "--no-edit", "--mainline=1", rev)
	return r.committed()
}

// Tag puts an annotated tag on a revision.
func (r *Repo) Tag(name, rev string) {
	r.t.Helper()
	r.Git("tag", "--annotate", "-m", name, name, rev)
}

// Write changes the work tree and commits nothing.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	for name, content := range files {
		if err := write(filepath.Join(r.Dir, name), content); err != nil {
			r.t.Fatal(err)
		}
	}
}

func write(path, content string) error {
	if content == Deleted {
		return os.Remove(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), permissions(content))
}

func permissions(content string) os.FileMode {
	if strings.HasPrefix(content, "#!") {
		return 0o755
	}
	return 0o644
}

// Git runs git at the top level and returns its output, less the last line end.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.run(nil, args...)
}

func (r *Repo) run(stdin io.Reader, args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "protocol.file.allow=always"}, args...)...)
	cmd.Dir, cmd.Stdin = r.Dir, stdin
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		cmd.Env = append(cmd.Env, role+"_NAME=Dev", role+"_EMAIL=dev@example.com", fmt.Sprintf("%s_DATE=@%d +0000", role, r.Clock.Unix()))
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func (r *Repo) branch() string {
	r.t.Helper()
	return r.Git("symbolic-ref", "HEAD")
}

func (r *Repo) tick() {
	r.commits++
	r.Clock = r.Clock.Add(time.Minute)
}

func (r *Repo) committed() string {
	r.t.Helper()
	r.tick()
	return r.Git("rev-parse", "HEAD")
}

// add writes n commits through one git fast-import.
func (r *Repo) add(n int, commit func(i int) (string, Files)) []string {
	r.t.Helper()
	branch := r.branch()
	parent := r.Git("for-each-ref", "--format=%(objectname)", branch)
	var stream bytes.Buffer
	for i := range n {
		message, files := commit(i)
		fmt.Fprintf(&stream, "commit %s\nmark :%d\ncommitter Dev <dev@example.com> %d +0000\ndata %d\n%s\n",
			branch, i+1, r.Clock.Unix(), len(message), message)
		if i == 0 && parent != "" {
			fmt.Fprintf(&stream, "from %s\n", parent)
		}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(name) + `"`
			if content := files[name]; content == Deleted {
				fmt.Fprintf(&stream, "D %s\n", quoted)
			} else {
				fmt.Fprintf(&stream, "M 100%o inline %s\ndata %d\n%s\n", permissions(content), quoted, len(content), content)
			}
		}
		fmt.Fprintf(&stream, "\nget-mark :%d\n", i+1)
		r.tick()
	}
	hashes := strings.Fields(r.run(&stream, "fast-import", "--quiet"))
	r.Git("reset", "--quiet", "--hard")
	return hashes
}
