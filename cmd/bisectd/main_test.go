package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bisectd/internal/store/postgres/pgtest"
)

// TestMain puts this program on the PATH as bisectd, for tests that use it as people do.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"bisectd": main})
}

// TestScripts plays the transcripts in testdata/script, each on a database of its own.
func TestScripts(t *testing.T) {
	testscript.Run(t, scriptParams(t, "testdata/script"))
}

func scriptParams(t *testing.T, dir string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			project, err := filepath.Abs("../..")
			env.Vars = append(env.Vars, "PROJECT="+project,
				"BISECTD_DATABASE_URL="+pgtest.Database(t), "BISECTD_DATA_DIR="+env.WorkDir+"/.data",
				"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
				"GIT_AUTHOR_NAME=Dev", "GIT_AUTHOR_EMAIL=dev@example.com", "GIT_COMMITTER_NAME=Dev", "GIT_COMMITTER_EMAIL=dev@example.com")
			return err
		},
		Condition: func(name string) (bool, error) {
			if name != "mounts" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return exec.CommandContext(context.Background(), "unshare", "-Urm", "true").Run() == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"history": history, "exits": exits},
	}
}

// history N [I:+FILE | I:-FILE]... makes the folder repo, with commits 0 to N
// whose hashes are $C0 to $CN. Commit I adds or removes the empty FILE.
func history(ts *testscript.TestScript, _ bool, args []string) {
	last, err := strconv.Atoi(args[0])
	ts.Check(err)
	var stream strings.Builder
	for i := 0; i <= last; i++ {
		subject := fmt.Sprint("Change ", i)
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Dev <dev@example.com> %d +0000\ndata %d\n%s\n", 1_700_000_000+i, len(subject), subject)
		fmt.Fprintf(&stream, "M 644 inline src/%d\ndata 0\n", i)
		for _, change := range args[1:] {
			if file, ok := strings.CutPrefix(change, fmt.Sprint(i, ":+")); ok {
				fmt.Fprintf(&stream, "M 644 inline %s\ndata 0\n", file)
			} else if file, ok := strings.CutPrefix(change, fmt.Sprint(i, ":-")); ok {
				fmt.Fprintf(&stream, "D %s\n", file)
			}
		}
	}
	ts.Check(os.WriteFile(ts.MkAbs(".stream"), []byte(stream.String()), 0o600))
	ts.Check(ts.Exec("sh", "-c", "git init -q -b main repo && cd repo && git fast-import --quiet <../.stream && git reset -q --hard && git rev-list --reverse main >../.hashes"))
	for i, hash := range strings.Fields(ts.ReadFile(".hashes")) {
		ts.Setenv(fmt.Sprint("C", i), hash)
	}
}

// exits STATUS COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		status = exit.ExitCode()
	}
	if fmt.Sprint(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
