// Package kube runs each attempt as a Kubernetes Job that is named after it,
// so a process that takes an attempt over finds its Job. The pod runs
// `bisectd exec`, which reports to bisectd by itself. The runner only says what
// the cluster knows besides: why a pod waits, or why it is gone.
package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/runner"
	"bisectd/internal/runner/remote"
)

// lingerTimeout is how long past its deadline a pod may stay. One on a lost node stays for ever.
const lingerTimeout = 2 * time.Minute

// imageTimeout is how long a pod that runs may take to show so in its status.
const imageTimeout = 15 * time.Second

// Runner makes Jobs in any number of clusters and namespaces. It must be closed.
type Runner struct {
	program *remote.Program

	mu       sync.Mutex
	clusters map[target]*cluster
}

var _ interface {
	runner.Remote
	runner.Imaged
} = (*Runner)(nil)

// New returns a runner whose pods download that program.
func New(program *remote.Program) *Runner {
	return &Runner{program: program, clusters: map[target]*cluster{}}
}

// Start creates the attempt's Job unless it exists.
func (r *Runner) Start(ctx context.Context, launch runner.Launch) error {
	manifest, err := r.manifest(launch)
	if err != nil {
		return err
	}
	c, err := r.connect(launch.Place)
	if err != nil {
		return err
	}
	c.watch.follow(launch.Name, launch.Wake)
	if err := c.start(ctx, manifest); err != nil {
		return err
	}
	c.watch.expect(launch.Name)
	return nil
}

func (r *Runner) manifest(launch runner.Launch) (*batchv1.Job, error) {
	digest, err := r.program.ForPods()
	if err != nil && launch.Place.InitImage == "" {
		return nil, err
	}
	return newJob(launch, digest)
}

// Poll answers from the watch. It asks the cluster only before it calls a Job gone.
func (r *Runner) Poll(ctx context.Context, launch runner.Launch) (runner.Status, error) {
	c, err := r.connect(launch.Place)
	if err != nil {
		return runner.Status{}, err
	}
	c.watch.follow(launch.Name, launch.Wake)
	seen, err := c.watch.look(ctx, launch.Name)
	if err != nil {
		return runner.Status{}, c.failed("watch Jobs, pods and events", err)
	}
	if seen.job == nil && seen.pod == nil && !seen.expected {
		if seen.job, err = c.get(ctx, launch.Name); err != nil && !apierrors.IsNotFound(err) {
			return runner.Status{}, c.failed("read the Job", err)
		}
	}
	return seen.status(), nil
}

// Image waits for the pod's node to report it, which takes a moment after the container has started.
func (r *Runner) Image(ctx context.Context, launch runner.Launch) (string, error) {
	c, err := r.connect(launch.Place)
	if err != nil {
		return "", err
	}
	c.watch.start()
	ctx, cancel := context.WithTimeout(ctx, imageTimeout)
	defer cancel()
	for {
		seen, err := c.watch.look(ctx, launch.Name)
		if err != nil {
			return "", c.failed("watch Jobs, pods and events", err)
		}
		if image := seen.container().ImageID; image != "" {
			return image, nil
		}
		if !pause.For(ctx, 20*time.Millisecond) {
			return "", errors.New("the cluster does not say which image the pod runs")
		}
	}
}

// Remove deletes the Job, and waits while its pod runs the teardown and sends the end of its log.
func (r *Runner) Remove(ctx context.Context, launch runner.Launch) error {
	c, err := r.connect(launch.Place)
	if err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	c.watch.follow(launch.Name, func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	defer c.watch.forget(launch.Name)
	if err := c.delete(ctx, launch.Name); err != nil && !apierrors.IsNotFound(err) {
		return c.failed("delete the Job", err)
	}
	for deadline := time.Now(); ; {
		seen, err := c.watch.look(ctx, launch.Name)
		if err != nil {
			return c.failed("watch Jobs, pods and events", err)
		}
		if seen.pod == nil || seen.podGone {
			return nil
		}
		if due := seen.pod.DeletionTimestamp; due != nil {
			deadline = due.Time
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Until(deadline) + lingerTimeout):
			return fmt.Errorf("pod %s is still there, though its Job is deleted; its node may be lost", seen.pod.Name)
		}
	}
}

// connect returns the client of a place. It reads the kubeconfig again when
// that has changed, as it does when credentials are renewed.
func (r *Runner) connect(place job.Place) (*cluster, error) {
	to := target{place.Kubeconfig, place.KubeContext, place.Namespace}
	revision := to.revision()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.clusters == nil {
		return nil, errors.New("the Kubernetes runner has shut down")
	}
	old := r.clusters[to]
	if old != nil && old.revision == revision {
		return old, nil
	}
	c, err := newCluster(to, revision)
	if err != nil {
		return nil, err
	}
	r.clusters[to] = c
	if old != nil {
		old.watch.close()
	}
	return c, nil
}

// Close ends the watches. The Jobs go on.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.clusters {
		c.watch.close()
	}
	r.clusters = nil
}
