package job

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func TestEffectAsAnAmount(t *testing.T) {
	for text, want := range map[string]struct {
		unit         string
		level, share float64
	}{
		"5ms": {"s", 0.1, 0.05}, "0,5 s": {"s", -2, 0.25}, "1m30s": {"s", 900, 0.1}, "250µs": {"s", 0.001, 0.25},
		"1MiB": {"B", 1 << 22, 0.25}, "2 allocs": {"allocs/op", 8, 0.25}, "50/s": {"req/s", 1000, 0.05}, "60 pods/min": {"pods/s", 10, 0.1},
		"5%": {"B", 7, 0.05}, "2,5 %": {"", 0, 0.025},
	} {
		stored, _ := json.Marshal(mustParse(t, `{"metric": "m", "min_effect": "`+text+`"}`))
		spec, err := Decode(stored)
		if got := spec.MinEffect.ShareOf(want.level); err != nil || math.Abs(got-want.share) > 1e-12 || spec.MinEffect.CheckUnit("m", want.unit) != nil {
			t.Errorf("%s of %v %s is %v, want %v: %v", text, want.level, want.unit, got, want.share, err)
		}
	}
}

func TestEffectRefusals(t *testing.T) {
	var effect Effect
	for text, want := range map[string]string{"5m": "such as 5ms", "big": "such as 5ms", "NaN s": "such as 5ms", "1,500 ms": "may mean", "5": "write 5%"} {
		if err := effect.Set(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	effect = Effect{Size: 0.005, Unit: "s", Written: "5ms"}
	for unit, want := range map[string]string{"B": "5ms does not fit heap, which is measured in B", "": "heap has none"} {
		if err := effect.CheckUnit("heap", unit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", unit, err, want)
		}
	}
}

func TestQuotedNumbersAndBooleans(t *testing.T) {
	spec := mustParse(t, `{"max_runs": "1200", "retries": " 0 ", "auto_runs": "2,000", "slots": 4.0, "fresh": "True", "no_verify": "no"}`)
	if spec.MaxRuns != 1200 || spec.Retries != 0 || spec.AutoRuns != 2000 || spec.Slots != 4 || !spec.Fresh || spec.NoVerify {
		t.Errorf("got %+v", spec)
	}
	for _, value := range []string{`"1.200"`, `"1.5"`, `"12 s"`, `""`, `"NaN"`, `"true"`} {
		if _, err := Default().With(Overrides{"max_runs": json.RawMessage(value)}); err == nil || !strings.Contains(err.Error(), "give a whole number") {
			t.Errorf("%s: got %v", value, err)
		}
	}
}
