package inquiries

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/measure"
	"bisectd/internal/record"
	"bisectd/internal/stats"
)

func (s *snapshot) selected() *selection { return s.kept.reported.selected(s.Spec.Metric) }

// hasValue says that a run gave a value of some metric that is judged.
func (s *snapshot) hasValue(reading record.Reading) bool {
	return reading.Value != nil || reading.Metrics > 0
}

// countJudged counts a run's values of judged metrics.
func (s *snapshot) countJudged(run int64) (count int) {
	for name := range s.kept.reported.values[run] {
		if s.selected().judged[name] {
			count++
		}
	}
	return count
}

// valuesOf returns all that a run with a value reported.
func (s *snapshot) valuesOf(run record.Run) map[string]float64 {
	values := s.kept.reported.values[run.ID]
	if s.Spec.Metric.Several() || s.Standing.Metric == nil {
		return values
	}
	// The value that counts may be that of a lost attempt, or have come under a shorter name.
	if value, same := values[s.Standing.Metric.Name]; !same || value != *run.Reading.Value {
		return map[string]float64{s.Standing.Metric.Name: *run.Reading.Value}
	}
	return values
}

// suite lists the metrics that a search is told of, or nothing if there is just the judged one. The built-in
// ones are evidence only where they are judged, since they hold the command's start and all that it measures.
func (s *snapshot) suite() (metrics []bisect.SuiteMetric) {
	several, one := s.Spec.Metric.Several(), s.Standing.Metric
	if !several && one == nil {
		return nil
	}
	var base []record.Run
	if several && s.Spec.MinEffect.IsAmount() {
		base = s.baseRuns()
	}
	for _, m := range s.selected().all {
		metric := bisect.SuiteMetric{Name: m.Name, Worse: m.Worse}
		if metric.Judged = several && s.selected().judged[m.Name] || !several && m.Name == one.Name; metric.Judged {
			metric.Worse, metric.MinEffect = metricOf(s.Spec, m).Worse, s.shareOfAmount(m, base)
		}
		if metric.Judged || !measure.BuiltIn(m.Name) {
			metrics = append(metrics, metric)
		}
	}
	if !several && len(metrics) == 1 || !slices.ContainsFunc(metrics, func(m bisect.SuiteMetric) bool { return m.Judged }) {
		return nil
	}
	return metrics
}

// shareOfAmount is min_effect as a share of a metric's level in some runs, or 0 if it is in another unit.
func (s *snapshot) shareOfAmount(metric measure.Measurement, runs []record.Run) float64 {
	var values []float64
	for _, run := range runs {
		if value, ok := s.valuesOf(run)[metric.Name]; ok {
			values = append(values, value)
		}
	}
	if len(values) == 0 || s.Spec.MinEffect.CheckUnit(metric.Name, metric.Unit) != nil {
		return 0
	}
	return s.Spec.MinEffect.ShareOf(stats.Median(values))
}

// unmatched stops an inquiry of which one name means no metric, since its answer would not cover what was asked.
// A job's bisection may yet find a culprit by the others: its regression can hold metrics that only CI reports.
func (s *snapshot) unmatched(step record.State) *obstacle {
	if !s.Spec.Metric.Several() || s.selected().unmatched == nil {
		return nil
	}
	if s.Kind == record.Bisection && s.Job != "" && step != record.State(bisect.NoRegression) {
		return nil
	}
	for _, end := range []record.CandidateTree{s.good, s.bad} {
		if !slices.ContainsFunc(at(s.counted(), end), func(run record.Run) bool { return s.hasValue(*run.Reading) }) {
			return nil
		}
	}
	return &obstacle{message: s.selected().unmatched.Error()}
}

// reportedAtEnds returns the metrics that each end has reported, or else the outermost commits that could be tested.
func (s *snapshot) reportedAtEnds(bisection *stages.Standing) (seen [2]map[string]bool, known bool) {
	runs := s.counted()
	gather := func(ends ...[]record.Run) bool {
		for i, end := range ends {
			seen[i] = map[string]bool{}
			for _, run := range end {
				for name := range s.kept.reported.values[run.ID] {
					seen[i][name] = true
				}
			}
		}
		return len(seen[0]) > 0 && len(seen[1]) > 0
	}
	if known = gather(at(runs, s.good), at(runs, s.bad)); !known && bisection != nil && bisection.Ends != nil {
		of := func(end stages.End) []record.Run {
			return slices.DeleteFunc(slices.Clone(runs), func(run record.Run) bool { return !run.Candidate.OnMainLine() || run.Candidate.Suspect() != end.Commit })
		}
		known = gather(of(bisection.Ends[0]), of(bisection.Ends[1]))
	}
	return seen, known
}

// suiteNotes says which of several metrics an answer does not cover. It does cover those that moved at a culprit.
func (s *snapshot) suiteNotes(seen [2]map[string]bool, moved []string) (notes []string) {
	if err := s.selected().unmatched; err != nil {
		notes = append(notes, fmt.Sprintf("Not all that was asked is judged: %v.", err))
	}
	lone := slices.DeleteFunc(slices.Sorted(maps.Keys(s.selected().judged)), func(name string) bool {
		return seen[0][name] == seen[1][name] || slices.Contains(moved, name)
	})
	if len(lone) > 0 {
		notes = append(notes, fmt.Sprintf("Only one of the two commits reports %s, so they cannot be compared in that.", firstFew(lone)))
	}
	return notes
}

// describeMetrics adds to a standing of several metrics what its readers need to show them.
func (s *snapshot) describeMetrics(standing *record.Standing) {
	if !s.Spec.Metric.Several() {
		return
	}
	leader, charted, named := namedBy(standing.Bisection, standing.Comparison)
	standing.Judged, standing.Named = len(s.selected().judged), map[string]record.Metric{}
	for _, name := range slices.Concat(charted, named) {
		if m, known := s.kept.reported.metrics[name]; known {
			standing.Named[name] = *metricOf(s.Spec, m)
		}
	}
	if metric, known := standing.Named[leader]; known {
		standing.Metric = &metric
	}
	for _, name := range slices.Concat(charted, s.Standing.Charted) {
		if name != "" && len(standing.Charted) < mostCharted && !slices.Contains(standing.Charted, name) {
			standing.Charted = append(standing.Charted, name)
		}
	}
	seen, known := s.reportedAtEnds(standing.Bisection)
	if !known {
		return
	}
	for name := range s.selected().judged {
		if !seen[0][name] || !seen[1][name] {
			standing.Uncompared++
		}
	}
	if standing.Bisection != nil && standing.Bisection.State != bisect.Running || standing.Comparison != nil && standing.Comparison.State != compare.Running {
		standing.Notes = append(standing.Notes, s.suiteNotes(seen, culpritMetrics(standing.Bisection))...)
	}
}

func culpritMetrics(bisection *stages.Standing) (names []string) {
	if bisection == nil {
		return nil
	}
	for _, culprit := range bisection.Culprits {
		for _, m := range culprit.Metrics {
			names = append(names, m.Name)
		}
	}
	return names
}

// namedBy returns the metric that leads a decision, those that its charts show, and the others that it names.
func namedBy(bisection *stages.Standing, comparison *compare.Decision) (leader string, charted, named []string) {
	if comparison != nil {
		for _, m := range comparison.Metrics {
			named = append(named, m.Name)
		}
		return comparison.Metric, []string{comparison.Metric}, named
	}
	charted = []string{bisection.Metric}
	for _, culprit := range slices.Concat(bisection.Culprits, bisection.Improvements) {
		for i, m := range culprit.Metrics {
			if named = append(named, m.Name); i == 0 {
				charted = append(charted, m.Name)
			}
		}
	}
	for _, m := range bisection.Unplaced {
		if named = append(named, m.Name); len(m.Levels) > 0 {
			charted = append(charted, m.Name)
		}
	}
	for _, stage := range bisection.Stages {
		charted = append(charted, stage.Metric)
	}
	return bisection.Metric, charted, named
}

// addCharted adds to the new readings those that lack the values which a standing of several metrics shows.
func (s *snapshot) addCharted(standing record.Standing, readings map[int64]record.Reading) {
	for _, run := range slices.Concat(s.runs, s.checks, s.exposed) {
		if run.Reading == nil || run.Reading.Metrics == 0 || standing.Metric == nil {
			continue
		}
		reading, all := *run.Reading, s.kept.reported.values[run.ID]
		reading.Value, reading.Values = nil, map[string]float64{}
		for _, name := range standing.Charted {
			if value, ok := all[name]; ok {
				reading.Values[name] = value
			}
		}
		if value, ok := all[standing.Metric.Name]; ok {
			reading.Value = &value
		}
		if !reflect.DeepEqual(reading, *run.Reading) {
			readings[run.ID] = reading
		}
	}
}

// judges says that a metric is one of those that convict.
func (s *snapshot) judges(name string) bool {
	if s.Spec.Metric.Several() {
		return s.selected().judged[name]
	}
	return s.Standing.Metric != nil && s.Standing.Metric.Name == name
}
