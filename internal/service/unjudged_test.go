package service_test

import (
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/record"
)

func TestAChangeThatTheVerdictHidesIsInTheAnswer(t *testing.T) {
	server := servertest.Start(t, servertest.Options{})
	for name, c := range map[string]struct {
		keys        servertest.Keys
		state, says string
	}{
		"median": {servertest.Keys{"metric": "size", "results": []string{"*.out"}, "command": []string{"sh", "-c",
			`echo size: 1 kB >read.out; echo size: 2 kB >scan.out; echo size: $((3 + $(ls | grep -c broken))) kB >write.out`}}, "inconclusive", `"size in write"`},
		"both": {servertest.Keys{"command": []string{"sh", "-c", `echo '--- FAIL: TestLease (0.00s)'`}}, "no_regression", ""},
		"pipe": {servertest.Keys{"command": []string{"sh", "-c", `[ ! -e broken ] || echo '--- FAIL: TestLease (0.00s)'`}}, "inconclusive", "TestLease failed"},
	} {
		c.keys["deterministic"] = true
		_, commits := server.Plant(name, c.keys)
		submitted, err := as(server, api.Operate).Submit(t.Context(), api.Request{Kind: record.Bisection, Job: name, Good: commits[0]})
		check(t, err)
		if got := server.Ended(submitted.ID); got.State != c.state || !strings.Contains(got.Answer, c.says) {
			t.Errorf("%s: got %s, %s", name, got.State, got.Answer)
		}
	}
}
