package job

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func withCauses(c Causes, env ...string) Spec {
	spec := Default()
	spec.Repo, spec.Command, spec.Causes, spec.Env = "/repo", []string{"true"}, c, env
	return spec
}

func labels(spec Spec) (all []string) {
	for _, setting := range spec.Settings() {
		all = append(all, setting.Label)
	}
	return all
}

func TestSettingsLeadFromOneEndToTheOther(t *testing.T) {
	spec := withCauses(Causes{GoodEnv: []string{"A=1", "SAME=x", "GONE=1"}, BadEnv: []string{"NEW=a=b", "SAME=x", "A=2", "OWN=2"}}, "OWN=1")
	if got, want := labels(spec), []string{"A=2", "GONE unset", "NEW=a=b", "OWN=2"}; !slices.Equal(got, want) {
		t.Fatalf("the settings are %q, want %q", got, want)
	}
	for _, c := range []struct{ changed, env, unset []string }{
		{nil, []string{"OWN=1", "A=1", "SAME=x", "GONE=1", "OWN=1"}, []string{"NEW"}},
		{labels(spec), []string{"OWN=1", "SAME=x", "A=2", "NEW=a=b", "OWN=2"}, []string{"GONE"}},
	} {
		if run, unset := spec.Changed(c.changed); !slices.Equal(run.Env, c.env) || !slices.Equal(unset, c.unset) {
			t.Errorf("with %q, a run has %q and lacks %q", c.changed, run.Env, unset)
		}
	}
	spec.Find = Fix
	if got, want := labels(spec), []string{"NEW unset", "A=1", "OWN=1", "GONE=1"}; !slices.Equal(got, want) {
		t.Errorf("toward a fix, the settings are %q, want %q", got, want)
	}
}

func TestSecretSettingsRunButAreNotShown(t *testing.T) {
	spec := withCauses(Causes{
		GoodEnv: []string{"DB_PASS=hunter1", "KEY=hunter2"}, BadEnv: []string{"DB_PASS=hunter3", "KEY=hunter4"},
		Over: "DSN", OverValues: []string{"pg://u:hunter5@a", "pg://u:hunter6@b"},
	})
	spec.Secret = []string{"KEY"}
	shown, _ := json.Marshal([]any{spec.Settings(), spec.Redacted(), spec.Conditions("", nil)})
	if strings.Contains(string(shown), "hunter") {
		t.Errorf("a secret is shown: %s", shown)
	}
	for n := 1; n <= 6; n++ {
		if secret := fmt.Sprint("hunter", n); !slices.Contains(spec.Secrets(), secret) {
			t.Errorf("logs do not mask %s", secret)
		}
	}
	run, _ := spec.Changed(labels(spec)[1:])
	if want := []string{"DB_PASS=hunter1", "KEY=hunter4", "DSN=pg://u:hunter6@b"}; !slices.Equal(run.Env, want) || len(run.Secret) > 0 {
		t.Errorf("a run has %q and the secrets %q", run.Env, run.Secret)
	}
	if again, err := spec.Redacted().Unmasked(spec); err != nil || !reflect.DeepEqual(again.Causes, spec.Causes) {
		t.Errorf("saved as shown, it has %+v: %v", again.Causes, err)
	}
	swapped := spec
	swapped.GoodEnv, swapped.BadEnv = spec.BadEnv, spec.GoodEnv
	if swapped.Conditions("", nil).Hash() == spec.Conditions("", nil).Hash() {
		t.Error("runs with other hidden values are pooled")
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	inImage := func(image string, c Causes) Spec {
		spec := withCauses(c)
		spec.Runner, spec.Image = OnKubernetes, image
		return spec
	}
	for want, spec := range map[string]Spec{
		"write NAME=VALUE":      withCauses(Causes{GoodEnv: []string{"A"}}),
		"gives A twice":         withCauses(Causes{BEnv: []string{"A=1", "A=2"}}),
		"needs two values":      withCauses(Causes{Over: "A", OverValues: []string{"1"}}),
		"values 1 and 3":        withCauses(Causes{Over: "A", OverValues: []string{"1", "2", "1"}}),
		"at most 10000":         withCauses(Causes{Over: "A", OverValues: make([]string, MaxValues+1)}),
		"stands for nothing":    inImage("go:{{V}}", Causes{}),
		"with V=1 2, image":     inImage("go:{{V}}", Causes{Over: "V", OverValues: []string{"1", "1 2"}}),
		"with V unset, image":   inImage("go:{{V}}", Causes{BadEnv: []string{"V=2"}}),
		"only the command line": withCauses(Causes{Over: "A=list.txt"}),
	} {
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if chosen := inImage("{{V}}", Causes{Over: "V", OverValues: []string{"go:1", "go:2"}}); chosen.Validate() != nil || chosen.PlainOnly() {
		t.Errorf("an image that a setting chooses is refused, or taken to hold the code: %v", chosen.Validate())
	}
}
