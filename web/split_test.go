package web

import (
	"fmt"
	"net/http"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
)

func TestAButtonSplitsTheCulprit(t *testing.T) {
	s := start(t, servertest.Options{})
	_, commits := s.Plant("unit", servertest.Keys{"no_verify": true})
	id, page := submitted(s, "unit", commits[5], commits[6])
	s.Ended(id)
	v, split := signedIn(t, s, admin), fmt.Sprintf("/inquiries/%d/split", id)
	v.expect(v.get(page), http.StatusOK, `action="`+split+`"`)
	v.expect(v.get(page+"/patch"), http.StatusNotFound)
	if reply := s.Send(s.Token(api.Read), http.MethodPost, "/api/v1"+page+"/split", nil); reply.Status != http.StatusForbidden {
		t.Errorf("a reader's split gave %d", reply.Status)
	}

	v.expect(v.post(split, nil), http.StatusSeeOther)
	if parts := s.Ended(id).Culprits[0].Parts; len(parts) != 1 || parts[0].Path != "broken" {
		t.Errorf("the parts are %+v", parts)
	}
	v.expect(v.get(page), http.StatusOK, "1 of 2 files", "broken: added", "Find the files of", `href="`+page+`/patch"`)
	v.expect(v.get(page+"/patch"), http.StatusOK, "+++ b/broken")
}
