package webhook_test

import (
	"context"
	"fmt"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/runner/remote"
)

func TestACIJobGetsAPackageAndItsSubmodule(t *testing.T) {
	t.Parallel()
	inner, lib, app := gittest.New(t), gittest.New(t), gittest.New(t)
	commits := inner.Line(4, func(i int) gittest.Files { return map[int]gittest.Files{2: {"broken": "yes\n"}}[i] })
	lib.Commit("Declare", gittest.Files{".gitmodules": fmt.Sprintf("[submodule \"inner\"]\npath = inner\nurl = %s\n", inner.Dir)})
	for i, commit := range []string{commits[0], commits[3]} {
		lib.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+",inner")
		lib.Git("commit", "--message=Move inner")
		lib.Tag(fmt.Sprint("v1.", i), "HEAD")
		app.Commit("Pin", gittest.Files{"app/requirements.txt": fmt.Sprint("lib==1.", i), "other/file": "left out\n"})
	}
	c := startCI(t, func(ctx context.Context, _ int, options remote.Options) {
		if err := remote.Exec(ctx, options); err != nil && ctx.Err() == nil {
			t.Error(err)
		}
	})
	s := servertest.Start(t, servertest.Options{})
	servertest.Call[api.Job](s, "PUT", "/jobs/job", keys{
		"repo": app.Dir, "runner": "webhook", "webhook_url": c.url, "deterministic": true, "no_verify": true, "sparse": []string{"app"},
		"dependency": []string{"lib=" + lib.Dir}, "dependency_use": `echo "LIB=$BISECTD_DEPENDENCY" >>"$BISECTD_ENV"`,
		"command": []string{"sh", "-c", `if [ -n "$LIB" ]; then test -d "$LIB/inner/counter" -a ! -e "$LIB/inner/broken"; else grep 1.0 app/requirements.txt; fi`},
	})
	b := s.Ended(servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": "job", "good": "HEAD~1"}).ID)
	if len(b.Culprits) != 1 {
		t.Fatalf("it ended as %+v", b)
	}
	if chain := b.Culprits[0].Dependency.Chain(); len(chain) != 2 || chain[1].Suspects[0] != commits[2] {
		t.Errorf("want %s two deep, got %+v, with the notes %q", commits[2], chain, b.Notes)
	}
}
