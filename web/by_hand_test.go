package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/plain"
)

func TestBrowserTakesAPersonsRuns(t *testing.T) {
	s := start(t, servertest.Options{})
	_, commits := s.Plant("phone", servertest.Keys{"runner": "manual", "metric": "launch", "deterministic": true})
	id, page := submitted(s, "phone", commits[0], commits[len(commits)-1])
	b := chromium(t, s.URL)
	b.allow("status of 422")
	b.signIn(admin, page)
	b.see("#next-1", plain.Short(commits[0]))
	b.legible()

	// What is typed outlasts an update of the page, and a mistake is answered beside it.
	b.fill("#value-1 [name=value]", "soon")
	servertest.Call[api.Bisection](s, "POST", fmt.Sprintf("/bisections/%d/note", id), map[string]string{"reason": "on the old phone"})
	b.see("#activity", "on the old phone")
	b.holds("#value-1 [name=value]", "soon")
	b.click("#value-1 .primary")
	b.see("#value-1 [role=alert]", "not a number")
	b.fill("#value-1 [name=value]", "400 ms"+kb.Enter)
	b.see("#next-2", plain.Short(commits[len(commits)-1]))
	b.holds("#value-2 [name=value]", "")
	b.click("#skip-2 button")
	b.see("#next-3", "Test this by hand")
	b.open("/")
	b.see("#needs", "Waiting for a run by hand")

	if reply := s.Send(s.Token(api.Read), "GET", "/api/v1/runs/3/patch", nil); reply.Status != http.StatusForbidden {
		t.Errorf("a reader got a run's patch: %d", reply.Status)
	}
	next := servertest.Call[api.Bisection](s, "GET", fmt.Sprint("/bisections/", id), nil).Next
	if next == nil || next.Run != 3 || !strings.HasSuffix(next.Folder, "checkout") {
		t.Errorf("the next run is %+v", next)
	}
}
