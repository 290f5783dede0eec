package kube

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bisectd/internal/job"
	"bisectd/internal/refusal"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
)

const (
	checkTimeout = 10 * time.Second
	checksAtOnce = 16
)

// rights lists all that the runner cannot do without in a namespace.
var rights = []struct {
	group, resource string
	verbs           []string
}{
	{"batch", "jobs", []string{"create", "delete", "get", "list", "watch"}},
	{"", "pods", []string{"list", "watch"}},
	{"", "events", []string{"list", "watch"}},
}

// Check refuses a job that is known not to run on one of these members. It
// creates nothing. A cluster that does not answer is no reason: it may later.
// The public URL is empty where it is not known yet.
func (r *Runner) Check(ctx context.Context, spec job.Spec, members []job.Member, publicURL string) error {
	if len(spec.Secret) > 0 && len(spec.KubeSecret) == 0 && spec.PodTemplate == nil {
		return refusal.Invalid("secret", "secret %s would not reach the pod; put it into a Kubernetes Secret, and name that in kube_secret", spec.Secret[0])
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var checks errgroup.Group
	checks.SetLimit(checksAtOnce)
	for _, member := range members {
		checks.Go(func() error {
			launch := runner.Launch{Name: "bisectd-check", Order: attempt.Order{Commit: strings.Repeat("0", 40)}, Place: spec.On(member), URL: publicURL}
			err := r.check(ctx, launch)
			if err != nil && member.Name != "" {
				return fmt.Errorf("on member %s: %w", member.Name, err)
			}
			return err
		})
	}
	return checks.Wait()
}

func (r *Runner) check(ctx context.Context, launch runner.Launch) error {
	if _, err := r.program.ForPods(); err != nil && launch.Place.InitImage == "" {
		return refusal.Invalid("init_image", "%v", err)
	}
	manifest, err := r.manifest(launch)
	if err != nil {
		return err
	}
	if isLoopback(launch.URL) && !manifest.Spec.Template.Spec.HostNetwork {
		return refusal.Invalid("runner", "pods cannot reach bisectd at %s; start it with a --listen address and a --public-url that they can reach", launch.URL)
	}
	c, err := r.connect(launch.Place)
	if err != nil {
		return err
	}
	missing, err := c.missingRights(ctx)
	switch {
	case apierrors.IsUnauthorized(err):
		return refusal.Invalid("kubeconfig", "the cluster at %s does not accept bisectd's credentials; renew those in the kubeconfig", c.host)
	case len(missing) > 0:
		return refusal.Invalid("namespace", "bisectd may not %s in namespace %s; bind it to the Role in deploy/rbac.yaml", strings.Join(missing, ", "), c.namespace)
	}
	return c.tryOut(ctx, manifest)
}

func isLoopback(publicURL string) bool {
	parsed, err := url.Parse(publicURL)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname()) // A name gives an address that is not valid.
	return address.IsLoopback() || parsed.Hostname() == "localhost"
}

func (c *cluster) missingRights(ctx context.Context) (missing []string, err error) {
	for _, right := range rights {
		for _, verb := range right.verbs {
			allowed, err := c.may(ctx, verb, right.group, right.resource)
			if err != nil {
				return nil, err
			}
			if !allowed {
				missing = append(missing, verb+" "+right.resource)
			}
		}
	}
	return missing, nil
}

func (c *cluster) may(ctx context.Context, verb, group, resource string) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Namespace: c.namespace, Group: group, Resource: resource, Verb: verb}
	err := c.authorization.Post().Resource("selfsubjectaccessreviews").Timeout(requestTimeout).Body(review).Do(ctx).Into(review)
	return err == nil && review.Status.Allowed, err
}

// tryOut has the cluster judge a Job without creating it.
func (c *cluster) tryOut(ctx context.Context, manifest *batchv1.Job) error {
	switch _, err := c.create(ctx, manifest, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); {
	case apierrors.IsNotFound(err):
		return refusal.Invalid("namespace", "the cluster has no namespace %s; create it, or name another", c.namespace)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), apierrors.IsForbidden(err) && !strings.Contains(err.Error(), "quota"):
		return refusal.Invalid("pod_template", "the cluster refuses the job's pod: %v", err)
	}
	return nil
}
