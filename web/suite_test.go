package web

import (
	"fmt"
	"net/http"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
)

func TestEachCulpritIsShownInAMetricThatItMoved(t *testing.T) {
	s := start(t, servertest.Options{})
	repo := gittest.New(t)
	good := repo.Commit("Start", gittest.Files{"scan": "scan: 100 ms\n", "allocs": "allocs: 120 allocs\n"})
	repo.Commit("Slow", gittest.Files{"scan": "scan: 150 ms\n"})
	bad := repo.Commit("Allocate", gittest.Files{"allocs": "allocs: 130 allocs\n"})
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/two", servertest.Keys{"repo": repo.Dir, "command": []string{"cat", "scan", "allocs"}, "metric": "*"})
	_, page := submitted(s, "two", good, bad)
	var b api.Bisection
	servertest.Eventually(t, "the answer", func() bool {
		b = servertest.Call[api.Bisection](s, http.MethodGet, page, nil)
		return b.Ended()
	})
	if len(b.Culprits) != 2 {
		t.Fatal(b.Answer)
	}
	v := signedIn(t, s, admin)
	v.expect(v.get(page), http.StatusOK, `>scan</abbr>`, `>allocs</abbr>`, `"number">150 ms</td><td class="number">120 allocs<`, "Bisect the range: scan")
	v.expect(v.get(page), http.StatusOK, ">scan rose from", "<dt>scan</dt>", ">allocs 120 allocs →")
	for i, figures := range [][]string{{`"figure">100 ms`, `"figure">150 ms`}, {`"figure">120 allocs`, `"figure">130 allocs`}} {
		pair := fmt.Sprintf("/runs/%d/versus/%d", *b.Culprits[i].GoodRun, *b.Culprits[i].BadRun)
		v.expect(v.get(pair), http.StatusOK, append(figures, "Good side", "Bad side")...)
	}
}
