// Package demo replays kubernetes/kubernetes issue 60589, in which tests on large clusters got worse twice over.
// It builds small repositories with the shape of those histories, and benchmarks that print what was measured then.
package demo

import (
	"fmt"
	"strings"
	"time"

	"bisectd/internal/job"
)

// Replay is one half of the case.
type Replay struct {
	Introduction string
	Steps        []Step
}

// Step is a bisection, and what is said once it has found a culprit.
type Step struct {
	Job       job.Spec
	Good, Bad string
	Afterword string
}

// benchmarkJob bisects the repository at a path, afresh each time.
func benchmarkJob(repo, metric string) job.Spec {
	spec := job.Default()
	spec.Repo, spec.Command = repo, []string{"sh", "bench.sh"}
	spec.Metric, spec.MinEffect.Size, spec.Confidence, spec.Fresh = job.Metrics{metric}, 0.1, 0.99, true
	return spec
}

// Paced returns the job with runs that take some time.
func Paced(spec job.Spec, each time.Duration) job.Spec {
	if each > 0 {
		spec.Command = []string{"sh", "-c", fmt.Sprintf("sleep %g && %s", each.Seconds(), strings.Join(spec.Command, " "))}
	}
	return spec
}
