package web

import (
	"net/http"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/job"
	"bisectd/internal/service/forge/forgetest"
)

func TestAComparisonNamesAndOffersItsPatch(t *testing.T) {
	t.Setenv("FORGE_TOKEN", forgetest.Token)
	s := start(t, servertest.Options{})
	repo, commits := s.Plant("unit", servertest.Keys{"post_token": "FORGE_TOKEN", "forge": "github", "forge_url": forgetest.Start(t, job.GitHub).Page})
	patch := repo.Git("diff", commits[6], commits[5], "--", "broken") + "\n"
	servertest.Call[api.Comparison](s, http.MethodPost, "/comparisons", servertest.Keys{"job": "unit", "a": commits[9], "b": "/home/kim/<b>mend.patch", "b_patch": []byte(patch)})
	v := signedIn(t, s, admin)
	v.expect(v.get("/comparisons/1"), http.StatusOK, `href="/comparisons/1/patch"`, ">&lt;b&gt;mend.patch</a>")
	servertest.Eventually(t, "the word that a patch is not posted", func() bool {
		return strings.Contains(v.get("/comparisons/1").Body, "No comment is posted: B is a patch file")
	})
	if page := v.get("/comparisons/1/patch"); page.Body != patch {
		t.Errorf("the page gives %q", page.Body)
	}
	if got, err := s.Client.Patch(t.Context(), 1); err != nil || got.Name != "<b>mend.patch" || string(got.Content) != patch {
		t.Errorf("the API gives %q, %v", got, err)
	}
}
