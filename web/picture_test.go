package web

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/bisect"
	"bisectd/internal/git/gittest"
	"bisectd/internal/plain"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/service"
)

func pictureOf(t testing.TB, reply servertest.Reply) (p picture) {
	t.Helper()
	match := regexp.MustCompile(`data-picture="(.*?)"`).FindStringSubmatch(reply.Body)
	if match == nil {
		t.Fatalf("no picture in:\n%s", reply.Body)
	}
	check(t, json.Unmarshal([]byte(html.UnescapeString(match[1])), &p))
	return p
}

func TestPictureKeepsItsPositionsAcrossAWidening(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 20, 6)
	p.let(t, "open")
	id, page := submitted(p.Server, "nightly", p.commits[10], p.commits[20])
	v := signedIn(t, p.Server, admin)
	p.Ended(id)
	if cleared := pictureOf(t, v.get(page)); len(cleared.Gaps) > 0 {
		t.Errorf("nothing regressed, and the picture suspects %+v", cleared.Gaps)
	}
	v.expect(v.post(fmt.Sprintf("/inquiries/%d/widen", id), url.Values{"commits": {"10"}}), http.StatusSeeOther)
	p.Ended(id)

	now := pictureOf(t, v.get(page))
	if len(now.Flags) != 1 || now.Flags[0].First != -4 || now.Names[-4].Commit != plain.Short(p.culprit) {
		t.Errorf("the culprit is 4 commits before the good commit, and the picture has %+v", now.Flags)
	}
	var first step
	check(t, json.Unmarshal([]byte(v.expect(v.get(page+"/decisions/1"), http.StatusOK).Body), &first))
	then := first.Picture
	if then.Span.First != 0 || then.Span.Last != 10 || then.Names[0].Commit != plain.Short(p.commits[10]) || len(then.InFlight) != 1 || len(then.Points) > 0 {
		t.Errorf("the first step is %+v", then)
	}
}

func TestPictureNamesTheFirstOfAVariablesValues(t *testing.T) {
	s := start(t, servertest.Options{})
	s.Plant("values", servertest.Keys{"over": "V", "over_values": []string{"a", "b", "c"}, "deterministic": true, "command": []string{"sh", "-c", "test $V != c"}})
	id, page := submitted(s, "values", "", "main")
	s.Ended(id)
	if names := pictureOf(t, signedIn(t, s, admin).get(page)).Names; names[0].Commit != "V=a" || names[2].Commit != "V=c" {
		t.Errorf("the values are named %v", names)
	}
}

func TestSkippedCommitHasNoLevel(t *testing.T) {
	value := 2.5
	m := moment{service.Moment{Runs: []api.Run{{ID: 1, Commit: "a", Outcome: outcome.Pass, Value: &value}}}}
	m.Metric = &api.Metric{Name: "latency"}
	for verdict, fitted := range map[bisect.Verdict]bool{bisect.Good: true, bisect.Skipped: false} {
		drawn := m.points(api.Stage{Points: []api.StagePoint{{Candidate: api.Revision{Commit: "a"}, Verdict: verdict}}}, 0)[0]
		if (drawn.Level != nil) != fitted || len(drawn.Runs) != 1 {
			t.Errorf("a %s commit is drawn as %+v", verdict, drawn)
		}
	}
}

func TestVoidedRunsStayInThePicture(t *testing.T) {
	voided := func(id int64, commit string) api.Run {
		return api.Run{ID: id, Commit: commit, Outcome: outcome.Pass, Voided: true}
	}
	m := moment{service.Moment{Runs: []api.Run{voided(1, "b"), voided(2, "b"), voided(3, "c"), voided(4, "elsewhere")}}}
	stage := api.Stage{Points: []api.StagePoint{{At: 0, Candidate: api.Revision{Commit: "a"}}, {At: 2, Candidate: api.Revision{Commit: "c"}}}}
	points := m.withVoided(m.points(stage, 0), stage, service.Line{Commits: []string{"a", "b", "c"}})
	if got := fmt.Sprint(each(points, func(p point) [2]int { return [2]int{p.At, len(p.Runs)} })); got != "[[0 0] [1 2] [2 1]]" {
		t.Errorf("positions and their runs are %s", got)
	}
}

func TestRejectedRunsCountOnlyInTheReplay(t *testing.T) {
	p := plant(t, start(t, servertest.Options{}), "nightly", 8, 5)
	p.let(t, "open")
	id, page := p.bisect("nightly")
	p.Ended(id)
	decisions, err := p.Instance.Reader.Decisions(t.Context(), id, api.Paging{Limit: api.MaxPage})
	check(t, err)
	v := signedIn(t, p.Server, admin)
	v.expect(v.post(fmt.Sprintf("/inquiries/%d/reopen", id), url.Values{"reason": {"docs only"}}), http.StatusSeeOther)
	v.expect(v.post(fmt.Sprintf("/inquiries/%d/void", id), url.Values{"run": {"1"}, "reason": {"noise"}}), http.StatusSeeOther)
	p.Ended(id)

	const uncounted = `"uncounted":true`
	if now := html.UnescapeString(v.get(page).Body); strings.Count(now, uncounted) < 3 {
		t.Errorf("the voided run, the culprit's and its parent's are not all marked as uncounted:\n%s", now)
	}
	conclusion := decisions.Items[len(decisions.Items)-1].ID
	if then := v.expect(v.get(fmt.Sprint(page, "/decisions/", conclusion)), http.StatusOK).Body; strings.Contains(then, uncounted) {
		t.Errorf("the first conclusion counted every run, and its replay is %s", then)
	}
}

func TestPictureFollowsACulpritIntoItsBranch(t *testing.T) {
	s := start(t, servertest.Options{})
	repo := gittest.New(t)
	good := repo.Commit("Start", gittest.Files{"a": "b"})
	repo.Branch("topic", good)
	repo.Switch("topic")
	repo.Commit("Prepare", gittest.Files{"c": "d"})
	culprit := repo.Commit("Break it", gittest.Files{"broken": "yes"})
	repo.Commit("Go on", gittest.Files{"e": "f"})
	repo.Switch("main")
	parent := repo.Commit("Meanwhile", gittest.Files{"g": "h"})
	merge := repo.Merge("topic", "Merge the topic")
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/tests", servertest.Keys{"repo": repo.Dir, "command": []string{"test", "!", "-e", "broken"}, "deterministic": true})
	id, page := submitted(s, "tests", good, merge)
	s.Ended(id)

	v := signedIn(t, s, admin)
	main, branch := pictureOf(t, v.get(page)), pictureOf(t, v.get(page+"?stage=1"))
	if len(main.Flags) != 1 || main.Flags[0].First != 2 || main.Flags[0].Label != "merge "+plain.Short(merge) || !main.Scale.Rate {
		t.Errorf("the main line has %+v", main)
	}
	if len(branch.Flags) != 1 || branch.Flags[0].First != 2 || branch.Names[2].Commit != plain.Short(culprit) || branch.Names[0].Commit != plain.Short(parent) {
		t.Errorf("the branch has %+v", branch)
	}
}
