package web

import (
	"fmt"
	"net/http"
	"strings"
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

func TestAMetricThatCreepsBesideACulpritIsShownAsASlope(t *testing.T) {
	s := start(t, servertest.Options{})
	repo := gittest.New(t)
	var commits []string
	for n := range 41 {
		put := map[bool]string{false: "put: 100 ms\n", true: "put: 150 ms\n"}[n >= 13]
		commits = append(commits, repo.Commit(fmt.Sprint("Grow ", n), gittest.Files{"put": put, "size": fmt.Sprintf("size: %d kB\n", 100+n)}))
	}
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/two", servertest.Keys{"repo": repo.Dir, "command": []string{"cat", "put", "size"}, "metric": "*", "min_effect": "10%"})
	id, page := submitted(s, "two", commits[0], commits[40])
	s.Ended(id)
	v := signedIn(t, s, admin)
	v.expect(v.get(page), http.StatusOK, "<li>size 100 kB ▁", "█ 140 kB", "metric=size")
	drawn := []string{`"creep":{"first":1,"last":40}`, `"label":"in all"`, `"level":140000`, `"value":140000`}
	for i, text := range drawn {
		drawn[i] = strings.ReplaceAll(text, `"`, "&#34;")
	}
	v.expect(v.get(page+"?metric=size"), http.StatusOK, drawn...)
}
