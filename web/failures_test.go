package web

import (
	"net/http"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
)

func TestAnotherFailureIsShownApartFromTheCulprit(t *testing.T) {
	s := start(t, servertest.Options{})
	repo := gittest.New(t)
	good := repo.Commit("Start", gittest.Files{"test.sh": "! cat stuck 2>/dev/null && ! cat reset 2>/dev/null"})
	repo.Commit("Reset", gittest.Files{"reset": "FAIL: <b>reset</b>\n"})
	bad := repo.Commit("Stick", gittest.Files{"stuck": "FAIL: pod stuck\n"})
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/two", servertest.Keys{"repo": repo.Dir, "command": []string{"sh", "test.sh"}, "deterministic": true})
	servertest.Call[api.Bisection](s, http.MethodPost, "/bisections", servertest.Keys{"job": "two", "good": good, "bad": bad})
	v := signedIn(t, s, admin)
	servertest.Eventually(t, "the answer", func() bool { return strings.Contains(v.get("/bisections/1").Body, "before it, and") })
	v.expect(v.get("/bisections/1"), http.StatusOK, "Another failure began at", "&lt;b&gt;reset", "Verified together")
	report := s.Send(servertest.AdminToken, http.MethodGet, "/api/v1/bisections/1/report", nil).Body
	if !strings.Contains(report, "Another failure began at") || strings.Count(report, "### Culprit") != 1 || !strings.Contains(report, "0 of 1 run failed") {
		t.Error(report)
	}
}
