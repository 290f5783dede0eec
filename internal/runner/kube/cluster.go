package kube

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"bisectd/internal/refusal"
)

const (
	requestTimeout = 30 * time.Second
	// The API server has its own fairness; these only keep a start of many runs from being a flood.
	requestsPerSecond = 100
	requestBurst      = 200
)

// scheme holds only the types in use, which keeps the rest of the API out of the binary.
var scheme = sync.OnceValue(func() *runtime.Scheme {
	// What client-go would print by itself reaches the user as a reason for waiting.
	klog.SetLogger(klog.Logger{})
	s := runtime.NewScheme()
	s.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Pod{}, &corev1.PodList{}, &corev1.Event{}, &corev1.EventList{}, &corev1.Secret{}, &metav1.Status{})
	s.AddKnownTypes(batchv1.SchemeGroupVersion, &batchv1.Job{}, &batchv1.JobList{})
	s.AddKnownTypes(authorizationv1.SchemeGroupVersion, &authorizationv1.SelfSubjectAccessReview{})
	for _, version := range []schema.GroupVersion{corev1.SchemeGroupVersion, batchv1.SchemeGroupVersion, authorizationv1.SchemeGroupVersion} {
		metav1.AddToGroupVersion(s, version)
	}
	return s
})

// target names a namespace of a cluster as a job does; an empty field means what it does to kubectl.
type target struct{ kubeconfig, context, namespace string }

func (t target) rules() *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = t.kubeconfig, nil
	return rules
}

// revision changes when a kubeconfig does.
func (t target) revision() string {
	var revision strings.Builder
	for _, path := range t.rules().GetLoadingPrecedence() {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&revision, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return revision.String()
}

// cluster is one namespace of one cluster.
type cluster struct {
	host, namespace, revision  string
	core, batch, authorization *rest.RESTClient
	watch                      *watch
	openShift                  atomic.Pointer[bool]
	makesSecrets               atomic.Bool
}

func newCluster(t target, revision string) (*cluster, error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: t.context}
	overrides.Context.Namespace = t.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(t.rules(), overrides)
	c := &cluster{revision: revision}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, refusal.Invalid("kubeconfig", "no cluster is configured where bisectd runs; give kubeconfig, set KUBECONFIG, or run bisectd in a pod")
	}
	if err == nil {
		c.namespace, _, err = loader.Namespace()
	}
	if err == nil {
		err = c.dial(*config)
	}
	if err != nil {
		return nil, refusal.Invalid("kubeconfig", "cannot use the kubeconfig: %v", err)
	}
	c.watch = newWatch(c)
	return c, nil
}

func (c *cluster) dial(config rest.Config) error {
	c.host = config.Host
	config.UserAgent, config.WarningHandler, config.QPS, config.Burst = "bisectd", rest.NoWarnings{}, requestsPerSecond, requestBurst
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme()).WithoutConversion()
	transport, err := rest.HTTPClientFor(&config)
	if err != nil {
		return err
	}
	client := func(path string, version schema.GroupVersion) *rest.RESTClient {
		config.APIPath, config.GroupVersion = path, &version
		made, failure := rest.RESTClientForConfigAndClient(&config, transport)
		err = errors.Join(err, failure)
		return made
	}
	c.core, c.batch = client("/api", corev1.SchemeGroupVersion), client("/apis", batchv1.SchemeGroupVersion)
	c.authorization = client("/apis", authorizationv1.SchemeGroupVersion)
	return err
}

func (c *cluster) jobs(verb string) *rest.Request {
	return c.batch.Verb(verb).Namespace(c.namespace).Resource("jobs").Timeout(requestTimeout)
}

// assignsUsers says that the cluster is OpenShift, which gives each namespace its user ids and refuses any other.
func (c *cluster) assignsUsers(ctx context.Context) bool {
	if known := c.openShift.Load(); known != nil {
		return *known
	}
	err := c.core.Get().AbsPath("/apis/security.openshift.io").Timeout(requestTimeout).Do(ctx).Error()
	if err == nil || apierrors.IsNotFound(err) {
		c.openShift.Store(new(err == nil))
	}
	return err == nil
}

func (c *cluster) create(ctx context.Context, job *batchv1.Job, options metav1.CreateOptions) (*batchv1.Job, error) {
	if c.assignsUsers(ctx) {
		security := job.Spec.Template.Spec.InitContainers[0].SecurityContext
		security.RunAsUser, security.RunAsNonRoot = nil, nil
	}
	made := &batchv1.Job{}
	return made, c.jobs("POST").VersionedParams(&options, runtime.NewParameterCodec(scheme())).Body(job).Do(ctx).Into(made)
}

func (c *cluster) get(ctx context.Context, name string) (*batchv1.Job, error) {
	job := &batchv1.Job{}
	if err := c.jobs("GET").Name(name).Do(ctx).Into(job); err != nil {
		return nil, err
	}
	return job, nil
}

func (c *cluster) delete(ctx context.Context, name string) error {
	// Without a policy, the pod would be left running.
	options := &metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	return c.jobs("DELETE").Name(name).Body(options).Do(ctx).Error()
}

// failed words an error as a reason for waiting, in the cluster's own terms.
func (c *cluster) failed(action string, err error) error {
	if unreachable, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the cluster at %s: %w", c.host, unreachable.Err)
	}
	return fmt.Errorf("cannot %s in namespace %s: %w", action, c.namespace, err)
}
