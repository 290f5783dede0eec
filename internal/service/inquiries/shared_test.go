package inquiries

import (
	"strings"
	"testing"
	"time"

	"bisectd/internal/job"
)

// inPods is played on Kubernetes, where the runs that are marked with + did not build.
func inPods(runs string) *snapshot {
	s := played(strings.ReplaceAll(runs, "+", ""), time.Hour)
	s.Spec.Runner, s.Spec.Build = job.OnKubernetes, "make"
	for i, run := range strings.Fields(runs) {
		reading := s.runs[i].Reading
		if reading.Seconds, reading.InheritedCache = 10, run[0] == '+'; !reading.InheritedCache {
			reading.BuildSeconds = 100
		}
	}
	return s
}

func TestWhenSharedBuildsMislead(t *testing.T) {
	for runs, want := range map[string]bool{
		"good:pass +good:failure +good:failure mid:pass +mid:failure":      true,
		"good:pass +good:failure +good:failure":                            false,
		"good:pass +good:failure +good:failure +good:failure +good:pass":   false,
		"good:pass good:failure +good:failure +good:failure +good:failure": false,
		"good:pass bad:failure +bad:failure +bad:failure +bad:failure":     false,
	} {
		if inPods(runs).cacheMisleads() != want {
			t.Errorf("%s: want %v", runs, want)
		}
	}
}

func TestARemoteBuildCostsExtraOnlyWhileRepeatsShareIt(t *testing.T) {
	for runs, want := range map[string]bool{
		"good:pass bad:failure":                                   true,
		"good:pass +good:pass bad:failure bad:failure +good:pass": true,
		"good:pass good:pass bad:failure":                         false,
	} {
		if cost := inPods(runs).settings(0).BuildCost; (cost > 9) != want {
			t.Errorf("%s: a build costs %v runs", runs, cost)
		}
	}
}
