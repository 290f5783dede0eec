package inquiries

import (
	"strings"
	"testing"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
)

// onHosts returns a snapshot of runs such as "a good pass", each a host, a commit and an outcome.
func onHosts(runs ...string) *snapshot {
	s := &snapshot{Inquiry: record.Inquiry{Served: true, Spec: job.Default()}}
	s.good.Commit, s.bad.Commit = "good", "bad"
	for i, text := range runs {
		words := strings.Fields(text)
		run := record.Run{ID: int64(i + 1), Origin: record.Planned, State: record.RunDone, Host: words[0], Reading: &record.Reading{Outcome: outcome.Kind(words[2])}}
		run.Candidate.Commit = words[1]
		s.runs = append(s.runs, run)
	}
	return s
}

func TestAHostThatFailsAloneIsNamed(t *testing.T) {
	runs := []string{"a good pass", "a bad failure", "b bad failure", "b good failure", "b good failure", "b good failure"}
	if notes := onHosts(runs...).hostNotes(); len(notes) != 1 || !strings.Contains(notes[0], "host b failed, 3 of them") {
		t.Errorf("got %q", notes)
	}
	if notes := onHosts(append(runs, "a good failure")...).hostNotes(); notes != nil {
		t.Errorf("a flake gave %q", notes)
	}
}

func TestHostsThatEachRepeatAResultAreNoNoise(t *testing.T) {
	s := onHosts("a good pass", "a bad pass", "b good failure", "b bad failure")
	checks := onHosts("a good pass", "a bad failure").runs
	if !s.differIsolated(checks[:1], checks[1:], true) {
		t.Error("the isolated ends are taken to be alike")
	}
	if !s.lacksHost(checks) || s.lacksHost(onHosts("a bad pass", "b bad pass").runs) {
		t.Error("a trace on each host is not what is asked for")
	}
}
