package job

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"bisectd/internal/refusal"
)

// Place says where a job's attempts run.
type Place struct {
	Runner         Runner   `json:"runner" flag:"local|kubernetes|webhook|manual" doc:"Where attempts run; with manual, a person makes the runs"`
	Pool           string   `json:"pool,omitempty" flag:"NAME" doc:"Lease a member of this pool for each run"`
	Priority       int      `json:"priority,omitempty" flag:"N" doc:"Runs with a higher one get a member or a slot first; at equal priority, scheduled runs do"`
	WaitTimeout    Duration `json:"wait_timeout,omitempty" flag:"D" doc:"Time that a pod or CI job may take to start; by default 1h for a webhook, and no limit on Kubernetes"`
	SilenceTimeout Duration `json:"silence_timeout" flag:"D" doc:"A pod or CI job that is not heard from for this long is attempted again"`
	Pod
	Webhook
}

// Runner names a kind of runner.
type Runner string

// The runners. Local runs attempts on the machine that runs bisectd. ByHand
// only checks out and builds there, and a person makes the run.
const (
	Local        Runner = "local"
	OnKubernetes Runner = "kubernetes"
	ByWebhook    Runner = "webhook"
	ByHand       Runner = "manual"
)

// runnerKeys holds what a job knows of each runner: how its keys are checked, and
// which of them must be equal for runs to be pooled.
var runnerKeys = map[Runner]struct {
	validate func(Place) error
	shape    func(Place) any
}{
	Local:        {Place.validateLocal, nil},
	ByHand:       {Place.validateLocal, nil},
	OnKubernetes: {func(p Place) error { return p.Pod.validate() }, Place.podShape},
	ByWebhook:    {func(p Place) error { return p.Webhook.validate() }, func(p Place) any { return p.withoutCredentials() }},
}

// runners lists them as messages do, the default first.
var runners = append([]Runner{Local}, slices.DeleteFunc(slices.Sorted(maps.Keys(runnerKeys)), func(r Runner) bool { return r == Local })...)

// Remote says that it is a runner whose attempts report through `bisectd exec`.
func (r Runner) Remote() bool {
	return runnerKeys[r].shape != nil
}

const (
	maxPriority  = 1000
	leastSilence = Duration(time.Second)
)

func defaultPlace() Place { return Place{Runner: Local, SilenceTimeout: Duration(5 * time.Minute)} }

func (p Place) validate() error {
	if err := cmp.Or(oneOf("runner", p.Runner, runners...), within("priority", p.Priority, -maxPriority, maxPriority)); err != nil {
		return err
	}
	if p.Pool != "" {
		if err := ValidateName("pool", p.Pool); err != nil {
			return err
		}
	}
	if p.SilenceTimeout < leastSilence {
		return refusal.Invalid("silence_timeout", "silence_timeout %s is too short; give %s or more", p.SilenceTimeout, leastSilence)
	}
	return runnerKeys[p.Runner].validate(p)
}

func (p Place) validateLocal() error {
	switch {
	case p.Image != "" || p.PodTemplate != nil:
		return refusal.Invalid("runner", "an image or a pod template is set, but the runner is %s; set runner to kubernetes", p.Runner)
	case p.WebhookURL != "":
		return refusal.Invalid("runner", "webhook_url is set, but the runner is %s; set runner to webhook", p.Runner)
	}
	return nil
}

// Patience is how long a remote attempt may take to start; 0 is no limit.
func (p Place) Patience() time.Duration {
	if p.WaitTimeout == 0 && p.Runner == ByWebhook {
		return time.Hour // Nothing else shows that a CI job never started.
	}
	return time.Duration(p.WaitTimeout)
}

// MayKeepFiles says that what a run writes outside its checkout may be there for the next.
func (p Place) MayKeepFiles() bool {
	if p.Runner == OnKubernetes {
		return p.PodTemplate.spec()["volumes"] != nil
	}
	return p.Runner == Local || p.Runner == ByWebhook
}

// PlainOnly says that the place can test commits, but no changed trees.
func (p Place) PlainOnly() bool {
	return p.Runner == OnKubernetes && slices.ContainsFunc(Placeholders(p.runImage()), namesCommit)
}

// On returns the place with what a pool's member changes of it.
func (p Place) On(member Member) Place {
	p.Kubeconfig, p.KubeContext = cmp.Or(member.Kubeconfig, p.Kubeconfig), cmp.Or(member.KubeContext, p.KubeContext)
	p.Namespace, p.NodeSelector = cmp.Or(member.Namespace, p.Namespace), slices.Concat(p.NodeSelector, member.NodeSelector)
	return p
}

// identity is what of the place must be equal for runs to be pooled.
func (p Place) identity() string {
	identity := string(p.Runner)
	if p.Pool != "" {
		identity += " pool " + p.Pool
	}
	if p.Runner == Local || p.Runner == ByHand {
		return identity
	}
	var shape any
	if keys, known := runnerKeys[p.Runner]; known {
		shape = keys.shape(p)
	}
	document, _ := json.Marshal(shape) // It was decoded from JSON.
	return identity + " " + Digest(document)
}

func (p Place) podShape() any {
	p.Label, p.InitImage = nil, "" // They change when and how a pod starts, not what it measures.
	p.PodTemplate = p.PodTemplate.redacted()
	return p.Pod
}

func (p Place) redacted() Place {
	p.PodTemplate, p.Webhook = p.PodTemplate.redacted(), p.Webhook.redacted()
	return p
}
