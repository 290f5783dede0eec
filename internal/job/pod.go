package job

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/yaml"

	"bisectd/internal/refusal"
)

// Pod holds the keys of the Kubernetes runner.
type Pod struct {
	Image          string      `json:"image,omitempty" flag:"IMAGE" doc:"Kubernetes: the image to run in; with {{commit}} or {{commit:7}}, one for each commit that holds its code; {{NAME}} is a setting's value"`
	PodTemplate    PodTemplate `json:"pod_template,omitempty" flag:"FILE" doc:"Kubernetes: a pod's metadata and spec; the run takes its first container"`
	Resource       []string    `json:"resource,omitempty" flag:"NAME=AMOUNT" doc:"Kubernetes: request and limit, such as memory=4Gi"`
	NodeSelector   []string    `json:"node_selector,omitempty" flag:"KEY=VALUE" doc:"Kubernetes: label that the node must have"`
	ServiceAccount string      `json:"service_account,omitempty" flag:"NAME" doc:"Kubernetes: the pod's service account"`
	KubeSecret     []string    `json:"kube_secret,omitempty" flag:"NAME" doc:"Kubernetes: Secret whose keys become masked variables"`
	Label          []string    `json:"label,omitempty" flag:"KEY=VALUE" doc:"Kubernetes: label for the Job and its pod, such as Kueue's queue"`
	InitImage      string      `json:"init_image,omitempty" flag:"IMAGE" doc:"Kubernetes: image that brings in bisectd: one that holds it, or one with sh and wget; by default busybox"`
	Namespace      string      `json:"namespace,omitempty" flag:"NAME" doc:"Kubernetes: where Jobs are made; by default that of the kubeconfig or of bisectd's own pod"`
	Kubeconfig     string      `json:"kubeconfig,omitempty" flag:"PATH" doc:"Kubernetes: a file on the machine that runs bisectd; by default as for kubectl"`
	KubeContext    string      `json:"kube_context,omitempty" flag:"NAME" doc:"Kubernetes: the kubeconfig's context"`
}

var validImage = regexp.MustCompile(`^[A-Za-z0-9\[][A-Za-z0-9._:/@\[\]-]*$`)

// runImage returns the image of the container that the run takes.
func (p Pod) runImage() string {
	var own string
	if containers := objects(p.PodTemplate.spec()["containers"]); len(containers) > 0 {
		own, _ = containers[0]["image"].(string)
	}
	return cmp.Or(p.Image, own)
}

func (p Pod) validate() error {
	const choices = "{{commit}}, or {{commit:7}} for its first digits"
	image := p.runImage()
	switch {
	case p.PodTemplate != nil && p.PodTemplate.spec() == nil:
		return refusal.Invalid("pod_template", "pod_template has no spec; give a pod's metadata and spec, or a whole Pod or Job")
	case image == "":
		return refusal.Invalid("image", "image is missing; give the image to run in, or a pod_template whose first container has one")
	case !validImage.MatchString(Fill(image, func(string) string { return "0" })):
		return refusal.Invalid("image", "image %q is not an image's name; write one such as golang:1.26, where need be with %s", image, choices)
	case p.InitImage != "" && !validImage.MatchString(p.InitImage):
		return refusal.Invalid("init_image", "init_image %q is not an image's name; write one such as busybox:1.37", p.InitImage)
	}
	return cmp.Or(
		validPairs("resource", p.Resource, "memory=4Gi"),
		validPairs("node_selector", p.NodeSelector, "kubernetes.io/arch=amd64"),
		validPairs("label", p.Label, "kueue.x-k8s.io/queue-name=perf"),
	)
}

func validPairs(key string, pairs []string, example string) error {
	for _, pair := range pairs {
		if name, _, ok := strings.Cut(pair, "="); !ok || name == "" {
			return refusal.Invalid(key, "%s %q is not a name with a value; write one such as %s", key, pair, example)
		}
	}
	return nil
}

// PodTemplate is a pod's metadata and spec as Kubernetes writes them, alone or
// within a Pod, a PodTemplate or a Job. The runner checks its fields.
type PodTemplate map[string]any

// Set reads the template from a YAML or JSON file.
func (t *PodTemplate) Set(path string) error {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	if err == nil {
		text, err = onlyDocument(text)
	}
	if err == nil {
		text, err = yaml.YAMLToJSONStrict(text)
	}
	if err != nil {
		return err
	}
	if *t = nil; json.Unmarshal(text, t) != nil || len(*t) == 0 {
		return errors.New("the file holds no pod; write its metadata and spec as YAML")
	}
	return nil
}

// onlyDocument returns the one YAML document of a text that is not empty.
func onlyDocument(text []byte) ([]byte, error) {
	var only *yamlnode.Node
	for decoder := yamlnode.NewDecoder(bytes.NewReader(text)); ; {
		var document yamlnode.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return yamlnode.Marshal(only)
		case err != nil:
			return nil, err
		case document.Content[0].ShortTag() == "!!null":
		case only != nil:
			return nil, fmt.Errorf("a second object begins at line %d, and bisectd makes only pods; keep the pod alone in this file, and apply the rest with kubectl", document.Content[0].Line)
		default:
			only = &document
		}
	}
}

// Bare returns the pod's metadata and spec without the object around them.
func (t PodTemplate) Bare() map[string]any {
	var inner any
	switch t["kind"] {
	case "Job":
		spec, _ := t["spec"].(map[string]any)
		inner = spec["template"]
	case "PodTemplate":
		inner = t["template"]
	case "Pod":
		inner = map[string]any{"metadata": t["metadata"], "spec": t["spec"]}
	default:
		return t
	}
	bare, _ := inner.(map[string]any)
	return bare
}

func (t PodTemplate) spec() map[string]any {
	spec, _ := t.Bare()["spec"].(map[string]any)
	return spec
}

// objects returns the objects in a JSON list.
func objects(list any) []map[string]any {
	items, _ := list.([]any)
	var found []map[string]any
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			found = append(found, object)
		}
	}
	return found
}

// variables returns NAME=VALUE for each variable that a container is given
// literally, with the entry that holds it.
func (t PodTemplate) variables() (variables []string, entries []map[string]any) {
	for _, container := range slices.Concat(objects(t.spec()["containers"]), objects(t.spec()["initContainers"])) {
		for _, entry := range objects(container["env"]) {
			name, _ := entry["name"].(string)
			if value, ok := entry["value"].(string); ok {
				variables, entries = append(variables, name+"="+value), append(entries, entry)
			}
		}
	}
	return variables, entries
}

// withVariables returns a copy whose variables are changed.
func (t PodTemplate) withVariables(change func([]string) []string) PodTemplate {
	before, _ := t.variables()
	after := change(before)
	if reflect.DeepEqual(before, after) {
		return t
	}
	var changed PodTemplate
	document, _ := json.Marshal(t) // It was decoded from JSON.
	_ = json.Unmarshal(document, &changed)
	_, entries := changed.variables()
	for i, entry := range entries {
		_, entry["value"], _ = strings.Cut(after[i], "=")
	}
	return changed
}

func (t PodTemplate) redacted() PodTemplate {
	return t.withVariables(func(variables []string) []string { return maskEach(variables, maskVariable) })
}
