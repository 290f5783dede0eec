package job

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bisectd/internal/refusal"
)

func parse(t *testing.T, keys string) (Spec, error) {
	t.Helper()
	overrides := Overrides{"repo": []byte(`"/repo"`), "command": []byte(`["./bench.sh"]`)}
	if err := json.Unmarshal([]byte(keys), &overrides); err != nil {
		t.Fatal(err)
	}
	spec, err := Default().With(overrides)
	if err != nil {
		return spec, err
	}
	return spec, spec.Validate()
}

func mustParse(t *testing.T, keys string) Spec {
	t.Helper()
	spec, err := parse(t, keys)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestSharesAndDurationsAreReadAsPeopleWriteThem(t *testing.T) {
	spec := mustParse(t, `{"min_effect": "5 %", "confidence": 0.99, "max_time": "1h 30m", "timeout": "2d", "retries": 0, "slots": null}`)
	if spec.MinEffect.Size != 0.05 || spec.Confidence != 0.99 || spec.MaxTime != Duration(90*time.Minute) || spec.Timeout != Duration(48*time.Hour) || spec.Retries != 0 || spec.Slots != 1 {
		t.Errorf("got %+v", spec)
	}
	again, err := Default().With(spec.Overrides())
	if diff := cmp.Diff(spec, again); err != nil || diff != "" {
		t.Errorf("the overrides do not give the spec back: %v\n%s", err, diff)
	}
}

func TestALargeShareIsWrittenSoThatItCanBeReadAgain(t *testing.T) {
	for text, want := range map[string]Share{"100%": 1, "115%": 1.15, "500%": 5} {
		spec := mustParse(t, `{"metric": "m", "min_effect": "`+text+`"}`)
		stored, _ := json.Marshal(spec)
		if again, err := Decode(stored); err != nil || Share(again.MinEffect.Size) != want || again.MinEffect.String() != text {
			t.Errorf("%s came back as %v: %v", text, again.MinEffect, err)
		}
	}
}

func TestRefusalsNameTheKeyAndTheRemedy(t *testing.T) {
	for _, c := range []struct{ keys, field, says string }{
		{`{"confidense": 0.9}`, "confidense", `did you mean "confidence"`},
		{`{"max-runs": 9}`, "max-runs", `did you mean "max_runs"`},
		{`{"good": "v1"}`, "good", "when you start one"},
		{`{"confidence": 95}`, "confidence", "95%"},
		{`{"confidence": "NaN"}`, "confidence", "0.05 or 5%"},
		{`{"timeout": 30}`, "timeout", "with its unit"},
		{`{"command": "make test"}`, "command", "a list"},
		{`{"command": ["a\u0000"]}`, "command", "without NUL"},
		{`{"slots": 1.5}`, "slots", "whole number"},
		{`{"min_effect": "500%"}`, "min_effect", "failure rate"},
		{`{"metric": "m", "min_effect": 5}`, "min_effect", "would be 500%; for a percentage write 5%"},
		{`{"metric": "m", "min_effect": "1"}`, "min_effect", "write 1%"},
		{`{"worse": "lower"}`, "worse", "name the metric"},
		{`{"metric": "m", "worse": "up"}`, "worse", "higher or lower"},
		{`{"metric": "m", "test": "T"}`, "metric", "one or the other"},
		{`{"env": ["1X=2"]}`, "env", "NAME=VALUE"},
		{`{"secret": ["KEY=hunter2"]}`, "secret", "name alone"},
		{`{"overlay": ["../x"]}`, "overlay", "relative to the repository"},
		{`{"results": ["[x"]}`, "results", "valid glob"},
		{`{"revert": ["--all"]}`, "revert", "dash"},
		{`{"repo": "--upload-pack=x"}`, "repo", "dash"},
		{`{"metric_pattern": ["nothing"]}`, "metric_pattern", "NAME="},
		{`{"files": [{"role": "script", "path": "/etc/x", "mode": "100644", "content": ""}]}`, "files", "not inside"},
	} {
		_, err := parse(t, c.keys)
		refused, ok := errors.AsType[*refusal.Error](err)
		if !ok || refused.Field != c.field || !strings.Contains(refused.Message, c.says) || strings.Contains(refused.Message, "hunter2") {
			t.Errorf("%s: got %#v, want field %s and %q", c.keys, err, c.field, c.says)
		}
	}
}

func TestConditionsFollowWhatRunsAndNotHowItIsJudged(t *testing.T) {
	hash := func(keys string) string { return mustParse(t, keys).Conditions("host", nil).Hash() }
	base := hash(`{"env": ["A=1", "B=2", "API_TOKEN=x"]}`)
	for keys, same := range map[string]bool{
		`{"env": ["B=2", "A=1", "API_TOKEN=rotated"], "metric": "m", "slots": 4, "secret": ["S"], "retries": 9}`: true,
		`{"env": ["A=1", "B=3", "API_TOKEN=x"]}`:                                                                                 false,
		`{"env": ["A=1", "B=2", "API_TOKEN=x"], "build": "make"}`:                                                                false,
		`{"env": ["A=1", "B=2", "API_TOKEN=x"], "timeout": "1s"}`:                                                                false,
		`{"env": ["A=1", "B=2", "API_TOKEN=x"], "revert": ["r"]}`:                                                                false,
		`{"env": ["A=1", "B=2", "API_TOKEN=x"], "files": [{"role": "patch", "path": "p", "mode": "100644", "content": "eA=="}]}`: false,
	} {
		if (hash(keys) == base) != same {
			t.Errorf("%s: same conditions should be %v", keys, same)
		}
	}
}

// Stored runs are found by this hash, so it may never change.
func TestConditionsHashIsStable(t *testing.T) {
	document := `{"version":1,"repo":"/repo","command":["./bench.sh"],"timeout":"1m","place":"local","host":"host"}`
	if got := mustParse(t, `{"timeout": "60s"}`).Conditions("host", nil).Hash(); got != Digest([]byte(document)) {
		t.Errorf("the conditions are no longer written as %s", document)
	}
}

func TestSecretsAreMaskedAndSurviveAnEdit(t *testing.T) {
	spec := mustParse(t, `{"repo": "https://ci:pw-one@example.com/r.git", "env": ["DB=postgres://u:pw-two@db/x", "GH_TOKEN=pw-three", "MAX_TOKENS=12"]}`)
	shown, _ := json.Marshal(spec.Redacted())
	if strings.Contains(string(shown), "pw-") || !strings.Contains(string(shown), "MAX_TOKENS=12") {
		t.Errorf("shown as %s", shown)
	}
	for _, secret := range []string{"pw-one", "pw-two", "pw-three"} {
		if !slices.Contains(spec.Secrets(), secret) {
			t.Errorf("logs would show %s", secret)
		}
	}
	saved, err := spec.Redacted().Unmasked(spec)
	if diff := cmp.Diff(spec, saved); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestShellWordsAreWhatIsStartedAndNotWhatIsWritten(t *testing.T) {
	spec := mustParse(t, `{"build": "./configure && make >build.log; python3 -u 'gen it.py' data.txt | tee out", "command": ["bash", "-ec", ". ./env.sh; $TOOL x"]}`)
	want := []string{".", "./configure", "./env.sh", "gen it.py", "make", "python3", "tee"}
	if diff := cmp.Diff(want, spec.ShellWords()); diff != "" {
		t.Error(diff)
	}
}
