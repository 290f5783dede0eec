package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"bisectd/internal/job"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
)

func TestJobKeepsTheTemplateAndAddsTheKeys(t *testing.T) {
	var template job.PodTemplate
	if err := yaml.Unmarshal([]byte(`
metadata: {labels: {team: perf}}
spec:
  nodeSelector: {disk: ssd}
  containers:
    - name: bench
      image: app:{{commit:7}}
      env: [{name: KEY, valueFrom: {secretKeyRef: {name: access, key: key}}}]
    - {name: database, image: postgres}`), &template); err != nil {
		t.Fatal(err)
	}
	place := job.Place{Pod: job.Pod{PodTemplate: template, Resource: []string{"memory=1Gi", "nvidia.com/gpu=1"}, Label: []string{"queue=slow"}, ServiceAccount: "tester"}}
	made, err := newJob(runner.Launch{
		Name: "bisectd-1", Place: place.On(job.Member{NodeSelector: []string{"rack=7"}}),
		Order: attempt.Order{Commit: "0123456789", Teardown: "true", Timeouts: map[attempt.Phase]time.Duration{attempt.Teardown: time.Minute}},
	}, "digest")
	if err != nil {
		t.Fatal(err)
	}
	spec := made.Spec.Template.Spec
	run, fetch := spec.Containers[0], spec.InitContainers[0]
	got := fmt.Sprintln(made.Labels["team"], made.Labels["queue"], spec.NodeSelector, spec.ServiceAccountName, *spec.TerminationGracePeriodSeconds,
		run.Image, run.Env[1].Value, run.Env[2].Name, len(run.Resources.Limits), len(fetch.Resources.Limits), spec.Containers[1].Command)
	if want := "perf slow map[disk:ssd rack:7] tester 90 app:0123456 app:0123456 BISECTD_MASK_KEY 2 1 []\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestOnlyAKillForMemoryCountsAgainstTheCommit(t *testing.T) {
	const killed = `containerStatuses: [{name: run, state: {terminated: {reason: OOMKilled, exitCode: 137}}}]`
	for status, want := range map[string]string{
		killed: "ended true the pod exited 137 (OOMKilled)",
		killed + `, reason: Evicted, message: The node was low on memory`:                                                                  "ended false Evicted: The node was low on memory",
		killed + `, conditions: [{type: DisruptionTarget, status: "True", reason: PreemptionByScheduler}]`:                                 "ended false PreemptionByScheduler",
		strings.Replace(killed, "137", "1", 1):                                                                                             "ended false the pod exited 1",
		`phase: Failed, init` + strings.Replace(killed, "c", "C", 1):                                                                       "ended false init container run exited 137",
		`containerStatuses: [{name: sidecar, state: {terminated: {reason: OOMKilled, exitCode: 137}}}, {name: run, state: {running: {}}}]`: "running false",
		`containerStatuses: [{name: run, state: {terminated: {exitCode: 255, message: "exec /bisectd/bisectd: exec format error"}}}]`:      "ended false the pod exited 255 (exec /bisectd/bisectd: exec format error); the image cannot run",
	} {
		pod := &corev1.Pod{}
		pod.Annotations = map[string]string{containerAnnotation: "run"}
		if err := yaml.UnmarshalStrict([]byte("{spec: {containers: [{name: run, resources: {limits: {memory: 1Gi}}}]}, status: {"+status+"}}"), pod); err != nil {
			t.Fatal(err)
		}
		seen := observation{pod: pod}.status()
		if got := fmt.Sprintln(seen.Stage, seen.OutOfMemory, seen.Reason); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %swant %s", status, got, want)
		}
		pod.Spec.Containers[0].Resources.Limits = nil
		if seen := (observation{pod: pod}).status(); seen.OutOfMemory {
			t.Errorf("with no limit of its own, %s counts against the commit", status)
		}
	}
}

func TestFetcherSaysThatItIsNotRoot(t *testing.T) {
	for user, want := range map[*int64]bool{nil: true, new(int64(1000)): true, new(int64(0)): false} {
		said := fetcher("", "digest", corev1.ResourceRequirements{}, &corev1.PodSecurityContext{RunAsUser: user}).SecurityContext.RunAsNonRoot
		if got := said != nil && *said; got != want {
			t.Errorf("for user %v, runAsNonRoot is %v", user, got)
		}
	}
}

func TestOpenShiftChoosesTheUser(t *testing.T) {
	for _, openShift := range []bool{false, true} {
		var made batchv1.Job
		mux := http.NewServeMux()
		mux.HandleFunc("POST /apis/batch/v1/namespaces/runs/jobs", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if err := cmp.Or(json.NewDecoder(r.Body).Decode(&made), json.NewEncoder(w).Encode(&made)); err != nil {
				t.Error(err)
			}
		})
		if openShift {
			mux.HandleFunc("GET /apis/security.openshift.io", func(http.ResponseWriter, *http.Request) {})
		}
		server := httptest.NewServer(mux)
		defer server.Close()
		c := &cluster{namespace: "runs"}
		manifest, err := newJob(runner.Launch{Name: "bisectd-1"}, "digest")
		if err := cmp.Or(err, c.dial(rest.Config{Host: server.URL})); err != nil {
			t.Fatal(err)
		}
		if _, err := c.create(t.Context(), manifest, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
		if user := made.Spec.Template.Spec.InitContainers[0].SecurityContext.RunAsUser; (user == nil) != openShift {
			t.Errorf("on OpenShift: %v; the init container's user is %v", openShift, user)
		}
	}
}
