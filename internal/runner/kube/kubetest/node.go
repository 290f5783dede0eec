package kubetest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bisectd/internal/runner/remote"
)

const podSuffix = "-x7k2p"

type pod struct {
	corev1.Pod
	running   bool
	terminate context.CancelFunc
	// cut keeps it from reaching bisectd.
	cut atomic.Bool
	// frozen keeps its status as it is.
	frozen bool
}

// makePods gives each Job its one pod, unless there is any quota or a Secret is missing. It needs the lock.
func (c *Cluster) makePods() {
	for name, document := range c.objects["jobs"] {
		var job batchv1.Job
		if c.pods[name] != nil || json.Unmarshal(document, &job) != nil || c.lacksSecret(job.Spec.Template.Spec.Containers[0]) {
			continue
		}
		if len(c.objects["resourcequotas"]) > 0 {
			c.warn("Job", name, "FailedCreate", "Error creating: pods is forbidden: exceeded quota")
			continue
		}
		p := &pod{Pod: corev1.Pod{TypeMeta: kinds["pods"], ObjectMeta: job.Spec.Template.ObjectMeta, Spec: job.Spec.Template.Spec}, terminate: func() {}}
		p.Name, p.Spec.NodeName, c.pods[name] = name+podSuffix, "node1", p
		switch {
		case len(p.Spec.NodeSelector) > 0:
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "0/1 nodes are available"}}
		case !strings.HasPrefix(p.Spec.Containers[0].Image, Image):
			p.set(corev1.PodPending, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "failed to pull " + p.Spec.Containers[0].Image}})
		default:
			c.run(p)
		}
		c.put("pods", "ADDED", p)
	}
}

func (c *Cluster) lacksSecret(container corev1.Container) bool {
	return slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool {
		return v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil && c.objects["secrets"][v.ValueFrom.SecretKeyRef.Name] == nil
	})
}

func (c *Cluster) secret(name string) (secret corev1.Secret) {
	_ = json.Unmarshal(c.objects["secrets"][name], &secret)
	return secret
}

func (c *Cluster) warn(kind, name, reason, message string) {
	c.put("events", "ADDED", &corev1.Event{
		TypeMeta: kinds["events"], ObjectMeta: metav1.ObjectMeta{Name: name + "." + reason},
		InvolvedObject: corev1.ObjectReference{Kind: kind, Name: name}, Reason: reason, Message: message,
	})
}

func (p *pod) set(phase corev1.PodPhase, state corev1.ContainerState) {
	p.Status.Phase, p.Status.ContainerStatuses = phase, []corev1.ContainerStatus{{Name: p.Spec.Containers[0].Name, ImageID: p.Spec.Containers[0].Image, State: state}}
}

func (c *Cluster) run(p *pod) {
	options := remote.Options{Environ: []string{"PATH=" + os.Getenv("PATH")}, Patience: time.Minute, Log: io.Discard, Notes: io.Discard}
	container := p.Spec.Containers[0]
	for _, source := range container.EnvFrom {
		for name, value := range c.secret(source.SecretRef.Name).StringData {
			options.Environ = append(options.Environ, source.Prefix+name+"="+value)
		}
	}
	variables := map[string]string{}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			variable.Value = c.secret(from.SecretKeyRef.Name).StringData[from.SecretKeyRef.Key]
		}
		variables[variable.Name], options.Environ = variable.Value, append(options.Environ, variable.Name+"="+variable.Value)
	}
	ctx, terminate := context.WithCancel(context.Background())
	p.running, p.terminate = true, terminate
	p.set(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
	c.node.Go(func() {
		network := p.network(variables[remote.URLVariable])
		defer network.Close()
		options.URL, options.Ticket = network.URL, variables[remote.TicketVariable]
		end := corev1.ContainerStateTerminated{Reason: "Completed"}
		if err := c.Exec(ctx, options); err != nil {
			end = corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1, Message: err.Error()}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		p.running = false
		c.end(p, end)
	})
}

// network leads to bisectd until it is cut. It then swallows what the dying goroutine still sends.
func (p *pod) network(to string) *httptest.Server {
	target, _ := url.Parse(to)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !p.cut.Load() {
			proxy.ServeHTTP(w, r)
		}
	}))
}

func (c *Cluster) end(p *pod, end corev1.ContainerStateTerminated) {
	if !p.frozen {
		p.set(map[bool]corev1.PodPhase{true: corev1.PodSucceeded, false: corev1.PodFailed}[end.ExitCode == 0], corev1.ContainerState{Terminated: &end})
		c.put("pods", "MODIFIED", p)
	}
	if p.DeletionTimestamp != nil {
		c.put("pods", "DELETED", p)
	}
}

func (c *Cluster) deletePod(p *pod, evict bool) {
	if p.DeletionTimestamp != nil {
		return
	}
	if evict {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "EvictionByEvictionAPI"})
	}
	p.DeletionTimestamp = &metav1.Time{Time: time.Now().Add(time.Duration(*p.Spec.TerminationGracePeriodSeconds) * time.Second)}
	c.put("pods", map[bool]string{true: "MODIFIED", false: "DELETED"}[p.running], p)
	p.terminate()
}

// halt ends every running pod so that bisectd hears no more of it.
func (c *Cluster) halt(then func(*pod)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.pods {
		if p.running {
			p.cut.Store(true)
			then(p)
			p.frozen = true
			p.terminate()
		}
	}
}

// KillForMemory kills all processes of every running pod, as a kernel with cgroup v2 does.
func (c *Cluster) KillForMemory() {
	c.halt(func(p *pod) { c.end(p, corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}) })
}

// LoseNode leaves every running pod silent, and running as far as the API knows.
func (c *Cluster) LoseNode() {
	c.halt(func(p *pod) {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse})
		c.put("pods", "MODIFIED", p)
		c.warn("Pod", p.Name, "NodeNotReady", "Node is not ready")
	})
}
