package kube_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/job"
	"bisectd/internal/runner/kube/kubetest"
	"bisectd/internal/runner/remote"
	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type keys = servertest.Keys

// site is a cluster, real or not, and how its pods reach this machine.
type site struct {
	kubeconfig, image, host string
	// standIn is nil for a real cluster.
	standIn *kubetest.Cluster
}

func standIn(t testing.TB) site {
	cluster := kubetest.Start(t)
	return site{kubeconfig: cluster.Kubeconfig, image: kubetest.Image, host: "127.0.0.1", standIn: cluster}
}

// realCluster takes the first node's busybox image if it has one, and this
// machine's address on the way to that node. It gives pods a static bisectd.
func realCluster(t testing.TB) site {
	s := site{kubeconfig: os.Getenv("BISECTD_TEST_KUBECONFIG"), image: "busybox:1.37"}
	if s.kubeconfig == "" {
		t.Skip("set BISECTD_TEST_KUBECONFIG to test on a real cluster")
	}
	var nodes corev1.NodeList
	dial(t, s).must("GET /api/v1/nodes", nil, &nodes)
	node := nodes.Items[0].Status
	for _, image := range node.Images {
		if at := slices.IndexFunc(image.Names, func(name string) bool { return strings.Contains(name, "/busybox:") }); at >= 0 {
			s.image = image.Names[at]
		}
	}
	route, err := net.Dial("udp", net.JoinHostPort(node.Addresses[0].Address, "9")) // Nothing is sent.
	check(t, err)
	defer route.Close()
	s.host = cmp.Or(os.Getenv("BISECTD_TEST_HOST"), route.LocalAddr().(*net.UDPAddr).IP.String())
	if os.Getenv(remote.ProgramVariable) == "" {
		program := filepath.Join(t.TempDir(), "bisectd")
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, "bisectd/cmd/bisectd")
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+node.NodeInfo.Architecture)
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		t.Setenv(remote.ProgramVariable, program)
	}
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bed is a namespace of one test, which must be left without Jobs and pods.
type bed struct {
	testing.TB
	site
	namespace string
	config    *rest.Config
	client    *http.Client
	server    *servertest.Server
}

func dial(t testing.TB, s site) *bed {
	config, err := clientcmd.BuildConfigFromFlags("", s.kubeconfig)
	check(t, err)
	client, err := rest.HTTPClientFor(config)
	check(t, err)
	return &bed{TB: t, site: s, config: config, client: client}
}

func newBed(t testing.TB, s site) *bed {
	b := dial(t, s)
	b.namespace = "bisectd-test-" + strings.ToLower(rand.Text()[:8])
	if s.standIn == nil {
		b.must("POST /api/v1/namespaces", keys{"metadata": keys{"name": b.namespace}}, nil)
		t.Cleanup(func() { b.must("DELETE /api/v1/namespaces/"+b.namespace, nil, nil) })
		servertest.Eventually(t, "the default service account", func() bool { return b.call("GET serviceaccounts/default", nil, nil) == nil })
	}
	return b
}

// call makes an administrator's request. A path that is not absolute lies in the namespace.
func (b *bed) call(line string, body, answer any) error {
	method, path, _ := strings.Cut(line, " ")
	if strings.HasPrefix(path, "jobs") {
		path = "/apis/batch/v1/namespaces/" + b.namespace + "/" + path
	} else if path[0] != '/' {
		path = "/api/v1/namespaces/" + b.namespace + "/" + path
	}
	var document []byte
	if body != nil {
		document, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(context.Background(), method, b.config.Host+path, bytes.NewReader(document))
	check(b, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := b.client.Do(request)
	check(b, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s: %s", line, text)
	case err != nil || answer == nil:
		return err
	}
	return json.Unmarshal(text, answer)
}

func (b *bed) must(line string, body, answer any) {
	b.Helper()
	check(b, b.call(line, body, answer))
}

func (b *bed) names(resource string) (names []string) {
	var list metav1.PartialObjectMetadataList
	b.must("GET "+resource, nil, &list)
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names
}

func (b *bed) leftovers() []string { return slices.Concat(b.names("jobs"), b.names("pods")) }

func (b *bed) expectNothingLeft() {
	b.Helper()
	servertest.Eventually(b, "no Job or pod to be left", func() bool { return len(b.leftovers()) == 0 })
}

func (b *bed) pod() job.Pod {
	pod := job.Pod{Kubeconfig: b.kubeconfig, Namespace: b.namespace, Image: b.image, InitImage: b.image}
	if b.standIn != nil {
		pod.PodTemplate = job.PodTemplate{"spec": map[string]any{"hostNetwork": true}}
	}
	return pod
}

// keys returns those of a job that runs here.
func (b *bed) keys(further keys) keys {
	all := keys{"runner": "kubernetes"}
	document, _ := json.Marshal(b.pod())
	check(b, json.Unmarshal(document, &all))
	for name, value := range further {
		all[name] = value
	}
	return all
}

// serve starts a server, on the database and the address of the one before if there was one.
func (b *bed) serve() {
	options := servertest.Options{Listen: net.JoinHostPort(b.host, "0")}
	if b.server != nil {
		options.Listen, options.DatabaseURL = strings.TrimPrefix(b.server.URL, "http://"), b.server.DatabaseURL
	}
	b.server = servertest.Start(b.TB, options)
}

// bisect starts a bisection of ten commits, and returns it with its culprit. Its first run has the id 1.
func (b *bed) bisect(further keys) (id int64, culprit string) {
	b.Helper()
	if b.server == nil {
		b.serve()
	}
	_, commits := b.server.Plant("job", b.keys(further))
	return servertest.Call[api.Bisection](b.server, "POST", "/bisections", keys{"job": "job", "good": commits[0], "bad": commits[9]}).ID, commits[6]
}

// ended waits for a bisection for as long as it makes runs, however slow the cluster is.
func (b *bed) ended(id int64) (bisection api.Bisection) {
	b.Helper()
	for over := false; !over; {
		runs := bisection.Runs
		servertest.Eventually(b, "another run", func() bool {
			time.Sleep(200 * time.Millisecond)
			bisection = servertest.Call[api.Bisection](b.server, "GET", fmt.Sprint("/bisections/", id), nil)
			over = bisection.Ended()
			return over || bisection.Runs > runs
		})
	}
	return bisection
}

func (b *bed) cancel(id int64) {
	b.Helper()
	servertest.Call[api.Bisection](b.server, "POST", fmt.Sprintf("/bisections/%d/cancel", id), nil)
	b.expectNothingLeft()
}

// await returns the first run once something holds of it.
func (b *bed) await(what string, holds func(api.RunDetail) bool) (run api.RunDetail) {
	b.Helper()
	defer func() {
		if b.Failed() {
			b.Logf("the run is %+v", run)
		}
	}()
	servertest.Eventually(b, what, func() bool {
		var err error
		run, err = b.server.Instance.Reader.Run(context.Background(), 1)
		return err == nil && holds(run)
	})
	return run
}

func (b *bed) awaitOutcome() api.RunDetail {
	b.Helper()
	return b.await("an outcome", func(run api.RunDetail) bool { return run.Outcome != "" })
}

func (b *bed) awaitReason(text string) {
	b.Helper()
	b.await("the reason "+text, func(run api.RunDetail) bool { return strings.Contains(run.Waiting, text) })
}

func (b *bed) log(attempt int) string {
	log, _ := b.server.Instance.Reader.Log(context.Background(), 1, attempt, 0) // There may be none yet.
	var text strings.Builder
	for _, chunk := range log.Chunks {
		text.WriteString(chunk.Text)
	}
	return text.String()
}

func (b *bed) awaitOutput(text string) {
	b.Helper()
	b.await(text+" in the live log", func(api.RunDetail) bool { return strings.Contains(b.log(0), text) })
}

func (b *bed) expect(what, got string, parts ...string) {
	b.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			b.Errorf("%s is %q, which lacks %q", what, got, part)
		}
	}
}

func sh(script string) []string { return []string{"sh", "-c", script} }
