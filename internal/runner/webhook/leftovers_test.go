package webhook_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/runner/remote"
)

func TestAVerdictThatACIMachineKeepsClearsNoRange(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	const memo = `exit $(cat ~/verdict || ls | grep -c broken | tee ~/verdict)`
	for name, script := range map[string]string{"memo": memo, "sound": `cat ~/data || echo >~/data`} {
		home, work := t.TempDir(), t.TempDir()
		c := startCI(t, func(ctx context.Context, number int, options remote.Options) {
			options.Environ, options.Dir = append(options.Environ, "HOME="+home), filepath.Join(work, fmt.Sprint(number))
			_ = remote.Exec(ctx, options)
		})
		_, commits := s.Plant(name, keys{"runner": "webhook", "webhook_url": c.url, "command": []string{"sh", "-c", script}})
		got := s.Ended(servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": name, "good": commits[0]}).ID)
		told := strings.Contains(strings.Join(got.Notes, " "), home)
		if name == "sound" {
			if got.State != "no_regression" || told {
				t.Errorf("a file that does no harm gave %s %q", got.Answer, got.Notes)
			}
		} else if len(got.Culprits) != 1 || got.Culprits[0].Suspects[0] != commits[6] || !told {
			t.Errorf("got %s %q", got.Answer, got.Notes)
		}
	}
}
