package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	"bisectd/internal/job"
	"bisectd/internal/refusal"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/machine"
	"bisectd/internal/runner/remote"
)

const (
	attemptLabel = "bisectd/attempt"
	// containerAnnotation marks the run's container, for kubectl too, among those that others inject.
	containerAnnotation = "kubectl.kubernetes.io/default-container"

	defaultInitImage = "busybox:1.37"
	volumeName       = "bisectd"
	volumePath       = "/bisectd"
	programPath      = volumePath + "/bisectd"
	initUser         = 65532

	// keptJob bounds what is left where no bisectd ever comes back.
	keptJob = 24 * time.Hour
	// stopping is how long `bisectd exec` takes to stop, besides the teardown.
	stopping = 30 * time.Second
)

// fetchScript copies bisectd from the init image, or else downloads it. The
// digest comes through the Kubernetes API, since busybox checks no certificate.
const fetchScript = `set -e
if command -v bisectd >/dev/null; then exec cp "` + "`command -v bisectd`" + `" ` + programPath + `; fi
for pause in 1 2 4 8 15 30 0; do
  if timeout 900 wget -q -O ` + programPath + ` --header "Authorization: Bearer $BISECTD_TICKET" "$BISECTD_URL` + remote.ProgramPath + `"; then
    echo "$1  ` + programPath + `" | sha256sum -c
    exec chmod 755 ` + programPath + `
  fi
  sleep $pause
done
echo "cannot download bisectd from $BISECTD_URL; pods must reach its --public-url" >&2
exit 1`

// newJob returns the Job of a launch, whose pod downloads a bisectd with that digest.
func newJob(launch runner.Launch, digest string) (*batchv1.Job, error) {
	place := launch.Place
	pod, err := decodeTemplate(place.PodTemplate)
	if err != nil {
		return nil, err
	}
	if len(pod.Spec.Containers) == 0 {
		pod.Spec.Containers = []corev1.Container{{}}
	}
	run := &pod.Spec.Containers[0]
	if err := setResources(&run.Resources, place.Resource); err != nil {
		return nil, err
	}
	run.Name = cmp.Or(run.Name, "run")
	run.Image = job.Fill(cmp.Or(place.Image, run.Image), func(name string) string {
		return attempt.Variables(slices.Concat(launch.Order.Env, []string{"commit=" + launch.Order.Commit})).Get(name)
	})
	run.Command, run.Args = []string{programPath, "exec", "--dir", volumePath + "/work"}, nil
	run.Env = append(run.Env, corev1.EnvVar{Name: machine.ImageVariable, Value: run.Image})
	addSecrets(run, place.KubeSecret)
	fetch := fetcher(place.InitImage, digest, run.Resources, pod.Spec.SecurityContext)
	for _, container := range []*corev1.Container{run, &fetch} {
		container.Env = append(container.Env, corev1.EnvVar{Name: remote.URLVariable, Value: launch.URL}, corev1.EnvVar{Name: remote.TicketVariable, Value: launch.Ticket})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volumeName, MountPath: volumePath})
		container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	}
	pod.Spec.InitContainers = slices.Insert(pod.Spec.InitContainers, 0, fetch)
	completeSpec(&pod.Spec, launch)

	labels := merged(pod.Labels, pairs(place.Label), map[string]string{
		"app.kubernetes.io/managed-by": "bisectd", attemptLabel: launch.Name,
		"bisectd/run": strconv.FormatInt(launch.Order.Run, 10), "bisectd/commit": launch.Order.Commit[:min(len(launch.Order.Commit), 40)],
	})
	// Autoscalers would otherwise move a run that has taken hours.
	staying := map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}
	pod.ObjectMeta = metav1.ObjectMeta{Labels: labels, Annotations: merged(staying, pod.Annotations, map[string]string{containerAnnotation: run.Name})}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: launch.Name, Labels: labels},
		// bisectd retries, and keeps the time: a Job's own deadline would delete the pod with its log.
		Spec: batchv1.JobSpec{Template: pod, BackoffLimit: new(int32(0)), TTLSecondsAfterFinished: new(int32(keptJob.Seconds()))},
	}, nil
}

func decodeTemplate(template job.PodTemplate) (pod corev1.PodTemplateSpec, err error) {
	document, _ := json.Marshal(template.Bare()) // It was decoded from JSON.
	strict, err := strictjson.UnmarshalStrict(document, &pod)
	if err := cmp.Or(err, errors.Join(strict...)); err != nil {
		return pod, refusal.Invalid("pod_template", "pod_template is not a pod: %s; `kubectl explain pod.spec` lists the fields", strings.ReplaceAll(err.Error(), "\n", ", "))
	}
	return pod, nil
}

func completeSpec(spec *corev1.PodSpec, launch runner.Launch) {
	spec.RestartPolicy = corev1.RestartPolicyNever
	spec.NodeSelector = merged(spec.NodeSelector, pairs(launch.Place.NodeSelector))
	spec.ServiceAccountName = cmp.Or(launch.Place.ServiceAccount, spec.ServiceAccountName)
	if spec.ServiceAccountName == "" && spec.AutomountServiceAccountToken == nil {
		spec.AutomountServiceAccountToken = new(false)
	}
	if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volumeName }) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: volumeName, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	if spec.TerminationGracePeriodSeconds == nil {
		grace := stopping
		if order := launch.Order; order.Teardown != "" {
			grace += cmp.Or(order.Timeouts[attempt.Teardown], executor.DefaultTeardownTimeout)
		}
		spec.TerminationGracePeriodSeconds = new(int64(grace.Seconds()))
	}
}

// setResources makes each request its limit too, so that a run neither borrows nor is the first to be evicted.
func setResources(resources *corev1.ResourceRequirements, given []string) error {
	wanted := corev1.ResourceList{}
	for name, text := range pairs(given) {
		amount, err := resource.ParseQuantity(text)
		if err != nil {
			return refusal.Invalid("resource", "resource %s cannot be %q; write an amount as Kubernetes does, such as 500m, 2 or 4Gi", name, text)
		}
		wanted[corev1.ResourceName(name)] = amount
	}
	resources.Requests, resources.Limits = merged(resources.Requests, wanted), merged(resources.Limits, wanted)
	return nil
}

// addSecrets gives the container the Secrets' keys, and gives it each value that
// comes from a Secret a second time, under a name that `bisectd exec` masks.
func addSecrets(run *corev1.Container, names []string) {
	for _, name := range names {
		run.EnvFrom = append(run.EnvFrom, corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}})
	}
	for i, source := range run.EnvFrom {
		if source.SecretRef != nil {
			source.Prefix = remote.MaskPrefix + strconv.Itoa(i) + "_"
			run.EnvFrom = append(run.EnvFrom, source)
		}
	}
	for _, variable := range run.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
			variable.Name = remote.MaskPrefix + variable.Name
			run.Env = append(run.Env, variable)
		}
	}
}

// fetcher returns the init container. It meets the restricted Pod Security
// Standard, and takes the run's own share, which a quota demands and which adds nothing.
func fetcher(image, digest string, run corev1.ResourceRequirements, pod *corev1.PodSecurityContext) corev1.Container {
	basic := func(list corev1.ResourceList) corev1.ResourceList {
		list = maps.Clone(list)
		maps.DeleteFunc(list, func(name corev1.ResourceName, _ resource.Quantity) bool {
			return name != corev1.ResourceCPU && name != corev1.ResourceMemory
		})
		return list
	}
	security := &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if pod == nil || pod.RunAsUser == nil {
		security.RunAsUser, security.RunAsNonRoot = new(int64(initUser)), new(true)
	} else if *pod.RunAsUser != 0 {
		security.RunAsNonRoot = new(true) // The template may say so of its own container alone.
	}
	return corev1.Container{
		Name: "bisectd", Image: cmp.Or(image, defaultInitImage), Command: []string{"sh", "-c", fetchScript, "sh", digest},
		Resources: corev1.ResourceRequirements{Requests: basic(run.Requests), Limits: basic(run.Limits)}, SecurityContext: security,
	}
}

func pairs(texts []string) map[string]string {
	values := map[string]string{}
	for _, text := range texts {
		name, value, _ := strings.Cut(text, "=")
		values[name] = value
	}
	return values
}

// merged returns the entries of all the maps; a later one's count.
func merged[M ~map[K]V, K comparable, V any](all ...M) M {
	result := M{}
	for _, m := range all {
		maps.Copy(result, m)
	}
	return result
}
