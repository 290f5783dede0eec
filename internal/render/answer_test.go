package render

import (
	"strings"
	"testing"

	"bisectd/internal/api"
)

func TestEveryAnswerNamesItsTestOnce(t *testing.T) {
	for _, state := range []string{"queued", "running", "paused", "failed", "found", "no_regression", "inconclusive", "worse", "same"} {
		inquiry := api.Inquiry{State: state}
		inquiry.Spec.Test = "TestLogin"
		culprits := []api.Culprit{{Commit: new("3f2a91c")}}
		for _, result := range []api.Result{
			{Bisection: &api.Bisection{Inquiry: inquiry, Culprits: culprits, RuledOut: new(0.1)}},
			{Comparison: &api.Comparison{Inquiry: inquiry, Effect: &api.Effect{After: 0.4}}},
		} {
			if answer := Answer(result); strings.Count(answer, "TestLogin") != 1 {
				t.Errorf("%s: %s", state, answer)
			}
		}
	}
}
