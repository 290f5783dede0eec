package dispatch

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/store"
)

// orderOf returns what every attempt of a job does; the caller adds the run and its tree.
func orderOf(s job.Spec) attempt.Order {
	order := attempt.Order{
		Command: s.Command, Build: s.Build, Setup: s.Setup, Teardown: s.Teardown,
		Env: s.Env, Secrets: s.Secret, Mask: s.Secrets(),
		Results: s.Results, Artifacts: s.Artifacts, MetricPatterns: s.MetricPattern,
		Patterns: s.Patterns(), Timeouts: map[attempt.Phase]time.Duration{},
	}
	for phase, timeout := range map[attempt.Phase]job.Duration{
		attempt.Build: s.BuildTimeout, attempt.Setup: s.SetupTimeout, attempt.Command: s.Timeout, attempt.Teardown: s.TeardownTimeout,
	} {
		if timeout > 0 {
			order.Timeouts[phase] = time.Duration(timeout)
		}
	}
	return order
}

// setBuild says which builds may serve an order, whose Env must by then hold all but its member's variables.
// A pool's members share builds, unless the build names one of those.
func setBuild(order *attempt.Order, assignment store.Assignment) {
	spec := assignment.Spec
	parts := slices.Concat([]string{assignment.Conditions.OfBuild().Hash(), strconv.FormatBool(spec.Unconfined)}, order.Env, slices.Sorted(slices.Values(spec.Secret)))
	if spec.Pool != "" {
		parts = append(parts, slices.DeleteFunc(assignment.Member.Variables(spec.Pool, spec.Runner), func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return !strings.Contains(spec.Build, name)
		})...)
	}
	if i := order.Isolation; i != nil && i.Clean {
		order.OwnCache, parts = true, slices.Concat(parts, []string{"isolated", strconv.FormatInt(assignment.Inquiry, 10)}, i.Hide)
	}
	order.Builder = job.Digest([]byte(strings.Join(parts, "\x00")))
	if spec.Fresh {
		order.Fresh = assignment.Asked.UnixMicro()
	}
	if assignment.OwnCache && assignment.Watch != nil {
		order.Fresh = assignment.Run // It must show what a first run reads.
	}
	if assignment.Incremental && !order.OwnCache {
		order.Keep = spec.KeptGlobs()
	}
}

// profileGlobs are what profilers call their files, which a run of explain keeps unasked.
var profileGlobs = []string{"**/*.{pprof,prof,pb.gz,folded,collapsed}", "{cpu,mem}.out"}

// setExplain has an order run the job's explain in place of its command. A profiler may take far longer.
func setExplain(order *attempt.Order, spec job.Spec) {
	order.Command, order.Artifacts = []string{"sh", "-c", spec.Explain}, slices.Concat(spec.Artifacts, spec.Results, profileGlobs)
	order.Results, order.MetricPatterns = nil, nil
	order.Timeouts[attempt.Command] *= profilerSlowdown
}

// profilerSlowdown is that of valgrind's tools, the slowest in common use.
const profilerSlowdown = 50
