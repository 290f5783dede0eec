package kube

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// watchLag is how long a new Job may take to show in the watch.
const watchLag = time.Minute

// watch knows the Jobs of one namespace, their pods and the warnings about them,
// from three streams however many attempts there are. They start at its first use.
type watch struct {
	jobs, pods, warnings cache.SharedIndexInformer
	start                func()
	stop                 context.CancelFunc

	mu        sync.Mutex
	followers map[string]*follower
	// failures holds, by resource, why its stream is not running.
	failures map[string]error
}

// follower is an attempt that somebody waits for.
type follower struct {
	wake    func()
	created time.Time
	// deleted is the last that was seen of its pod, which says why that is gone.
	deleted *corev1.Pod
}

const byAttempt = "attempt"

func newWatch(c *cluster) *watch {
	w := &watch{followers: map[string]*follower{}, failures: map[string]error{}}
	ours := func(options *metav1.ListOptions) { options.LabelSelector = attemptLabel }
	w.jobs = w.inform(c.batch, c.namespace, "jobs", &batchv1.Job{}, ours)
	w.pods = w.inform(c.core, c.namespace, "pods", &corev1.Pod{}, ours)
	// Only an event says that a quota keeps a pod from being made, or that a volume is missing.
	w.warnings = w.inform(c.core, c.namespace, "events", &corev1.Event{}, func(options *metav1.ListOptions) { options.FieldSelector = "type=Warning" })
	ctx, stop := context.WithCancel(context.Background())
	w.stop = stop
	w.start = sync.OnceFunc(func() {
		for _, informer := range w.informers() {
			go informer.RunWithContext(ctx)
		}
	})
	return w
}

func (w *watch) informers() []cache.SharedIndexInformer {
	return []cache.SharedIndexInformer{w.jobs, w.pods, w.warnings}
}

// listFirst is a source that lists and then watches, which every version of Kubernetes can do.
type listFirst struct{ *cache.ListWatch }

func (listFirst) IsWatchListSemanticsUnSupported() bool { return true }

func (w *watch) inform(client *rest.RESTClient, namespace, resource string, kind runtime.Object, narrow func(*metav1.ListOptions)) cache.SharedIndexInformer {
	source := cache.NewFilteredListWatchFromClient(client, resource, namespace, narrow)
	informer := cache.NewSharedIndexInformer(listFirst{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := source.ListWithContext(ctx, options)
			if err != nil {
				w.note(resource, err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			stream, err := source.WatchWithContext(ctx, options)
			w.note(resource, err)
			return stream, err
		},
	}}, kind, 0, cache.Indexers{byAttempt: func(object any) ([]string, error) { return []string{attemptOf(object)}, nil }})
	// These fail only on an informer that has started.
	_ = informer.SetTransform(trim)
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { w.changed(object, false) },
		UpdateFunc: func(_, object any) { w.changed(object, false) },
		DeleteFunc: func(object any) { w.changed(object, true) },
	})
	return informer
}

// trim drops what is large and never read.
func trim(object any) (any, error) {
	switch o := object.(type) {
	case *batchv1.Job:
		o.ManagedFields, o.Spec.Template = nil, corev1.PodTemplateSpec{}
	case *corev1.Pod:
		// The limits tell a run's own lack of memory from its node's.
		containers := make([]corev1.Container, len(o.Spec.Containers))
		for i, c := range o.Spec.Containers {
			containers[i] = corev1.Container{Name: c.Name, Resources: c.Resources}
		}
		o.ManagedFields, o.Spec = nil, corev1.PodSpec{NodeName: o.Spec.NodeName, Resources: o.Spec.Resources, Containers: containers}
	case *corev1.Event:
		o.ManagedFields = nil
	}
	return object, nil
}

// attemptOf returns the name of the attempt that an object is about.
func attemptOf(object any) string {
	if event, ok := object.(*corev1.Event); ok {
		if !strings.HasPrefix(event.Reason, "Failed") && !strings.HasSuffix(event.Reason, "NotReady") {
			return "" // Other warnings hold nothing up.
		}
		name := event.InvolvedObject.Name
		if event.InvolvedObject.Kind == "Pod" {
			return name[:max(0, strings.LastIndexByte(name, '-'))]
		}
		return name
	}
	if labelled, err := meta.Accessor(object); err == nil {
		return labelled.GetLabels()[attemptLabel]
	}
	return ""
}

func (w *watch) changed(object any, deleted bool) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	f := w.followers[attemptOf(object)]
	if f == nil {
		return
	}
	switch o := object.(type) {
	case *batchv1.Job:
		if deleted {
			f.created = time.Time{}
		}
	case *corev1.Pod:
		if deleted {
			f.deleted = o
		}
	}
	f.wake()
}

// note records how a stream's last request went, and wakes everybody if that is news.
func (w *watch) note(resource string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, failed := w.failures[resource]
	if delete(w.failures, resource); err != nil {
		w.failures[resource] = err
	}
	if failed != (err != nil) {
		for _, f := range w.followers {
			f.wake()
		}
	}
}

func (w *watch) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, resource := range []string{"", "jobs", "pods", "events"} {
		if err := w.failures[resource]; err != nil {
			return err
		}
	}
	return nil
}

// follow has wake called whenever an attempt changes, until forget.
func (w *watch) follow(name string, wake func()) {
	w.start()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.followers[name] == nil {
		w.followers[name] = &follower{}
	}
	w.followers[name].wake = wake
}

// expect says that an attempt's Job exists, though the watch may not have it yet.
func (w *watch) expect(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if f := w.followers[name]; f != nil {
		f.created = time.Now()
	}
}

func (w *watch) forget(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.followers, name)
}

// look returns what is known of an attempt, once the first lists have come.
func (w *watch) look(ctx context.Context, name string) (seen observation, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for slices.ContainsFunc(w.informers(), func(i cache.SharedIndexInformer) bool { return !i.HasSynced() }) && w.failure() == nil {
		select {
		case <-ctx.Done():
			return seen, ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	if err := w.failure(); err != nil {
		return seen, err
	}
	seen.job = latest(w.jobs, name, func(j *batchv1.Job) time.Time { return j.CreationTimestamp.Time })
	seen.pod = latest(w.pods, name, func(p *corev1.Pod) time.Time { return p.CreationTimestamp.Time })
	seen.warning = latest(w.warnings, name, func(e *corev1.Event) time.Time { return e.LastTimestamp.Time })
	w.mu.Lock()
	defer w.mu.Unlock()
	if f := w.followers[name]; f != nil {
		seen.expected = time.Since(f.created) < watchLag
		if seen.pod == nil && f.deleted != nil {
			seen.pod, seen.podGone = f.deleted, true
		}
	}
	return seen, nil
}

func latest[T any](informer cache.SharedIndexInformer, name string, when func(*T) time.Time) (found *T) {
	objects, _ := informer.GetIndexer().ByIndex(byAttempt, name) // The index exists.
	for _, object := range objects {
		if candidate := object.(*T); found == nil || when(candidate).After(when(found)) {
			found = candidate
		}
	}
	return found
}

func (w *watch) close() {
	w.stop()
	w.note("", errors.New("the connection was closed"))
}
