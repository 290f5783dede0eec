package render

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"bisectd/internal/api"
	"bisectd/internal/plain"
)

// Step is one thing that a person is to do for a run.
type Step struct{ Label, Text string }

// StepsByHand lists what a person is to do in the checkout of the next run.
func StepsByHand(i api.Inquiry) (steps []Step) {
	for _, step := range []Step{
		{"Set", CommandLine(i.Next.Env...)}, {"Unset", strings.Join(i.Next.Unset, " ")},
		{"First", i.Spec.Setup}, {"Run", CommandLine(i.Spec.Command...)}, {"Then", i.Spec.Teardown},
	} {
		if step.Text != "" {
			steps = append(steps, Step{step.Label, plain.Text(step.Text)})
		}
	}
	return steps
}

// ValueAsked says in which form a person is to give a run's value.
func ValueAsked(i api.Inquiry) string {
	if i.Spec.Metric.Several() {
		return "each value after its name, as in put: 2.63 s; get: 41 ms"
	}
	if m := i.Metric; m != nil && m.Unit == "" && i.Runs > 0 {
		return "the value of " + plain.Line(m.Name)
	}
	return "the value of " + plain.Line(i.Spec.Metric.String()) + " with its unit, as in 2.63 s"
}

// CommandLine writes words as a shell reads them.
func CommandLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash) // It fails only on NUL, which no job holds.
	}
	return strings.Join(quoted, " ")
}
