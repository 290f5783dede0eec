package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/git/gittest"
	"bisectd/internal/store/postgres/pgtest"
)

func TestAServerConfinesRunsUnlessTheirJobSaysOtherwise(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	database := pgtest.Database(t)
	flags := []string{"--data-dir", data, "--database-url", database}
	if said, err := exec.Command("bisectd", append([]string{"doctor"}, flags...)...).Output(); err != nil || !strings.Contains(string(said), "confinement") {
		t.Fatalf("doctor said %s: %v", said, err)
	} else if strings.Contains(string(said), "can read the server's") {
		t.Skipf("%s", said)
	}
	if err := os.WriteFile(filepath.Join(data, "key"), []byte("in-the-folder"), 0o600); err != nil {
		t.Fatal(err)
	}
	deployKey := filepath.Join(t.TempDir(), "deploy")
	if err := os.WriteFile(deployKey, []byte("in-the-key"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := startServe(t, []string{"SERVER_SECRET=in-the-environment"}, flags...)
	repo := gittest.New(t)
	commits := repo.Line(2, func(i int) gittest.Files { return gittest.Files{fmt.Sprint("from", i): "x"} })
	for _, unconfined := range []bool{false, true} {
		out := t.TempDir()
		script := fmt.Sprintf(`cat %[4]s %[1]s/key /proc/%[2]d/environ /proc/%[2]d/cmdline >%[3]s/seen; git log -1 && git diff --quiet && test ! -e from1`, data, s.Process.Pid, out, deployKey)
		keys := fmt.Sprintf("repo: %q\ncommand: [sh, -c, %q]\ndeterministic: true\nunconfined: %v\ndeploy_key: %q\n", repo.Dir, script, unconfined, deployKey)
		if err := os.WriteFile(out+"/job.yaml", []byte(keys), 0o600); err != nil {
			t.Fatal(err)
		}
		run := exec.Command("bisectd", "run", "--job", out+"/job.yaml", "--good", commits[0], "--bad", commits[1], "--server", s.url)
		run.Env = append(os.Environ(), "BISECTD_TOKEN="+testToken)
		if said, err := run.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, said)
		}
		seen, _ := os.ReadFile(out + "/seen")
		for text, want := range map[string]bool{"in-the-folder": unconfined, "in-the-key": unconfined, "in-the-environment": unconfined, "--database-url": true, database: false} {
			if strings.Contains(string(seen), text) != want {
				t.Errorf("with unconfined: %v, a run sees %s: %v", unconfined, text, !want)
			}
		}
	}
}
