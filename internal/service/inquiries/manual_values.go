package inquiries

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/measure/format"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

// A person may give a value before any run has shown what the metric is called, and what it is measured in.
// It then goes by the job's word for the metric, and gives way to the first value that has more of a say.

// settles says that a run's value may settle the metric's name and unit.
func settles(spec job.Spec, run record.Run) bool {
	return spec.Runner != job.ByHand && run.Origin != record.Manual || spec.Runner == job.ByHand && !run.Voided
}

// isSettled says that a run with such a say has given a value.
func (s *snapshot) isSettled() bool {
	return slices.ContainsFunc(s.runs, func(run record.Run) bool {
		return settles(s.Spec, run) && run.Reading != nil && s.hasValue(*run.Reading)
	})
}

// readingOrder returns the indexes of the runs, first those that may settle the metric.
// If others have settled it, it forgets what was made of all.
func (s *snapshot) readingOrder() []int {
	var first, last []int
	for i, run := range s.runs {
		if settles(s.Spec, run) {
			first = append(first, i)
		} else {
			last = append(last, i)
		}
	}
	if !s.isSettled() && slices.ContainsFunc(s.runs, func(run record.Run) bool { return run.Reading != nil && s.hasValue(*run.Reading) }) {
		s.Standing.Metric, s.kept.reported = nil, reported{}
		for i := range s.runs {
			s.runs[i].Reading = nil
		}
	}
	return append(first, last...)
}

// underSettledName gives a person's early value the name that the job's word has turned out to mean.
// One in another unit is left out, and the result's warning says so.
func (s *snapshot) underSettledName(run record.Run, result attempt.Result) attempt.Result {
	metric := s.Standing.Metric
	if result.Reported == "" || run.Origin == record.Pushed || metric == nil || s.Spec.Metric.Several() || len(result.Measurements) != 1 {
		return result
	}
	switch value := result.Measurements[0]; {
	case value.Name != s.Spec.Metric.String():
	case value.Unit == metric.Unit:
		value.Name = metric.Name
		result.Measurements = []measure.Measurement{value}
	default:
		result.Measurements = nil
		result.Warnings = []string{fmt.Sprintf("%s does not convert to %q, the unit of the other runs", measure.Human(value.Value(), value.Unit), metric.Unit)}
	}
	return result
}

// unusedValueNotes tells of the values that a person gave, and that do not count.
func (s *snapshot) unusedValueNotes() (notes []string) {
	for _, run := range s.counted() {
		if reading := run.Reading; run.Origin == record.Manual && s.Spec.Measures() && reading.Outcome == outcome.Pass && !s.hasValue(*reading) {
			notes = append(notes, fmt.Sprintf("Run %d was added by hand, and does not count: %s. Add it again in the runs' own terms.", run.ID, reading.Detail))
		}
	}
	return notes
}

func (a *act) manualValue(ctx context.Context) (measure.Measurement, error) {
	report, err := format.Parse(strings.NewReader("value: " + string(a.Value) + "\n"))
	if err != nil || len(report.Measurements) != 1 {
		return measure.Measurement{}, refusal.Invalid("value", "value %q is not a number with its unit; write it as in 2.63 s", a.Value)
	}
	s, measurement := snapshot{Inquiry: a.inquiry}, report.Measurements[0]
	if s.runs, err = a.coordinator.Store.Evidence(ctx, a.inquiry.ID); err != nil {
		return measurement, err
	}
	word := s.Spec.Metric.String()
	metric := record.Metric{Name: word, Unit: cmp.Or(builtInUnits[word], measurement.Unit)}
	if metric.Worse = measure.WorseFor(word, metric.Unit); s.Standing.Metric != nil && s.isSettled() {
		metric = *s.Standing.Metric
	} else if measurement.Unit == "" && metric.Unit != "" {
		return measurement, refusal.Invalid("value", "value %q has no unit; give %s with one that converts to %s", a.Value, word, metric.Unit)
	}
	if measurement.Unit != "" && measurement.Unit != metric.Unit {
		return measurement, refusal.Invalid("value", "value %q does not convert to %q, the unit of %s; give it in that unit", a.Value, metric.Unit, metric.Name)
	}
	if suffix := rivalUnit(measurement.Value(), metric.Unit, s.runs); measurement.Unit == "" && metric.Unit != "" && suffix != "" {
		return measurement, refusal.Invalid("value", "value %q has no unit, and may mean %[1]s%[2]s, as this %[5]s shows %[3]s, or %[1]s %[4]s; give it with its unit", a.Value, suffix, metric.Name, metric.Unit, s.Kind)
	}
	measurement.Name, measurement.Unit, measurement.Worse = metric.Name, metric.Unit, metric.Worse
	return measurement, nil
}

var builtInUnits = map[string]string{measure.Duration: measure.Seconds, measure.CPUTime: measure.Seconds, measure.MaxRSS: measure.Bytes}

// manualValues reads the values of a run of several metrics, each after its name.
func (a *act) manualValues(ctx context.Context) ([]measure.Measurement, error) {
	report, _ := format.Parse(strings.NewReader(strings.ReplaceAll(string(a.Value), ";", "\n") + "\n"))
	if judged, _ := a.inquiry.Spec.Metric.Select(report.Measurements); len(judged) == 0 {
		return nil, refusal.Invalid("value", "this %s judges several metrics, and value %q names none of them; write it as in put: 2.63 s; get: 41 ms", a.inquiry.Kind, a.Value)
	}
	runs, err := a.coordinator.Store.Evidence(ctx, a.inquiry.ID)
	if err != nil {
		return nil, err
	}
	known, err := a.coordinator.measured(ctx, slices.DeleteFunc(runs, func(run record.Run) bool {
		return run.Reading == nil || run.Reading.Metrics == 0 || !settles(a.inquiry.Spec, run)
	}))
	if err != nil {
		return nil, err
	}
	for _, m := range report.Measurements {
		if first, ok := known[m.Name]; len(known) > 0 && (!ok || first.Unit != m.Unit) {
			return nil, refusal.Invalid("value", "no run has given %s in that unit; write its whole name, and its value with the unit that runs report", m.Name)
		}
	}
	return report.Measurements, nil
}

// rivalUnit returns the multiple, such as " ms", in which a bare number may be meant
// because runs are shown in it. It returns nothing where the base unit, which is
// that of the API's numbers, is the only one shown or puts the number beside a run's.
func rivalUnit(number float64, base string, runs []record.Run) (suffix string) {
	// No two multiples are as close as this factor's square, so no number is near in both.
	const near = 4
	for _, run := range runs {
		if run.Reading == nil || run.Reading.Value == nil || number == 0 {
			continue
		}
		seen := *run.Reading.Value
		if ratio := seen / number; ratio > 1.0/near && ratio < near {
			return ""
		}
		if size, shown := measure.Multiple(seen, base); size != 1 {
			suffix = shown
		}
	}
	return suffix
}
