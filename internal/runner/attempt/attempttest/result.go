package attempttest

import (
	"fmt"
	"strings"

	"bisectd/internal/runner/attempt"
)

// Summary sums a result up, as in "build:0 command:1".
func Summary(result *attempt.Result) string {
	var words []string
	for _, p := range result.Phases {
		word := fmt.Sprintf("%s:%d%s", p.Phase, p.ExitCode, p.Signal)
		if p.TimedOut {
			word = string(p.Phase) + ":timeout"
		}
		words = append(words, word)
	}
	if result.Fault != "" {
		words = append(words, "fault")
	}
	return strings.Join(words, " ")
}

// Values returns the values of a result's metric, or nil.
func Values(result *attempt.Result, name string) []float64 {
	for _, m := range result.Measurements {
		if m.Name == name {
			return m.Values
		}
	}
	return nil
}
