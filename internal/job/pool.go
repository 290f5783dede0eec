package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"bisectd/internal/refusal"
)

// MaxMembers is the size of the largest pool.
const MaxMembers = 1000

// Pool is a set of scarce places to run, each leased to one run at a time.
type Pool struct {
	Members         []Member `json:"members"`
	CleanUp         string   `json:"clean_up,omitempty" doc:"Shell command that makes a dirty member usable again; it runs on the machine that runs bisectd, with the member's variables"`
	CleanUpTimeout  Duration `json:"clean_up_timeout,omitempty" doc:"Time that the clean-up may take; by default 1h"`
	QuarantineAfter int      `json:"quarantine_after,omitempty" doc:"Failures in a row that take a member out of service; by default 3"`
}

// Member is one place of a pool.
type Member struct {
	Name         string   `json:"name"`
	Env          []string `json:"env,omitempty" doc:"NAME=VALUE for every phase of its runs, and for its clean-up"`
	Kubeconfig   string   `json:"kubeconfig,omitempty" doc:"The cluster in which the Kubernetes runner makes its Jobs; KUBECONFIG for local runs and the clean-up"`
	KubeContext  string   `json:"kube_context,omitempty" doc:"Replaces the job's"`
	Namespace    string   `json:"namespace,omitempty" doc:"Replaces the job's"`
	NodeSelector []string `json:"node_selector,omitempty" doc:"Adds to the job's"`
}

// UnmarshalJSON reads a member, or its name alone.
func (m *Member) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &m.Name) == nil {
		return nil
	}
	type fields Member
	return decodeStrictly(data, (*fields)(m))
}

// DecodePool reads a pool from JSON. It does not validate values.
func DecodePool(data []byte) (pool Pool, err error) {
	if keys := (Overrides{}); json.Unmarshal(data, &keys) == nil && keys["quarantine_after"] != nil {
		keys["quarantine_after"] = Unquoted(keys["quarantine_after"], reflect.Int)
		data, _ = json.Marshal(keys) // It was JSON a moment ago.
	}
	if err := decodeStrictly(data, &pool); err != nil {
		return pool, refusal.Invalid("", "the pool is not valid: %s; a pool has members, clean_up, clean_up_timeout and quarantine_after, and a member has name, env, kubeconfig, kube_context, namespace and node_selector", remedy(err))
	}
	return pool, nil
}

// WithDefaults returns the pool with a value for each key that was left out.
func (p Pool) WithDefaults() Pool {
	p.CleanUpTimeout, p.QuarantineAfter = cmp.Or(p.CleanUpTimeout, Duration(time.Hour)), cmp.Or(p.QuarantineAfter, 3)
	return p
}

// Validate refuses the first key whose value is not allowed.
func (p Pool) Validate() error {
	switch {
	case len(p.Members) == 0:
		return refusal.Invalid("members", "the pool has no members; list them, as in: members: [{name: east, kubeconfig: /etc/east.yaml}]")
	case len(p.Members) > MaxMembers:
		return refusal.TooLarge("members", "the pool has %d members; at most %d are allowed", len(p.Members), MaxMembers)
	case len(p.CleanUp) > maxText || strings.ContainsRune(p.CleanUp, 0):
		return refusal.Invalid("clean_up", "clean_up must be text of at most %d KiB; move it into a script", maxText>>10)
	}
	for i, member := range p.Members {
		if err := ValidateName("members", member.Name); err != nil {
			return err
		}
		if slices.ContainsFunc(p.Members[:i], func(m Member) bool { return m.Name == member.Name }) {
			return refusal.Invalid("members", "two members are named %s; give each its own name", member.Name)
		}
		if err := member.validate(); err != nil {
			return fmt.Errorf("member %s: %w", member.Name, err)
		}
	}
	return within("quarantine_after", p.WithDefaults().QuarantineAfter, 1, 1000)
}

func (m Member) validate() error {
	for _, variable := range m.Env {
		name, _, ok := strings.Cut(variable, "=")
		if !ok || !validVariable.MatchString(name) || len(variable) > maxText || strings.ContainsRune(variable, 0) {
			return refusal.Invalid("members", "env %.60q is not a variable with its value; write NAME=VALUE", name)
		}
	}
	return validPairs("node_selector", m.NodeSelector, "kubernetes.io/hostname=node-7")
}

// Variables returns what a member adds to the environment of a runner's attempts.
func (m Member) Variables(pool string, runner Runner) []string {
	variables := []string{"BISECTD_POOL=" + pool, "BISECTD_MEMBER=" + m.Name}
	if m.Kubeconfig != "" && runner == Local {
		variables = append(variables, "KUBECONFIG="+m.Kubeconfig)
	}
	return append(variables, m.Env...)
}

// Secrets returns the text in the member's variables that logs must not show.
func (m Member) Secrets() []string { return secretsIn(m.Env) }

// Redacted returns the member as it may be shown.
func (m Member) Redacted() Member {
	m.Env = maskEach(m.Env, maskVariable)
	return m
}
