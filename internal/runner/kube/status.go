package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"bisectd/internal/plain"
	"bisectd/internal/runner"
	"bisectd/internal/runner/remote"
)

// observation is what the cluster shows of one attempt.
type observation struct {
	job *batchv1.Job
	pod *corev1.Pod
	// podGone says that pod is the last that was seen of it.
	podGone bool
	warning *corev1.Event
	// expected says that the Job was created a moment ago.
	expected bool
}

// exitKilled is that of a container which was ended by SIGKILL.
const exitKilled = 137

// starting holds the reasons for which every container waits at first.
var starting = []string{"", "ContainerCreating", "PodInitializing"}

func (s observation) status() runner.Status {
	switch {
	case s.pod != nil:
		return s.ofPod()
	case s.job != nil:
		return s.ofJob()
	case s.expected:
		return runner.Status{Stage: runner.Waiting}
	}
	return runner.Status{Stage: runner.Unknown, Reason: "the Job was deleted"}
}

// ofJob is for a Job that has no pod.
func (s observation) ofJob() runner.Status {
	for _, c := range s.job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && slices.Contains([]batchv1.JobConditionType{batchv1.JobFailed, batchv1.JobComplete}, c.Type) {
			return runner.Status{Stage: runner.Ended, Reason: "the Job ended, and its pod is gone: " + said(c.Reason, c.Message)}
		}
	}
	if suspend := s.job.Spec.Suspend; suspend != nil && *suspend {
		return runner.Status{Stage: runner.Waiting, Reason: "the Job is suspended, as it is until a queue admits it"}
	}
	return runner.Status{Stage: runner.Waiting, Reason: s.warned()}
}

func (s observation) warned() string {
	if s.warning == nil {
		return ""
	}
	return said(s.warning.Reason, s.warning.Message)
}

// container returns the status of the run's own container, which is empty until there is one.
func (s observation) container() corev1.ContainerStatus {
	if s.pod != nil {
		for _, container := range s.pod.Status.ContainerStatuses {
			if container.Name == s.pod.Annotations[containerAnnotation] {
				return container
			}
		}
	}
	return corev1.ContainerStatus{}
}

func (s observation) ofPod() runner.Status {
	run := s.container().State
	disrupted := s.disruption()
	switch phase := s.pod.Status.Phase; {
	case disrupted == "" && run.Terminated != nil:
		// After a child was killed for memory, the reason stays whatever ended the container.
		starved := run.Terminated.Reason == "OOMKilled" && run.Terminated.ExitCode == exitKilled
		if starved && !s.limitsMemory() {
			return runner.Status{Stage: runner.Ended, Reason: "the pod's node ran out of memory; give the job a memory resource, so that only its own use counts"}
		}
		return runner.Status{Stage: runner.Ended, Reason: "the pod " + ended(run.Terminated), OutOfMemory: starved}
	case s.podGone || run.Terminated != nil || phase == corev1.PodFailed || phase == corev1.PodSucceeded:
		return runner.Status{Stage: runner.Ended, Reason: cmp.Or(disrupted, s.failedInit(), "the pod ended before it ran")}
	case run.Running != nil:
		return runner.Status{Stage: runner.Running, Reason: cmp.Or(disrupted, s.lostNode())}
	case disrupted != "":
		return runner.Status{Stage: runner.Waiting, Reason: disrupted, Stuck: true}
	}
	return s.ofPendingPod()
}

// limitsMemory says that the run has a limit to exceed. Without one it is the first to be killed, whoever filled the node.
func (s observation) limitsMemory() bool {
	spec := s.pod.Spec
	return spec.Resources != nil && !spec.Resources.Limits.Memory().IsZero() || slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool {
		return c.Name == s.pod.Annotations[containerAnnotation] && !c.Resources.Limits.Memory().IsZero()
	})
}

// disruption says why the cluster ends the pod, if it does.
func (s observation) disruption() string {
	if status := s.pod.Status; status.Reason != "" {
		return said(status.Reason, status.Message)
	}
	if c := s.condition(corev1.DisruptionTarget, corev1.ConditionTrue); c != nil {
		return said(c.Reason, c.Message)
	}
	if s.podGone || s.pod.DeletionTimestamp != nil {
		return "the pod was deleted"
	}
	return ""
}

func (s observation) lostNode() string {
	if s.warning != nil && s.warning.Reason == "NodeNotReady" && s.condition(corev1.PodReady, corev1.ConditionFalse) != nil {
		return fmt.Sprintf("node %s is not ready", s.pod.Spec.NodeName)
	}
	return ""
}

func (s observation) failedInit() string {
	for _, container := range s.pod.Status.InitContainerStatuses {
		if end := container.State.Terminated; end != nil && end.ExitCode != 0 {
			return fmt.Sprintf("init container %s %s", container.Name, ended(end))
		}
	}
	return ""
}

func (s observation) ofPendingPod() runner.Status {
	if c := s.condition(corev1.PodScheduled, corev1.ConditionFalse); c != nil {
		return runner.Status{Stage: runner.Waiting, Reason: said(c.Reason, c.Message)}
	}
	for _, container := range slices.Concat(s.pod.Status.InitContainerStatuses, s.pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && !slices.Contains(starting, waiting.Reason) {
			return runner.Status{Stage: runner.Waiting, Reason: said(waiting.Reason, waiting.Message), Stuck: true}
		}
	}
	// A warning about the Job, or about scheduling, is one that has been overcome.
	if s.warning != nil && s.warning.InvolvedObject.Kind == "Pod" && s.warning.Reason != "FailedScheduling" {
		return runner.Status{Stage: runner.Waiting, Reason: s.warned()}
	}
	return runner.Status{Stage: runner.Waiting}
}

func (s observation) condition(kind corev1.PodConditionType, status corev1.ConditionStatus) *corev1.PodCondition {
	for _, c := range s.pod.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return &c
		}
	}
	return nil
}

// ended words a container's end with the last line of its log.
func ended(end *corev1.ContainerStateTerminated) string {
	message := strings.TrimSpace(end.Message)
	message = message[strings.LastIndexByte(message, '\n')+1:]
	text := fmt.Sprintf("exited %d (%s)", end.ExitCode, said(end.Reason, message))
	if strings.Contains(message, "exec "+programPath) {
		text += fmt.Sprintf("; the image cannot run this bisectd, so name a build with CGO_ENABLED=0 for the node's architecture in %s", remote.ProgramVariable)
	}
	return text
}

func said(reason, message string) string {
	return strings.Trim(fmt.Sprintf("%s: %.600s", reason, plain.Line(message)), ": ")
}
