package bumps_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type (
	keys  = servertest.Keys
	files = gittest.Files
)

// library has five commits from v1.0.0 to v1.1.0, of which the third adds the file broken.
func library(t *testing.T) (repo *gittest.Repo, culprit string) {
	repo = gittest.New(t)
	commits := repo.Line(5, func(i int) files {
		return map[int]files{0: {"go.mod": "module example.com/lib\n"}, 2: {"broken": "yes\n"}}[i]
	})
	repo.Tag("v1.0.0", commits[0])
	repo.Tag("v1.1.0", commits[4])
	return repo, commits[2]
}

// bisect has an operator bisect a job on two commits, and wants the second named.
func bisect(t *testing.T, s *servertest.Server, before, after files, job keys) (api.Bisection, api.Culprit) {
	t.Helper()
	repo := gittest.New(t)
	good, bad := repo.Commit("Pin", before), repo.Commit("Bump", after)
	job["repo"], job["deterministic"], job["no_verify"] = repo.Dir, true, true
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/job", job)
	reply := s.Send(s.Token(api.Operate), http.MethodPost, "/api/v1/bisections", keys{"job": "job", "good": good})
	if reply.Status >= http.StatusMultipleChoices {
		t.Fatal(reply.Body)
	}
	b := s.Ended(1)
	if len(b.Culprits) != 1 || b.Culprits[0].Suspects[0] != bad {
		t.Fatalf("want %s, got %+v", bad, b)
	}
	return b, b.Culprits[0]
}

func sh(script string) []string { return []string{"sh", "-c", script} }

func TestAGoModuleIsReplacedByItsCheckout(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	lib, culprit := library(t)
	mod := func(version string) files {
		return files{"cmd/go.mod": "module m\n\nrequire example.com/lib " + version + "\n"}
	}
	b, c := bisect(t, s, mod("v1.0.0"), mod("v0.0.0-20260101000000-"+lib.Git("rev-parse", "HEAD")[:12]), keys{
		"dependency": []string{"example.com/lib=" + lib.Dir}, "env": []string{"GOPROXY=off"},
		"command": sh(`cd cmd; at=$(sed -n 's/.*lib => //p' go.mod); if [ -n "$at" ]; then test ! -e "$at/broken"; else grep v1.0.0 go.mod; fi`),
	})
	if d := c.Dependency; d == nil || d.Suspects[0] != culprit || d.Subject == "" || d.Repo != lib.Dir || c.GoOn != "" {
		t.Fatalf("want %s inside, got %+v, with the notes %q", culprit, d, b.Notes)
	}
	report := s.Send(servertest.AdminToken, http.MethodGet, "/api/v1/bisections/1/report", nil).Body
	for _, want := range []string{"#### Inside example.com/lib: `" + culprit[:7], "Bisect example.com/lib from v1.0.0"} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
}

func TestWhatCannotBeFollowedLeavesTheOuterAnswer(t *testing.T) {
	t.Parallel()
	lib, _ := library(t)
	for want, c := range map[string]struct{ repo, pinned, use string }{
		"version 7.0 has no tag in " + lib.Dir:      {lib.Dir, "lib==7.0", ""},
		"cannot go on into lib: ":                   {filepath.Join(t.TempDir(), "gone"), "lib==1.1.0", ""},
		"requirements.txt cannot be read: line 1":   {lib.Dir, "<<<<<<< HEAD", ""},
		"even 1.1.0 cannot be tested":               {lib.Dir, "lib==1.1.0", "exit 1"},
		"no exact version of a package that --depe": {lib.Dir, "lib>=1.1.0", ""},
	} {
		t.Run(c.pinned+c.use, func(t *testing.T) {
			t.Parallel()
			b, culprit := bisect(t, servertest.Start(t, servertest.Options{}), files{"requirements.txt": "lib==1.0.0\n"}, files{"requirements.txt": c.pinned},
				keys{"dependency": []string{"lib=" + c.repo}, "dependency_use": c.use, "command": sh("grep 1.0.0 requirements.txt")})
			if culprit.Dependency != nil || !strings.Contains(fmt.Sprint(b.Notes), want) {
				t.Errorf("it found %+v, with the notes %q; want nothing, and %q", culprit.Dependency, b.Notes, want)
			}
		})
	}
}

func TestAnOperatorNamesNoRepository(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true})
	_, commits := s.Plant("job", nil)
	token := s.Token(api.Operate)
	for key, value := range (keys{"dependency": []string{"lib=" + t.TempDir()}, "dependency_use": "true"}) {
		if reply := s.Send(token, http.MethodPost, "/api/v1/bisections", keys{"job": "job", "good": commits[0], key: value}); reply.Status != http.StatusForbidden {
			t.Errorf("%s gave %d %s", key, reply.Status, reply.Body)
		}
	}
}
