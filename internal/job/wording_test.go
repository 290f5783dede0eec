package job

import (
	"testing"

	"bisectd/internal/refusal"
)

func TestInKeysSpeaksOfNoFlag(t *testing.T) {
	for message, want := range map[string]string{
		"swap them, or use --find fix and --min-effect": "swap them, or use find fix and min_effect",
		"give the test, as in: -- ./bench.sh":           "give the test, as in: `command: [./bench.sh]`",
		`"a \" --repo" is none; give --repo`:            `"a \" --repo" is none; give repo`,
		"try git diff --binary or `bisectd run --test`": "try git diff --binary or `bisectd run --test`",
	} {
		if got := InKeys(refusal.Invalid("", "%s", message)).Error(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
