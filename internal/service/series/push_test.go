package series_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
)

func junit(failing string, tests ...string) string {
	xml := "<testsuite>"
	for _, test := range tests {
		failure := map[bool]string{true: "<failure/>"}[test == failing]
		xml += fmt.Sprintf("<testcase name=%q>%s</testcase>", test, failure)
	}
	return xml + "</testsuite>"
}

func TestResultsComeLateTwiceAndInOtherUnits(t *testing.T) {
	p := idle(t, nil)
	p.push(p.commits[9], "run=a", "latency: 3 s")
	p.push(p.commits[1][:9], "run=b", "latency: 1000 ms")
	if again := p.push(p.commits[1], "run=b", "latency: 1000 ms"); !again.Repeated || !again.Pending {
		t.Errorf("got %+v", again)
	}
	p.tend()
	p.push(strings.ToUpper(p.commits[5][:7]), "", "latency: 2 s")
	p.push(p.commits[5], "", "latency: 2 s")
	p.wantValues("latency", 1, 2, 3)
}

func TestAStoredSeriesTakesTheDirectionOfItsResults(t *testing.T) {
	p := idle(t, nil)
	p.push(p.commits[1], "run=a", "GFLOPS: 30")
	p.sql(`UPDATE series SET worse = 'higher'`)
	p.push(p.commits[2], "run=b", "GFLOPS: 31")
	p.tend()
	if got := p.series("GFLOPS").Worse; got != "lower" {
		t.Errorf("worse is %s", got)
	}
}

func TestSeveralFilesAreOneRun(t *testing.T) {
	p := idle(t, nil)
	at := p.commits[3]
	p.push(at, "run=7", "latency: 1 s\nlatency: 2 s")
	p.push(at, "run=7", "latency: 9 s\nheap: NaN")
	p.push(at, "run=7&outcome=failure", junit("TestA", "TestA"))
	p.push(at, "run=7&outcome=pass", junit("", "TestA", "TestB"))
	last := p.push(at, "run=7&outcome=pass", "latency: 9 s\nheap: NaN")
	p.push(at, "run=8&outcome=pass", "")
	p.push(at, "run=9", "latency: 50 s")
	lost := p.push(at, "run=9&outcome=infrastructure", "")
	p.tend()
	p.wantValues("latency", 2)
	p.wantValues("TestA", 1)
	p.wantValues("TestB", 0)
	p.wantValues("outcome", 1, 0)
	if last.Outcome != "failure" || last.Points != 4 || len(last.Notes) != 1 || !strings.Contains(lost.LeftOut, "infrastructure") {
		t.Errorf("got %+v and %+v", last, lost)
	}
}

func TestARefusedPushStoresNothing(t *testing.T) {
	p := idle(t, nil)
	p.push(p.commits[0], "run=0", "latency: 2 s")
	path := "/jobs/nightly/results?run=1&commit="
	p.wantRefusal(path+p.commits[1], "heap: 3 MB\nlatency: 2 MB", "do not convert")
	p.wantRefusal(path+p.commits[1], `<testsuite><testcase name="a"/>`, "line 1")
	p.wantRefusal(path+p.commits[1], "", "no outcome")
	p.wantRefusal(path+p.commits[1]+"&outcome=green", "", "outcome")
	p.wantRefusal(path+"main", "latency: 2 s", "not a hash")
	p.wantRefusal(path, "latency: 2 s", "commit is missing")
	p.wantRefusal("/jobs/other/results?commit="+p.commits[1], "latency: 2 s", "no job")
	if w := p.watch(); w.Results != 1 || w.Series != 1 {
		t.Errorf("got %+v", w)
	}

	servertest.Call[any](p.Server, http.MethodDelete, fmt.Sprint("/jobs/nightly/series/", p.series("latency").ID), nil)
	p.push(p.commits[1], "run=1", "latency: 2 B")
	p.tend()
	p.wantValues("latency", 2)
	servertest.Call[any](p.Server, http.MethodDelete, "/jobs/nightly", nil)
	p.sql(`DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM points); END $$`)
}

func TestResultsFollowTheBranch(t *testing.T) {
	p := idle(t, keys{"branch": "main"})
	wantLeftOut := func(words ...string) {
		t.Helper()
		p.sql(`UPDATE watches SET fetch_at = now()`)
		p.tend()
		got := get[api.Page[api.RunResult]](p, "/jobs/nightly/results?left_out=true").Items
		if len(got) != len(words) {
			t.Fatalf("left out: %+v, want %q", got, words)
		}
		for i, result := range got {
			if !strings.Contains(result.LeftOut, words[i]) {
				t.Errorf("got %q, want %q", result.LeftOut, words[i])
			}
		}
	}
	p.push(p.commits[10], "run=1", "latency: 1 s")
	p.push(p.commits[69], "run=2", "latency: 2 s")
	elsewhere := p.repo.Clone()
	p.push(elsewhere.Line(1, nil)[0], "run=3", "latency: 3 s")
	wantLeftOut("not on the first-parent line of main")

	p.repo.Git("pull", "-q", "--ff-only", elsewhere.Dir)
	wantLeftOut()
	p.wantValues("latency", 1, 2, 3)

	p.repo.Git("reset", "-q", "--hard", p.commits[60])
	p.push(p.repo.Commit("Rewritten", nil), "run=4", "latency: 4 s")
	wantLeftOut("force-push", "force-push")
	p.wantValues("latency", 1, 4)

	p.repo.Git("branch", "-m", "trunk")
	p.push(p.repo.Commit("Renamed", nil), "run=5", "latency: 5 s")
	wantLeftOut("if it was renamed, set the job's branch", "force-push", "force-push")
	p.save(keys{"branch": "trunk"})
	p.tend()
	p.wantValues("latency", 1, 4, 5)
	if w := p.watch(); w.Problem != "" || w.Head.Subject != "Renamed" {
		t.Errorf("got %+v", w)
	}
}

func TestResultsWaitForTheRepository(t *testing.T) {
	p := idle(t, nil)
	p.push(p.commits[1], "run=1", "latency: 1 s")
	rename := func(from, to string) {
		if err := os.Rename(p.repo.Dir+from, p.repo.Dir+to); err != nil {
			t.Fatal(err)
		}
	}
	rename("", ".away")
	p.tend()
	if w := p.watch(); w.Problem == "" || w.LeftOut != 1 {
		t.Errorf("got %+v", w)
	}
	rename(".away", "")
	servertest.Eventually(t, "the next fetch", func() bool {
		p.tend()
		return p.watch().LeftOut == 0
	})
}

func TestFlakyTestsByFlips(t *testing.T) {
	p := idle(t, nil)
	for i, failing := range []string{"", "Often", "Once", "Often", "", "Mended", "Mended", "Mended", "Often", ""} {
		p.push(p.commits[i], "run=1", junit(failing, "Never", "Once", "Often", "Mended"))
	}
	p.tend()
	var got string
	for _, test := range get[api.Page[api.Series]](p, "/jobs/nightly/series?flaky=true").Items {
		got += fmt.Sprintf("%s %d/%d ", test.Name, test.Failures, test.Runs)
	}
	if got != "Often 3/10 Once 1/10 " {
		t.Errorf("got %s", got)
	}
	first := get[api.Page[api.Series]](p, "/jobs/nightly/series?search=EN&limit=1")
	second := get[api.Page[api.Series]](p, "/jobs/nightly/series?search=EN&limit=1&cursor="+*first.Next)
	if first.Items[0].Name != "Mended" || second.Items[0].Name != "Often" || second.Next != nil {
		t.Errorf("got %+v and %+v", first, second)
	}
}
