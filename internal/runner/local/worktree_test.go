package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/local"
)

// The bench's work tree is at commit 2, and each case runs commit 0.
func TestWhatLeadsIntoTheWorkTree(t *testing.T) {
	for name, c := range map[string]struct {
		build, command, prints string
		used                   bool
	}{
		"a variable":             {command: `cat $WS/version`, prints: "0"},
		"only untracked data":    {command: `cat $WS/data/big; test $WS/data -ef WORK/data`, prints: "big"},
		"data beside code":       {command: `cat "$WS"/version ${WS}/data/big`, prints: "0 big"},
		"data after a build":     {build: `touch made`, command: `cat $WS/version $WS/data/big`, prints: "0 big"},
		"data in another syntax": {command: `cd $(printenv WS); cat version data/big`, prints: "0 big"},
		"an environment":         {command: `cat $WS/version; $WS/.venv/bin/python`, prints: "0 python"},
		"the user's own build":   {command: `cat $WS/version; test ! -e $WS/out/app`, prints: "0"},
		"what the build makes":   {build: `mkdir data; echo built >data/big`, command: `cat $WS/version $WS/data/big`, prints: "0 built"},
		"a folder by its name":   {command: `cd WORK; cat version`, prints: "2", used: true},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, local.Options{})
			for name, content := range map[string]string{"data/big": "big\n", "out/app": "#!/bin/sh\n", ".venv/pyvenv.cfg": "", ".venv/bin/python": "#!/bin/sh\necho python"} {
				path, mode := filepath.Join(b.repo.Dir, name), os.FileMode(0o644)
				if strings.HasPrefix(content, "#!") {
					mode = 0o755
				}
				b.must(os.MkdirAll(filepath.Dir(path), 0o777))
				b.must(os.WriteFile(path, []byte(content), mode))
			}
			order := attempt.Order{Build: c.build, Command: sh(strings.ReplaceAll(c.command, "WORK", b.repo.Dir)), Env: []string{"WS=" + b.repo.Dir}}
			for range 2 {
				log := b.complete(b.launch(0, order))
				command, _ := log.Result().Ended(attempt.Command)
				if !command.OK() || strings.Join(strings.Fields(log.Text(attempt.Stdout)), " ") != c.prints || log.Result().WorkTree != nil != c.used {
					t.Fatalf("it used %+v; the log:\n%s", log.Result().WorkTree, log.Text())
				}
			}
		})
	}
}

func TestAnotherWorkTreeOfTheCloneIsTheUsersToo(t *testing.T) {
	b := newBench(t, local.Options{})
	other := filepath.Join(t.TempDir(), "other")
	b.repo.Git("worktree", "add", "--detach", other, "HEAD")
	order := attempt.Order{Command: sh(`cat $LIBPATH/version $BASELINE/version; cd ` + other), Env: []string{"LIBPATH=" + other, "BASELINE=" + other}}
	log := b.complete(b.launch(0, order))
	if strings.Join(strings.Fields(log.Text(attempt.Stdout)), " ") != "0 2" || log.Result().WorkTree == nil {
		t.Errorf("it used %+v; the log:\n%s", log.Result().WorkTree, log.Text())
	}
}
