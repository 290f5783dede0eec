package terminal

import (
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/render"
)

// NextRun tells a person which run to make.
func (s Screen) NextRun(i api.Inquiry) {
	next := i.Next
	add := func(label, text string) { s.line("%s%s", s.paint(faint, pad(label, 9)), text) }
	add("Test", s.paint(bold, plain.Line(strings.TrimSpace(plain.Short(next.Commit)+" "+next.Changes)))+"  "+render.Subject(next.Subject))
	if !i.Served {
		add("In", plain.Line(next.Folder))
	} else {
		add("In", plain.Line(next.Folder+" on "+next.Host))
		own := "git checkout " + next.Commit
		if next.Patched {
			own += fmt.Sprintf(" && bisectd next %d --patch | git apply --allow-empty", i.ID)
		}
		add("Or", own)
	}
	for _, step := range render.StepsByHand(i) {
		add(step.Label, step.Text)
	}
	add("Why", plain.Line(i.Reason))
	if i.Forecast != nil {
		add("Left", render.Forecast(*i.Forecast))
	}
}

// HowToAnswer gives the command that takes the result of a person's run.
func (s Screen) HowToAnswer(i api.Inquiry) {
	s.paragraph(s.paint(bold, "Next: "), fmt.Sprintf("`bisectd add-run %d %s RESULT` takes the result: %s. `bisectd next %[1]d` says all this again.", i.ID, plain.Short(i.Next.Commit), resultAsked(i)))
}

// Prompt asks for the result of a person's run.
func (s Screen) Prompt(i api.Inquiry) {
	fmt.Fprintf(s.Out, "Give %s, or quit to go on later.\n%s ", resultAsked(i), s.paint(bold, fmt.Sprintf("Run %d:", i.Next.Run)))
}

// took says how long a run took without its build. Nobody has timed one that a person made.
func took(run api.Run) string {
	if run.Seconds == run.BuildSeconds {
		return "-"
	}
	return render.Seconds(run.Seconds - run.BuildSeconds)
}

func resultAsked(i api.Inquiry) string {
	if i.Spec.Measures() {
		return render.ValueAsked(i) + "; or timeout, or skip if it cannot be tested"
	}
	return "pass or failure, or skip if it cannot be tested"
}
