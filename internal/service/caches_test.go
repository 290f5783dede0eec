package service_test

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/record"
)

func TestWhatOnlyTheFirstRunCachesClearsNoRange(t *testing.T) {
	const once = `[ -e $BISECTD_CACHE/files ] || ls >$BISECTD_CACHE/files; `
	server := servertest.Start(t, servertest.Options{})
	for name, keys := range map[string]servertest.Keys{
		"command": {"command": []string{"sh", "-c", once + `! grep broken $BISECTD_CACHE/files`}},
		"build":   {"build": once + `cp $BISECTD_CACHE/files .`, "command": []string{"sh", "-c", `! grep broken files`}},
		"metric":  {"metric": "size", "setup": once + ":", "command": []string{"sh", "-c", `echo size: $((100 + 50 * $(grep -c broken $BISECTD_CACHE/files))) kB`}},
		"sound":   {"command": []string{"sh", "-c", once + "true"}},
	} {
		_, commits := server.Plant(name, keys)
		submitted, err := as(server, api.Operate).Submit(t.Context(), api.Request{Kind: record.Bisection, Job: name, Good: commits[0]})
		check(t, err)
		got := server.Ended(submitted.ID)
		told := strings.Contains(strings.Join(got.Notes, " "), "BISECTD_CACHE")
		if name == "sound" {
			if got.State != "no_regression" || told {
				t.Errorf("a cache that does no harm gave %s %q", got.Answer, got.Notes)
			}
		} else if len(got.Culprits) != 1 || *got.Culprits[0].Commit != commits[6] || !told {
			t.Errorf("%s: got %s %q", name, got.Answer, got.Notes)
		}
	}
}

func TestAValueThatRunsKeepInAFileClearsNoRange(t *testing.T) {
	if runtime.GOOS != "linux" || exec.CommandContext(t.Context(), "unshare", "-Urm", "true").Run() != nil {
		t.Skip("this system hides no file from a run")
	}
	server, dir := servertest.Start(t, servertest.Options{}), t.TempDir()
	for name, script := range map[string]string{
		"memo":  `read size runs <$0 || size=$((100 + 50 * $(ls | grep -c broken))); echo $size $((runs + 1)) >$0; echo size: $size kB`,
		"count": `read runs <$0; echo $((runs + 1)) >$0; echo size: 100 kB`,
	} {
		_, commits := server.Plant(name, servertest.Keys{"metric": "size", "command": []string{"sh", "-c", script, filepath.Join(dir, name)}})
		submitted, err := as(server, api.Operate).Submit(t.Context(), api.Request{Kind: record.Bisection, Job: name, Good: commits[0]})
		check(t, err)
		got := server.Ended(submitted.ID)
		told := strings.Contains(strings.Join(got.Notes, " "), dir)
		if name == "count" {
			if got.State != "no_regression" || told {
				t.Errorf("a file that does no harm gave %s %q", got.Answer, got.Notes)
			}
		} else if len(got.Culprits) != 1 || *got.Culprits[0].Commit != commits[6] || !told {
			t.Errorf("got %s %q", got.Answer, got.Notes)
		}
	}
}
