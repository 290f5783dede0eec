package inquiries_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git"
	"bisectd/internal/git/gittest"
	"bisectd/internal/job"
	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestAScriptThatCommitsBetweenTheEndsLackIsCarried(t *testing.T) {
	const script, culprit = "#!/bin/sh\ntest ! -e bug\n", 13
	server, repo := servertest.Start(t, servertest.Options{}), gittest.New(t)
	commits := repo.Line(16, func(i int) gittest.Files {
		return map[int]gittest.Files{0: {"test.sh": script}, 3: {"test.sh": gittest.Deleted}, 12: {"test.sh": script}, culprit: {"bug": "yes\n"}}[i]
	})
	bisect := func(name string, files []job.File, good int) (api.Bisection, []job.File) {
		keys := servertest.Keys{"repo": repo.Dir, "command": []string{"./test.sh"}, "deterministic": true, "no_verify": true, "files": files}
		servertest.Call[api.Job](server, http.MethodPut, "/jobs/"+name, keys)
		id := servertest.Call[api.Bisection](server, http.MethodPost, "/bisections", servertest.Keys{"job": name, "good": commits[good]}).ID
		inquiry, err := server.Instance.Store.Inquiry(t.Context(), id)
		if err == nil {
			files, err = server.Instance.Store.Files(t.Context(), inquiry.ConditionsID)
		}
		if err != nil {
			t.Fatal(err)
		}
		return server.Ended(id), files
	}
	sent := []job.File{{Role: job.Script, Path: "test.sh", Mode: git.Executable, Content: []byte(script)}}
	for name, c := range map[string]struct {
		sent          []job.File
		good, carried int
	}{
		"from-the-caller":    {sent, 0, 1},
		"from-the-newer-end": {[]job.File{}, 0, 1},
		"on-every-commit":    {sent, 12, 0},
	} {
		found, carried := bisect(name, c.sent, c.good)
		if len(found.Culprits) != 1 || found.Culprits[0].Suspects[0] != commits[culprit] || len(carried) != c.carried {
			t.Errorf("%s: %s with %d files carried: %s", name, found.State, len(carried), found.Reason)
		}
		if c.good == 0 {
			continue
		}
		reply := server.Send(servertest.AdminToken, http.MethodPost, fmt.Sprintf("/api/v1/bisections/%d/widen", found.ID), servertest.Keys{"commits": 5})
		if reply.Status != http.StatusConflict || !strings.Contains(reply.Body, "lack test.sh") {
			t.Errorf("widening to commits without the script gave %d %.200s", reply.Status, reply.Body)
		}
	}
}
