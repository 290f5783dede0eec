// Package kubetest is a stand-in for a Kubernetes cluster: as much of its API
// as the runner and its tests use, and a node that runs `bisectd exec` in goroutines.
package kubetest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"bisectd/internal/runner/remote"
)

// Image is the one image that can be pulled, under any tag.
const Image = "registry.example.com/busybox"

// Cluster has one namespace, under any name.
type Cluster struct {
	// Kubeconfig is the path of a file that reaches it.
	Kubeconfig string
	// Exec is what a pod runs. Replace it before the first Job.
	Exec func(context.Context, remote.Options) error
	// Denied lists rights that the runner lacks, such as "watch pods". Set it before the first request.
	Denied []string
	// Requests counts those that it has answered or holds open.
	Requests atomic.Int64

	server *httptest.Server
	away   atomic.Bool
	node   sync.WaitGroup

	mu sync.Mutex
	// objects holds JSON by resource and name, and changes all that ever happened to them.
	objects map[string]map[string]json.RawMessage
	changes []change
	changed chan struct{}
	pods    map[string]*pod
}

type change struct {
	Type     string          `json:"type"`
	Object   json.RawMessage `json:"object"`
	resource string
}

var kinds = map[string]metav1.TypeMeta{
	"jobs": {APIVersion: "batch/v1", Kind: "Job"}, "pods": {APIVersion: "v1", Kind: "Pod"}, "events": {APIVersion: "v1", Kind: "Event"},
	"secrets": {APIVersion: "v1", Kind: "Secret"},
}

// Start runs a cluster until the test ends.
func Start(t testing.TB) *Cluster {
	c := &Cluster{Exec: remote.Exec, objects: map[string]map[string]json.RawMessage{}, changed: make(chan struct{}), pods: map[string]*pod{}}
	mux := http.NewServeMux()
	for _, group := range []string{"/api/v1", "/apis/batch/v1"} {
		collection := group + "/namespaces/{namespace}/{resource}"
		mux.HandleFunc("GET "+collection, c.list)
		mux.HandleFunc("POST "+collection, c.create)
		mux.HandleFunc("GET "+collection+"/{name}", c.get)
		mux.HandleFunc("DELETE "+collection+"/{name}", c.delete)
		mux.HandleFunc("POST "+collection+"/{name}/eviction", c.delete)
	}
	mux.HandleFunc("POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", c.review)
	c.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.Requests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		if c.away.Load() {
			refuse(w, apierrors.NewServiceUnavailable("etcd has no leader"))
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(c.stop)
	c.Kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	config := fmt.Sprintf(`{"current-context": "test", "contexts": [{"name": "test", "context": {"cluster": "test"}}], "clusters": [{"name": "test", "cluster": {"server": %q}}]}`, c.server.URL)
	if err := os.WriteFile(c.Kubeconfig, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *Cluster) stop() {
	c.SetAway(true)
	c.mu.Lock()
	for _, p := range c.pods {
		p.terminate()
	}
	c.mu.Unlock()
	c.node.Wait()
	c.server.Close()
}

// SetAway begins or ends an outage of the API. Pods go on.
func (c *Cluster) SetAway(away bool) {
	if c.away.Store(away); away {
		c.server.CloseClientConnections()
	}
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	w.WriteHeader(int(status.Code))
	reply(w, status)
}

func reply(w http.ResponseWriter, document any) { _ = json.NewEncoder(w).Encode(document) }

// put stores an object, or with "DELETED" removes it, and tells the watches. It needs the lock.
func (c *Cluster) put(resource, how string, object metav1.Object) {
	object.SetResourceVersion(strconv.Itoa(len(c.changes) + 1))
	document, _ := json.Marshal(object)
	if c.objects[resource] == nil {
		c.objects[resource] = map[string]json.RawMessage{}
	}
	if c.objects[resource][object.GetName()] = document; how == "DELETED" {
		delete(c.objects[resource], object.GetName())
	}
	c.changes = append(c.changes, change{how, document, resource})
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Cluster) list(w http.ResponseWriter, r *http.Request) {
	resource := r.PathValue("resource")
	if r.URL.Query().Get("watch") == "true" {
		c.watch(w, r, resource)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	reply(w, map[string]any{
		"apiVersion": kinds[resource].APIVersion, "kind": kinds[resource].Kind + "List",
		"metadata": metav1.ListMeta{ResourceVersion: strconv.Itoa(len(c.changes))}, "items": slices.Collect(maps.Values(c.objects[resource])),
	})
}

func (c *Cluster) watch(w http.ResponseWriter, r *http.Request, resource string) {
	seen, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	for !c.away.Load() {
		c.mu.Lock()
		news, changed := c.changes[seen:], c.changed
		c.mu.Unlock()
		for _, change := range news {
			if seen++; change.resource == resource {
				reply(w, change)
			}
		}
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
			return
		case <-changed:
		}
	}
}

func (c *Cluster) create(w http.ResponseWriter, r *http.Request) {
	resource := r.PathValue("resource")
	object := map[string]metav1.Object{"jobs": &batchv1.Job{}, "secrets": &corev1.Secret{}, "resourcequotas": &corev1.ResourceQuota{}}[resource]
	if err := json.NewDecoder(r.Body).Decode(object); err != nil {
		refuse(w, apierrors.NewBadRequest(err.Error()))
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.objects[resource][object.GetName()] != nil {
		refuse(w, apierrors.NewAlreadyExists(schema.GroupResource{Resource: resource}, object.GetName()))
		return
	}
	if !r.URL.Query().Has("dryRun") {
		object.SetUID(types.UID(strconv.Itoa(len(c.changes))))
		c.put(resource, "ADDED", object)
		c.makePods()
	}
	reply(w, object)
}

func (c *Cluster) get(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if document := c.find(w, r); document != nil {
		reply(w, document)
	}
}

func (c *Cluster) find(w http.ResponseWriter, r *http.Request) json.RawMessage {
	document := c.objects[r.PathValue("resource")][r.PathValue("name")]
	if document == nil {
		refuse(w, apierrors.NewNotFound(schema.GroupResource{Resource: r.PathValue("resource")}, r.PathValue("name")))
	}
	return document
}

func (c *Cluster) delete(w http.ResponseWriter, r *http.Request) {
	var options metav1.DeleteOptions
	_ = json.NewDecoder(r.Body).Decode(&options) // There may be none.
	c.mu.Lock()
	defer c.mu.Unlock()
	document := c.find(w, r)
	if document == nil {
		return
	}
	resource, name := r.PathValue("resource"), r.PathValue("name")
	if resource == "pods" {
		c.deletePod(c.pods[name[:len(name)-len(podSuffix)]], r.Method == http.MethodPost)
	} else {
		var object metav1.PartialObjectMetadata
		_ = json.Unmarshal(document, &object)
		c.put(resource, "DELETED", &object)
		// As in Kubernetes, a Job that is deleted without a policy leaves its pod.
		if p := c.pods[name]; p != nil && options.PropagationPolicy != nil {
			c.deletePod(p, false)
		}
		c.makePods()
	}
	reply(w, metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess})
}

func (c *Cluster) review(w http.ResponseWriter, r *http.Request) {
	var review authorizationv1.SelfSubjectAccessReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		refuse(w, apierrors.NewBadRequest(err.Error()))
		return
	}
	asked := review.Spec.ResourceAttributes
	review.Status.Allowed = !slices.Contains(c.Denied, asked.Verb+" "+asked.Resource)
	reply(w, review)
}
