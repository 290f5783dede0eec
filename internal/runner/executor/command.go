package executor

import (
	"context"
	"fmt"
	"io"
	"slices"

	"bisectd/internal/measure"
	"bisectd/internal/measure/format"
	"bisectd/internal/plain"
	"bisectd/internal/runner/attempt"
)

// MaxResultFiles is how many results files of one attempt are read.
const MaxResultFiles = 10_000

func parseMetricPatterns(sources []string) ([]measure.Pattern, error) {
	var patterns []measure.Pattern
	for _, source := range sources {
		p, err := measure.ParsePattern(source)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, p)
	}
	return patterns, nil
}

// runCommand runs the command, and reads what it measured whether or not it passed.
func (a *execution) runCommand(ctx context.Context) error {
	var stdoutTests, stderrTests goTests
	stdout, stderr := format.NewOutput(a.metricPatterns), format.NewOutput(a.metricPatterns)
	s := step{phase: attempt.Command, args: a.order.Command, timeout: a.order.Timeouts[attempt.Command]}
	if cut := a.order.CutAfter; cut > 0 && (s.timeout == 0 || cut < s.timeout) {
		s.timeout, s.cuts = cut, true
	}
	heldStdout, heldStderr := &backlog{to: io.MultiWriter(stdout, &stdoutTests)}, &backlog{to: &stderrTests}
	if len(a.metricPatterns) > 0 {
		heldStderr.to = io.MultiWriter(stderr, &stderrTests)
	}
	s.stdout, s.stderr = heldStdout, heldStderr
	end, err := a.runPhase(ctx, s)
	if err != nil || end.CutAfter > 0 { // What a cut run has printed so far is no result.
		return err
	}
	heldStdout.flush()
	heldStderr.flush()
	printed := a.merge([]format.Report{a.readOutput(stdout), a.onlyPatterns(a.readOutput(stderr))})
	written := a.merge(a.readResults())
	report := a.merge([]format.Report{without(printed, written), written})
	if other := report.OtherCommit(a.order.Commit); other != "" {
		return fmt.Errorf("the results name commit %s, but %s was to be tested; have the command test $BISECTD_COMMIT", plain.Short(other), plain.Short(a.order.Commit))
	}
	for _, note := range report.Notes {
		a.warn("%s", note)
	}
	a.keep(report)
	if end.OK() {
		a.result.NothingTested = nothingTested(&stdoutTests, &stderrTests)
		a.addBuiltIn(end)
	}
	return nil
}

// without drops the printed measurements that a results file also has: those
// may be rounded, or be the progress of a run that had not ended.
func without(printed, written format.Report) format.Report {
	names := map[string]bool{}
	for _, m := range written.Measurements {
		names[m.Name] = true
	}
	printed.Measurements = slices.DeleteFunc(printed.Measurements, func(m measure.Measurement) bool { return names[m.Name] })
	return printed
}

func (a *execution) readOutput(output *format.Output) format.Report {
	report, err := output.Report()
	if err != nil {
		a.warn("%v", err)
	}
	return report
}

func (a *execution) hasPattern(name string) bool {
	return slices.ContainsFunc(a.metricPatterns, func(p measure.Pattern) bool { return p.Name == name })
}

// onlyPatterns drops what merely looks like a result on standard error.
func (a *execution) onlyPatterns(report format.Report) format.Report {
	return format.Report{
		Measurements: slices.DeleteFunc(report.Measurements, func(m measure.Measurement) bool { return !a.hasPattern(m.Name) }),
	}
}

func (a *execution) readResults() []format.Report {
	names, _, outside := a.results.written()
	a.warnOfLinks(outside)
	if len(names) == 0 && len(a.order.Results) > 0 {
		a.warn("the run wrote no results file that matches %q", a.order.Results)
	}
	if len(names) > MaxResultFiles {
		a.warn("no results file was read: %d match, and the limit is %d; narrow the glob", len(names), MaxResultFiles)
		return nil
	}
	var reports []format.Report
	var read []string
	for _, name := range names {
		report, err := a.readResult(name)
		if err != nil {
			a.warn("results file %s: %v", name, err)
			continue
		}
		reports, read = append(reports, report), append(read, name)
	}
	return append(reports, format.Parts(read, reports))
}

func (a *execution) readResult(name string) (format.Report, error) {
	f, err := openRegular(a.root.OpenFile, name)
	if err != nil {
		return format.Report{}, err
	}
	defer f.Close()
	return format.Parse(f)
}

// merge joins reports, and leaves out only those that contradict the earlier ones.
func (a *execution) merge(reports []format.Report) format.Report {
	all, err := format.Merge(reports...)
	if err == nil {
		return all
	}
	for _, report := range reports {
		if joined, err := format.Merge(all, report); err != nil {
			a.warn("some results were left out: %v", err)
		} else {
			all = joined
		}
	}
	return all
}

// keep puts a report in the result, with its names masked.
func (a *execution) keep(report format.Report) {
	for i := range report.Measurements {
		m := &report.Measurements[i]
		// A built-in name always means the built-in metric, unless a pattern claims it.
		if measure.BuiltIn(m.Name) && !a.hasPattern(m.Name) {
			m.Name += " (reported)"
		}
		m.Name, m.Unit = a.clean(m.Name), a.clean(m.Unit)
	}
	for i := range report.Tests {
		report.Tests[i].Name = a.clean(report.Tests[i].Name)
	}
	// Masking may have made two names one.
	report = a.merge([]format.Report{report})
	a.result.Measurements, a.result.Tests = report.Measurements, report.Tests
}

func (a *execution) addBuiltIn(end ending) {
	add := func(name, unit string, value float64) {
		if !a.hasPattern(name) {
			a.result.Measurements = append(a.result.Measurements,
				measure.Measurement{Name: name, Unit: unit, Worse: measure.Higher, Values: []float64{value}})
		}
	}
	add(measure.Duration, "s", end.Seconds)
	add(measure.CPUTime, "s", end.cpu.Seconds())
	if end.peak > 0 {
		add(measure.MaxRSS, "B", float64(end.peak))
	}
}
