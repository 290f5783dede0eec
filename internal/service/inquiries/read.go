package inquiries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/measure/format"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// read judges the finished runs that no decision has read, and returns their readings.
func (e *Coordinator) read(ctx context.Context, s *snapshot) (map[int64]record.Reading, error) {
	readings := map[int64]record.Reading{}
	for _, i := range s.readingOrder() {
		run := s.runs[i]
		if run.State != record.RunDone {
			continue
		}
		if run.Reading != nil {
			if err := e.recall(ctx, s, run); err != nil {
				return nil, err
			}
			continue
		}
		attempts, err := e.Store.Attempts(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		result, err := e.reread(ctx, s.Spec, run, attempts[len(attempts)-1])
		if err != nil {
			return nil, err
		}
		result = s.underSettledName(run, result)
		if closer := closerMetric(s.Spec, result, s.Standing.Metric); closer != nil {
			s.Standing.Metric = closer
			for i := range s.runs {
				s.runs[i].Reading = nil
			}
			return e.read(ctx, s)
		}
		reading := judge(s.Spec, result, outcome.Of(s.Spec, result), &s.Standing)
		if s.hasValue(reading) {
			s.kept.reported.add(run.ID, result.Measurements)
		}
		if reading.Metrics > 0 {
			reading.Metrics = s.countJudged(run.ID)
		}
		if reading.Outcome == outcome.Failure && s.Kind == record.Bisection && (s.changed(run) || run.Candidate.Commit == s.Bad) {
			output, err := e.output(ctx, run.ID, run.Attempts)
			if err != nil {
				return nil, err
			}
			reading.Uncompiled = outcome.FailsToCompile(output)
			s.excuse(run, &reading)
		}
		if reading.Messages, err = e.messages(ctx, s, run, run.Attempts, reading); err != nil {
			return nil, err
		}
		if reading.MadeOnce, err = e.madeOnce(ctx, s, result); err != nil {
			return nil, err
		}
		if reading.Loss, err = e.readLoss(ctx, s, run, attempts); err != nil {
			return nil, err
		}
		readings[run.ID], s.runs[i].Reading = reading, &reading
	}
	return readings, nil
}

// messages returns what tells a failed attempt from other failures, unless the job says which one it seeks.
func (e *Coordinator) messages(ctx context.Context, s *snapshot, run record.Run, number int, reading record.Reading) ([]string, error) {
	failed := reading.Outcome == outcome.Failure || reading.Outcome == outcome.Timeout
	if !failed || s.Kind != record.Bisection || run.Origin != record.Planned || s.Spec.Measures() || s.Spec.FailurePattern+s.Spec.Test != "" {
		return nil, nil
	}
	output, err := e.output(ctx, run.ID, number, attempt.Command)
	return append(stages.Messages(output), reading.Detail), err
}

// readLoss reads, as failures, the attempts that were lost by the way their command ended.
func (e *Coordinator) readLoss(ctx context.Context, s *snapshot, run record.Run, attempts []record.Attempt) (loss *record.Loss, err error) {
	for _, tried := range attempts {
		if tried.Ending != record.WithFault {
			continue
		}
		result, err := e.reread(ctx, s.Spec, run, tried)
		if err != nil {
			return nil, err
		}
		judged, failure := outcome.AsFailure(s.Spec, result)
		if !failure {
			continue
		}
		if loss == nil {
			reading := judge(s.Spec, result, judged, &s.Standing)
			loss = &record.Loss{First: tried.Number, Detail: judged.Detail, Value: reading.Value}
			if loss.Messages, err = e.messages(ctx, s, run, tried.Number, reading); err != nil {
				return nil, err
			}
		}
		loss.Attempts++
	}
	return loss, nil
}

// reread looks in an earlier run's log for the patterns that it was not made with.
func (e *Coordinator) reread(ctx context.Context, spec job.Spec, run record.Run, tried record.Attempt) (attempt.Result, error) {
	result := tried.Result
	unseen := slices.DeleteFunc(spec.Patterns(), func(p string) bool { _, seen := result.Matched[p]; return seen })
	if !run.Reused || run.Origin != record.Planned || len(unseen) == 0 && len(spec.MetricPattern) == 0 {
		return result, nil
	}
	output, err := e.output(ctx, run.ID, tried.Number)
	if err != nil {
		return result, err
	}
	matched := map[string]bool{}
	for _, pattern := range unseen {
		matched[pattern] = regexp.MustCompile("(?m)" + pattern).Match(output)
	}
	maps.Copy(matched, result.Matched)
	result.Matched = matched
	result.Measurements = remeasure(result.Measurements, spec.MetricPattern, output)
	return result, nil
}

// output returns what is kept of an attempt's standard output, and then of
// its standard error, in all phases or in those given.
func (e *Coordinator) output(ctx context.Context, run int64, number int, phases ...attempt.Phase) ([]byte, error) {
	chunks, err := e.Store.Log(ctx, run, number, 0)
	streams := map[attempt.Stream][]byte{}
	for _, chunk := range chunks {
		if len(phases) == 0 || slices.Contains(phases, chunk.Phase) {
			streams[chunk.Stream] = append(streams[chunk.Stream], chunk.Text...)
		}
	}
	return slices.Concat(streams[attempt.Stdout], []byte("\n"), streams[attempt.Stderr]), err
}

// changed says that a run's tree is not its commit's own.
func (s *snapshot) changed(run record.Run) bool {
	return len(run.Candidate.Onto)+len(run.Candidate.Reverts)+len(run.Candidate.Dependencies) > 0 || run.Candidate.Held != nil || run.Candidate.Only != nil || s.Spec.ChangesTrees()
}

// excuse skips a changed tree that does not compile, unless the bad end fails in that very way.
func (s *snapshot) excuse(run record.Run, reading *record.Reading) {
	isBadEnd := func(r record.Run) bool { return r.Candidate.Commit == s.Bad && r.Candidate.OnMainLine() }
	sought := slices.ContainsFunc(s.runs, func(r record.Run) bool { return isBadEnd(r) && r.Reading != nil && r.Reading.Uncompiled })
	if reading.Uncompiled && !isBadEnd(run) && !sought {
		reading.Outcome, reading.Detail, reading.Value, reading.Metrics = outcome.Skip, "the changed tree does not compile", nil, 0
	}
}

// remeasure replaces the measurements that patterns name with what they find in output.
func remeasure(measurements []measure.Measurement, patterns []string, output []byte) []measure.Measurement {
	for _, text := range patterns {
		name, _, _ := strings.Cut(text, "=")
		pattern, _ := measure.ParsePattern(text) // The job was validated.
		reader := format.NewOutput([]measure.Pattern{pattern})
		_, _ = reader.Write(output)
		report, _ := reader.Report() // What cannot be read gives no value, and the run is not reused.
		named := func(m measure.Measurement) bool { return m.Name == name }
		measurements = slices.DeleteFunc(measurements, named)
		if at := slices.IndexFunc(report.Measurements, named); at >= 0 {
			measurements = append(measurements, report.Measurements[at])
		}
	}
	return measurements
}

// judge reads a result. The first one to hold the job's metric settles, in the
// standing, which measurement that name means.
func judge(spec job.Spec, result attempt.Result, judged outcome.Outcome, standing *record.Standing) record.Reading {
	reading := record.Reading{Outcome: judged.Kind, Detail: judged.Detail, Flaw: judged.Flaw, Teardown: outcome.TeardownFailure(result), WorkTree: result.WorkTree}
	reading.InheritedCache, reading.StaleCopy, reading.Watched = result.InheritedCache, result.StaleCopy, result.Watched
	reading.Incremental, reading.Unkept, reading.Isolated = result.Incremental, result.Unkept, result.Isolated
	for _, phase := range result.Phases {
		if phase.Phase == attempt.Build {
			reading.BuildSeconds = phase.Seconds
		} else {
			reading.Seconds, reading.AtLeast = reading.Seconds+phase.Seconds, max(reading.AtLeast, phase.CutAfter)
		}
	}
	if !spec.Measures() || judged.Kind != outcome.Pass && judged.Kind != outcome.Failure {
		return reading
	}
	if judged.Kind == outcome.Failure && measure.BuiltIn(spec.Metric.String()) && !slices.ContainsFunc(result.Measurements, func(m measure.Measurement) bool { return m.Name == spec.Metric.String() }) {
		reading.Detail += ", and " + spec.Metric.String() + " is measured only in a run that passes"
		return reading
	}
	found, err := findMetrics(result.Measurements, spec.Metric, standing.Metric)
	if err != nil {
		reading.Detail = strings.Join(slices.DeleteFunc(append([]string{judged.Detail, err.Error()}, result.Warnings...), func(s string) bool { return s == "" }), "; ")
		if !errors.Is(err, measure.ErrAbsent) {
			reading.Flaw = outcome.Ambiguous
		} else if judged.Kind == outcome.Pass && !slices.ContainsFunc(result.Measurements, func(m measure.Measurement) bool { return !measure.BuiltIn(m.Name) }) {
			reading.Flaw = outcome.NoNumbers
		}
		return reading
	}
	if spec.Metric.Several() {
		reading.Metrics = len(found)
		return reading
	}
	if standing.Metric == nil {
		standing.Metric = metricOf(spec, found[0])
	}
	reading.Value = new(found[0].Value())
	return reading
}

func metricOf(spec job.Spec, measurement measure.Measurement) *record.Metric {
	if spec.Judge == job.Spread {
		return &record.Metric{Name: measurement.Name, Unit: measurement.Unit, Worse: measure.Higher, Spread: true}
	}
	return &record.Metric{Name: measurement.Name, Unit: measurement.Unit, Worse: cmp.Or(spec.Worse, measurement.Worse)}
}

// closerMetric returns a result's measurement whose name fits the job's word
// better than the settled one: an older commit may lack BenchmarkParse and have BenchmarkParseLarge.
func closerMetric(spec job.Spec, result attempt.Result, settled *record.Metric) *record.Metric {
	if settled == nil || spec.Metric.Several() {
		return nil
	}
	found, err := measure.Find(result.Measurements, spec.Metric.String())
	if err != nil || found.Name == settled.Name {
		return nil
	}
	if closest, err := measure.Find([]measure.Measurement{{Name: settled.Name}, found}, spec.Metric.String()); err != nil || closest.Name == settled.Name {
		return nil
	}
	return metricOf(spec, found)
}

// findMetrics returns the judged measurements. Of several, a run may lack some.
func findMetrics(measurements []measure.Measurement, judged job.Metrics, settled *record.Metric) ([]measure.Measurement, error) {
	if !judged.Several() {
		found, err := findMetric(measurements, judged[0], settled)
		return []measure.Measurement{found}, err
	}
	found, err := judged.Select(measurements)
	if len(found) > 0 && errors.Is(err, measure.ErrAbsent) {
		err = nil
	}
	return found, err
}

func findMetric(measurements []measure.Measurement, query string, settled *record.Metric) (measure.Measurement, error) {
	if settled == nil {
		return measure.Find(measurements, query)
	}
	at := slices.IndexFunc(measurements, func(m measure.Measurement) bool { return m.Name == settled.Name })
	if _, benchmark, _ := strings.Cut(settled.Name, "Benchmark"); at < 0 && strings.Contains(benchmark, "/") && measure.Shortened(query) != query {
		at = slices.IndexFunc(measurements, func(m measure.Measurement) bool { return m.Name == measure.Shortened(settled.Name) })
	}
	if at < 0 {
		return measure.Measurement{}, noValue(settled.Name)
	}
	if unit := measurements[at].Unit; unit != settled.Unit {
		return measure.Measurement{}, fmt.Errorf("%s came in %q and in %q, which do not convert; report it in one unit, or read it with --metric-pattern", settled.Name, settled.Unit, unit)
	}
	return measurements[at], nil
}

type noValue string

func (name noValue) Error() string { return "it gave no value for " + string(name) }
func (noValue) Unwrap() error      { return measure.ErrAbsent }

// logTail returns the last lines that a phase of a run printed.
func (e *Coordinator) logTail(ctx context.Context, run record.Run, phase attempt.Phase, lines int) (string, error) {
	chunks, err := e.Store.Log(ctx, run.ID, run.Attempts, 0)
	var log, stderr []byte
	for _, chunk := range chunks {
		if chunk.Phase == phase {
			log = append(log, chunk.Text...)
		}
		if chunk.Phase == phase && chunk.Stream == attempt.Stderr {
			stderr = append(stderr, chunk.Text...)
		}
	}
	return excerpt(string(log), string(stderr), lines), err
}
