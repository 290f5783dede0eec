package job

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func placed(t *testing.T, keys string) Spec {
	t.Helper()
	spec, err := Decode([]byte(`{"repo": "/repo", "command": ["true"], ` + keys + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestRefusalsOfAPlaceNameTheRemedy(t *testing.T) {
	const kube, hook = `"runner": "kubernetes", `, `"runner": "webhook", "webhook_url": "https://ci.example.com", `
	for keys, want := range map[string]string{
		kube + `"namespace": "perf"`:                     "image is missing",
		kube + `"image": "app:{commit}"`:                 "{{commit}}",
		kube + `"image": "app:{{.Commit}}"`:              "stands for nothing",
		kube + `"image": "app", "resource": ["4Gi"]`:     "memory=4Gi",
		kube + `"pod_template": {"containers": []}`:      "has no spec",
		kube + `"image": "a:{{commit}}", "patch": ["p"]`: "cannot carry",
		`"runner": "webhook", "webhook_url": "ci.test"`:  "starts with https://",
		hook + `"webhook_body": "ref=main"`:              "put {{ticket}}",
		hook + `"webhook_header": ["A: b\nC: d"]`:        "one line",
		hook + `"webhook_secret": "s3cr3t-value"`:        "not the secret",
		`"silence_timeout": "0s"`:                        "too short",
	} {
		if err := placed(t, keys).Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", keys, err, want)
		}
	}
}

func TestSecretsOfAPlaceAreMaskedAndSurviveAnEdit(t *testing.T) {
	const keys = `"webhook_url": "https://me:hidden1@ci.example.com/build?token=hidden2&ref=main",
		"webhook_header": ["Authorization: Bearer hidden3", "X-Key: hidden4", "X-Key: hidden5", "Accept: text/plain", "Private-Token: {{env.CI}}"],
		"webhook_body": "{\"token\": \"hidden6\", \"ticket\": \"{{ticket}}\", \"ref\": \"main\"}",
		"pod_template": {"kind": "Pod", "spec": {"containers": [{"env": [{"name": "API_TOKEN", "value": "hidden7"}, {"name": "SIZE", "value": "large"}]}]}}`
	spec := placed(t, keys)
	shown, _ := json.Marshal(spec.Redacted())
	for text, want := range map[string]bool{"hidden": false, "{{env.CI}}": true, "text/plain": true, "large": true, "{{ticket}}": true} {
		if strings.Contains(string(shown), text) != want {
			t.Errorf("%s is shown: %t, in %s", text, !want, shown)
		}
	}
	edited, err := Decode([]byte(strings.ReplaceAll(string(shown), "main", "next")))
	if err == nil {
		edited, err = edited.Unmasked(spec)
	}
	if want := placed(t, strings.ReplaceAll(keys, "main", "next")); err != nil || !reflect.DeepEqual(edited.Place, want.Place) {
		t.Errorf("an edit gave %+v: %v", edited.Place, err)
	}
}

func TestConditionsFollowWhereARunIsMadeAndNotWhen(t *testing.T) {
	hash := func(keys string) string {
		return placed(t, `"runner": "kubernetes", "image": "app", `+keys).Conditions("", nil).Hash()
	}
	for keys, same := range map[string]bool{
		`"priority": 9`: true, `"label": ["queue=fast"]`: true, `"wait_timeout": "1h"`: true,
		`"pool": "large"`: false, `"resource": ["cpu=8"]`: false, `"kube_context": "other"`: false,
	} {
		if (hash(keys) == hash(`"slots": 1`)) != same {
			t.Errorf("with %s, runs are pooled: %t", keys, !same)
		}
	}
}

func TestOnlyCredentialsOfAWebhookAreNoConditions(t *testing.T) {
	for keys, pooled := range map[string]bool{
		`"webhook_body": "{\"dataset_key\": \"VALUE\"}"`:          false,
		`"webhook_body": "animal=1&monkey=VALUE"`:                 false,
		`"webhook_url": "https://ci.example.com/?sig=VALUE"`:      false,
		`"webhook_header": ["X-Machine: VALUE"]`:                  false,
		`"webhook_body": "{\"api_key\": \"VALUE\"}"`:              true,
		`"webhook_body": "token=VALUE&variables[CI_TOKEN]=VALUE"`: true,
		`"webhook_url": "https://me:VALUE@ci.example.com/"`:       true,
		`"webhook_header": ["Authorization: Bearer VALUE"]`:       true,
		`"webhook_header": ["Private-Token: VALUE"]`:              true,
	} {
		hash := func(value string) string {
			return placed(t, `"runner": "webhook", `+strings.ReplaceAll(keys, "VALUE", value)).Conditions("", nil).Hash()
		}
		if (hash("small") == hash("large")) != pooled {
			t.Errorf("with two values in %s, runs are pooled: %t", keys, !pooled)
		}
	}
}

func TestPodTemplateIsReadFromAJobSavedOnWindows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "job.yaml")
	text := "\ufeffkind: Job\r\nspec:\r\n  template:\r\n    spec:\r\n      containers:\r\n      - image: app:{{commit}}\r\n"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	spec := placed(t, `"runner": "kubernetes"`)
	if err := spec.PodTemplate.Set(path); err != nil || spec.Validate() != nil || !spec.PlainOnly() {
		t.Errorf("read %v: %v, %v", spec.PodTemplate, err, spec.Validate())
	}
}

func TestAPodTemplateIsItsFilesOnlyObject(t *testing.T) {
	const pod = "spec:\n  containers:\n  - image: app\n"
	for text, refusal := range map[string]string{
		"---\n# Source: empty.yaml\n---\n" + pod + "---\n": "",
		pod + "---\nmetadata: {}\n":                        "line 5",
		"kind: ConfigMap\n---\n" + pod:                     "second object",
		"# Nothing yet.\n":                                 "holds no pod",
	} {
		path := filepath.Join(t.TempDir(), "pod.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		spec := placed(t, `"runner": "kubernetes"`)
		if err := spec.PodTemplate.Set(path); refusal == "" && (err != nil || spec.Validate() != nil) || refusal != "" && !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%q gave %v, %v", text, spec.PodTemplate, err)
		}
	}
}
