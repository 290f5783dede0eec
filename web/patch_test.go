package web

import (
	"net/http"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
)

func TestAComparisonNamesAndOffersItsPatch(t *testing.T) {
	t.Parallel()
	s := start(t, servertest.Options{})
	repo, commits := s.Plant("unit", nil)
	patch := repo.Git("diff", commits[6], commits[5], "--", "broken") + "\n"
	servertest.Call[api.Comparison](s, http.MethodPost, "/comparisons", servertest.Keys{"job": "unit", "a": commits[9], "b": "/home/kim/<b>mend.patch", "b_patch": []byte(patch)})
	v := signedIn(t, s, admin)
	v.expect(v.get("/comparisons/1"), http.StatusOK, `href="/comparisons/1/patch"`, ">&lt;b&gt;mend.patch</a>")
	if page := v.get("/comparisons/1/patch"); page.Body != patch {
		t.Errorf("the page gives %q", page.Body)
	}
	if got, err := s.Client.Patch(t.Context(), 1); err != nil || got.Name != "<b>mend.patch" || string(got.Content) != patch {
		t.Errorf("the API gives %q, %v", got, err)
	}
}
