package kube_test

import (
	"context"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/runner"
	"bisectd/internal/runner/kube"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/runner/remote"
	"bisectd/internal/runner/remote/remotetest"
	"bisectd/internal/runner/runnertest"
)

// scenarios are played on a real cluster and on the stand-in alike.
var scenarios = []struct {
	name string
	play func(*bed)
}{
	{"a whole bisection", wholeBisection},
	{"a restart in the middle of a run", restart},
	{"a deleted pod", func(b *bed) { lostPod(b, "DELETE pods/NAME", "the pod was deleted") }},
	{"an evicted pod", func(b *bed) { lostPod(b, "POST pods/NAME/eviction", "Eviction") }},
	{"a missing image", missingImage},
	{"an unschedulable pod", unschedulable},
	{"an exceeded quota", exceededQuota},
	{"running out of memory", outOfMemory},
	{"a timeout", timeout},
	{"a cancel", cancel},
}

func TestStandIn(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.play(newBed(t, standIn(t)))
		})
	}
}

func TestCluster(t *testing.T) {
	site := realCluster(t)
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.play(newBed(t, site))
		})
	}
}

func wholeBisection(b *bed) {
	id, culprit := b.bisect(keys{"deterministic": false, "min_runs": 3, "slots": 4, "build": "sleep 0.2; echo $BISECTD_TREE >built", "setup": `test "$(cat built)" = $BISECTD_TREE`})
	found := b.ended(id)
	if len(found.Culprits) != 1 || found.Culprits[0].Suspects[0] != culprit || found.Runs < 15 {
		b.Fatalf("want %s after 15 runs or more, got %+v", culprit, found)
	}
	if verified := found.Culprits[0].Verified; verified == nil || !*verified {
		b.Error("the tree with the culprit reverted did not pass")
	}
	runs, err := b.server.Instance.Store.Evidence(context.Background(), id)
	check(b, err)
	builds := map[string]int{}
	for _, run := range runs {
		if run.Reading != nil && run.Reading.BuildSeconds > 0 && !run.OwnCache {
			if builds[run.Candidate.Key()]++; builds[run.Candidate.Key()] > 1 {
				b.Errorf("%s was built again", run.Candidate.Key())
			}
		}
	}
	if len(builds) < 3 {
		b.Errorf("only %v were built", builds)
	}
	b.Logf("%d Jobs, and %d trees", found.Runs, len(builds))
	b.expectNothingLeft()
}

func restart(b *bed) {
	id, _ := b.bisect(keys{"command": sh("echo before; sleep 3; echo after")})
	b.awaitOutput("before")
	jobs := b.names("jobs")
	b.server.Stop()
	if left := b.names("jobs"); !slices.Equal(left, jobs) {
		b.Errorf("of %v, the server left %v", jobs, left)
	}
	b.serve()
	if run := b.awaitOutcome(); run.Outcome != outcome.Pass || len(run.Attempts) != 1 || b.log(1) != "before\nafter\n" {
		b.Errorf("the run is %+v, with the log %q", run, b.log(1))
	}
	b.cancel(id)
}

func lostPod(b *bed, request, reason string) {
	id, _ := b.bisect(keys{"command": sh("echo ready; sleep 600"), "teardown": "echo torn down"})
	b.awaitOutput("ready")
	name := b.names("pods")[0]
	var body any
	if strings.HasSuffix(request, "eviction") {
		body = keys{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": keys{"name": name}}
	}
	b.must(strings.Replace(request, "NAME", name, 1), body, nil)
	run := b.await("a second attempt", func(run api.RunDetail) bool { return len(run.Attempts) == 2 })
	b.expect("the first attempt's end", run.Attempts[0].Ending+" "+run.Attempts[0].Detail, "infrastructure", reason)
	b.expect("its log", b.log(1), "ready", "torn down")
	b.cancel(id)
}

func missingImage(b *bed) {
	id, _ := b.bisect(keys{"image": "localhost/absent:{{commit:7}}", "silence_timeout": "2s", "retries": 0})
	b.awaitReason("localhost/absent:")
	run := b.awaitOutcome()
	b.expect("the run's end", string(run.Outcome)+" "+run.Detail, "infrastructure", "ImagePull", "localhost/absent:"+run.Commit[:7])
	b.cancel(id)
}

func unschedulable(b *bed) {
	id, _ := b.bisect(keys{"node_selector": []string{"size=huge"}, "wait_timeout": "4s", "retries": 0})
	run := b.awaitOutcome()
	b.expect("the run's end", string(run.Outcome)+" "+run.Detail, "infrastructure", "did not start within 4s", "Unschedulable: 0/")
	b.cancel(id)
}

func exceededQuota(b *bed) {
	b.must("POST resourcequotas", keys{"metadata": keys{"name": "none"}, "spec": keys{"hard": keys{"pods": "0"}}}, nil)
	id, _ := b.bisect(nil)
	b.awaitReason("quota")
	b.must("DELETE resourcequotas/none", nil, nil)
	if run := b.awaitOutcome(); run.Outcome != outcome.Pass || len(run.Attempts) != 1 || run.Waiting != "" {
		b.Errorf("the run is %+v", run)
	}
	b.cancel(id)
}

func outOfMemory(b *bed) {
	command := sh(`exec awk 'BEGIN { for (s = "x"; ; s = s s) {} }'`)
	if b.standIn != nil {
		command = sh("echo ready; sleep 600")
	}
	id, _ := b.bisect(keys{"command": command, "build": "true", "resource": []string{"memory=128Mi"}})
	if b.standIn != nil {
		b.awaitOutput("ready")
		b.standIn.KillForMemory()
	}
	if run := b.awaitOutcome(); run.Outcome != outcome.Failure || run.Detail != "the command ran out of memory" || len(run.Attempts) != 1 {
		b.Errorf("the run is %+v", run)
	}
	b.cancel(id)
}

func timeout(b *bed) {
	id, _ := b.bisect(keys{"command": sh("echo ready; sleep 600"), "timeout": "1s"})
	b.awaitOutput("ready")
	first := b.names("pods")
	if run := b.awaitOutcome(); run.Outcome != outcome.Timeout {
		b.Errorf("the run is %+v", run)
	}
	servertest.Eventually(b, "its pod to go", func() bool { return len(first) == 0 || !slices.Contains(b.names("pods"), first[0]) })
	b.expect("its log", b.log(1), "ready", "timeout of 1s")
	b.cancel(id)
}

func cancel(b *bed) {
	b.must("POST secrets", keys{"metadata": keys{"name": "access"}, "stringData": keys{"KEY": "not-for-the-log"}}, nil)
	id, _ := b.bisect(keys{"command": sh(`echo "ready with $KEY, ticket ${BISECTD_TICKET:-hidden}"; sleep 600`), "teardown": "echo torn down", "kube_secret": []string{"access"}})
	b.awaitOutput("ready")
	b.cancel(id)
	b.await("its end", func(run api.RunDetail) bool { return run.Attempts[0].Ending == "interrupted" })
	b.expect("its log", b.log(1), "ready with ***, ticket hidden", "torn down")
}

func TestLostNodeEndsInARetry(t *testing.T) {
	t.Parallel()
	b := newBed(t, standIn(t))
	id, _ := b.bisect(keys{"command": sh("echo ready; sleep 600"), "silence_timeout": "3s"})
	b.awaitOutput("ready")
	b.standIn.LoseNode()
	run := b.await("a second attempt", func(run api.RunDetail) bool { return len(run.Attempts) == 2 })
	b.expect("the first attempt's end", run.Attempts[0].Detail, "nothing was heard", "node node1 is not ready")
	b.cancel(id)
}

func TestOutageOfTheAPICostsNoAttempt(t *testing.T) {
	t.Parallel()
	b := newBed(t, standIn(t))
	b.standIn.SetAway(true)
	gate := t.TempDir() + "/open"
	id, _ := b.bisect(keys{"command": sh("echo ready; until [ -e " + gate + " ]; do sleep 0.1; done")})
	b.awaitReason("etcd has no leader")
	b.standIn.SetAway(false)
	b.awaitOutput("ready")
	b.standIn.SetAway(true)
	check(t, os.WriteFile(gate, nil, 0o600))
	if run := b.awaitOutcome(); run.Outcome != outcome.Pass || len(run.Attempts) != 1 {
		t.Errorf("the run is %+v", run)
	}
	b.standIn.SetAway(false)
	b.cancel(id)
}

func TestImageForEachCommitVerifiesNothing(t *testing.T) {
	t.Parallel()
	b := newBed(t, standIn(t))
	b.serve()
	// The stand-in's pods start in this package's folder, as a real one does in its image's.
	list := t.TempDir() + "/bad"
	repo, commits := b.server.Plant("job", b.keys(keys{"image": b.image + ":{{commit}}", "command": sh("test -e kube_test.go && ! grep -q $BISECTD_COMMIT " + list)}))
	check(t, os.WriteFile(list, []byte(strings.Join(commits[6:], "\n")), 0o600))
	found := b.server.Ended(servertest.Call[api.Bisection](b.server, "POST", "/bisections", keys{"job": "job", "good": commits[0]}).ID)
	if len(found.Culprits) != 1 || found.Culprits[0].Suspects[0] != commits[6] || found.Culprits[0].Verified != nil {
		t.Errorf("found %+v", found)
	}
	b.expectRefusal(keys{"repo": repo.Dir, "image": b.image + ":{{commit}}", "revert": commits[3:4]}, "cannot carry")
}

func TestASettingChoosesTheImage(t *testing.T) {
	t.Parallel()
	b := newBed(t, standIn(t))
	b.serve()
	images := []string{b.image + ":1", "localhost/absent:2", b.image + ":3"}
	b.server.Plant("job", b.keys(keys{
		"image": "{{IMAGE}}", "over": "IMAGE", "over_values": images, "silence_timeout": "2s", "retries": 0, "command": sh("test $IMAGE = " + images[0]),
	}))
	found := b.ended(servertest.Call[api.Bisection](b.server, "POST", "/bisections", keys{"job": "job"}).ID)
	if want := []string{"IMAGE=" + images[1], "IMAGE=" + images[2]}; len(found.Culprits) != 1 || !slices.Equal(found.Culprits[0].Suspects, want) {
		t.Errorf("want the suspects %v, got %+v", want, found)
	}
}

func (b *bed) expectRefusal(further keys, parts ...string) {
	b.Helper()
	all := b.keys(keys{"repo": b.TempDir(), "command": sh("true")})
	for name, value := range further {
		all[name] = value
	}
	reply := b.server.Send(servertest.AdminToken, "PUT", "/api/v1/jobs/refused", all)
	if reply.Status != http.StatusUnprocessableEntity {
		b.Errorf("%v gave %d %s", further, reply.Status, reply.Body)
	}
	b.expect("the refusal", reply.Body, parts...)
}

func TestRefusesWhatCannotRunWhenItIsSaved(t *testing.T) {
	t.Parallel()
	b := newBed(t, standIn(t))
	b.serve()
	repo, _ := b.server.Plant("fine", b.keys(nil))
	for want, further := range map[string]keys{
		"spec.containers[0].resource": {"pod_template": keys{"spec": keys{"containers": []keys{{"resource": "4Gi"}}}}},
		"4GB":                         {"resource": []string{"memory=4GB"}},
		"there is no pool":            {"pool": "absent"},
		"kube_secret":                 {"secret": []string{"TOKEN"}, "pod_template": nil},
		"pods cannot reach bisectd":   {"pod_template": nil},
		"cannot use the kubeconfig":   {"kube_context": "absent"},
	} {
		further["repo"] = repo.Dir
		b.expectRefusal(further, want)
	}
	strict := standIn(t)
	strict.standIn.Denied = []string{"delete jobs", "watch pods"}
	b.expectRefusal(keys{"repo": repo.Dir, "kubeconfig": strict.kubeconfig}, "may not delete jobs, watch pods", "deploy/rbac.yaml")
	if left := b.leftovers(); len(left) > 0 {
		t.Errorf("checking made %v", left)
	}
}

func TestConformance(t *testing.T)        { conform(t, standIn(t)) }
func TestClusterConformance(t *testing.T) { conform(t, realCluster(t)) }

func conform(t *testing.T, s site) {
	t.Setenv(runnertest.SecretName, runnertest.SecretValue) // The stand-in's pods are this process.
	b, program := newBed(t, s), &remote.Program{Path: os.Getenv(remote.ProgramVariable)}
	b.must("POST secrets", keys{"metadata": keys{"name": "suite"}, "stringData": keys{runnertest.SecretName: runnertest.SecretValue}}, nil)
	gateway := remotetest.Start(t, s.host, program)
	runnertest.Run(t, runnertest.Harness{
		Adopts: true,
		New: func(*testing.T) runner.Runner {
			r := kube.New(program)
			b.Cleanup(r.Close) // The suite's own clean-up still needs it.
			return r
		},
		Connect: func(ctx context.Context, _ *testing.T, launch *runner.Launch) {
			launch.Place.Pod = b.pod()
			launch.Place.KubeSecret = []string{"suite"}
			gateway.Connect(ctx, launch)
		},
		Leftovers: func(_ *testing.T, launch runner.Launch) []string {
			return slices.DeleteFunc(b.leftovers(), func(name string) bool { return !strings.HasPrefix(name, launch.Name) })
		},
	})
	b.expectNothingLeft()
}
