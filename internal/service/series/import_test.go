package series_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
)

func (p *project) load(table string) api.Imported {
	p.t.Helper()
	return servertest.Call[api.Imported](p.Server, http.MethodPost, "/jobs/nightly/history", table)
}

func TestImportedHistoryRaisesNothing(t *testing.T) {
	p := idle(t, keys{"auto_bisect": true})
	table := "commit;latency (ms);TestLogin\n"
	for i, commit := range slices.Backward(p.commits[:69]) {
		table += fmt.Sprintf("%s;%d,5;pass\n", commit[:10], 2000+i*7%10*10+i/culprit*1000)
	}
	table += strings.Repeat("f", 40) + ";;fail\n"
	if got := p.load(table); got.Results != 70 || got.Points != 139 || got.Gaps != 1 || got.LeftOut != 1 {
		t.Errorf("got %+v", got)
	}
	if again := p.load(table); again.Points != 0 || again.Repeated != 70 {
		t.Errorf("got %+v", again)
	}
	p.nights(69, 69, latency)
	p.tend()
	series := p.series("latency")
	if len(series.Points) != 70 || len(series.Changes) != 1 || series.Changes[0].Commit != p.commits[culprit] || len(p.regressions()) > 0 {
		t.Errorf("got %d points, changes %+v, regressions %+v", len(series.Points), series.Changes, p.regressions())
	}
}

func TestImportGathersRowsIntoRuns(t *testing.T) {
	p := idle(t, nil)
	p.repo.Tag("v1.0", p.commits[2])
	rows := "commit,metric,value,unit\nv1.0,latency,3,s\nA,latency,1,s\nA,heap,5,B\nA,latency,2000,ms\n"
	if got := p.load(strings.ReplaceAll(rows, "A", p.commits[1])); got.Results != 3 {
		t.Errorf("got %+v", got)
	}
	p.wantValues("latency", 1, 2, 3)
	p.wantValues("heap", 5)

	exported := p.Send(servertest.AdminToken, http.MethodGet, fmt.Sprintf("/api/v1/jobs/nightly/series/%d/csv", p.series("latency").ID), nil)
	if again := p.load(exported.Body); again.Points != 0 || again.Repeated != 3 {
		t.Errorf("its own export added %+v:\n%s", again, exported.Body)
	}
}

func TestARefusedImportStoresNothing(t *testing.T) {
	p := idle(t, nil)
	good := "commit,latency\n" + p.commits[1] + ",2 s\n"
	p.wantRefusal("/jobs/nightly/history", good+"1.2E+07,2 s\n", "line 3")
	p.wantRefusal("/jobs/nightly/history", good+",2 s\n", "line 3")
	p.wantRefusal("/jobs/nightly/history", "night,latency\n1,2\n2,3\n", "no column of commits")
	p.wantRefusal("/jobs/nightly/history", "", "no table found")
	if w := p.watch(); w.Results != 0 || w.Series != 0 {
		t.Errorf("got %+v", w)
	}
}

func TestImportSettlesDatesFromTheColumn(t *testing.T) {
	p := idle(t, nil)
	table := "commit,date,latency\n" + p.commits[1] + ",%s,1\n" + p.commits[2] + ",%s,2\n"
	p.wantRefusal("/jobs/nightly/history", fmt.Sprintf(table, "03/04/2025", "04/04/2025"), "may be 3 April or 4 March")
	p.load(fmt.Sprintf(table, "03/04/2025", "24/04/2025"))
	exported := p.Send(servertest.AdminToken, http.MethodGet, fmt.Sprintf("/api/v1/jobs/nightly/series/%d/csv", p.series("latency").ID), nil)
	if strings.Count(exported.Body, "2025-04-03T00:00:00Z") != 2 {
		t.Errorf("3 April is not both the run and its time:\n%s", exported.Body)
	}
	if again := p.load(fmt.Sprintf(table, "45750", "Apr 24 2025")); again.Repeated != 2 {
		t.Errorf("the same dates, respelled, gave %+v", again)
	}
}

func TestImportKnowsARunStoredUnderItsWrittenDate(t *testing.T) {
	p := idle(t, nil)
	p.load("commit,run,latency\n" + p.commits[1] + ",3/24/2025,1\n")
	if again := p.load("commit,date,latency\n" + p.commits[1] + ",3/24/2025,1\n"); again.Repeated != 1 {
		t.Errorf("got %+v", again)
	}
}
