package format

import (
	"cmp"
	"slices"

	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

// Merge joins the reports of one run, such as those of several files. Values of
// one name are pooled, and a test fails if it failed anywhere. A name with two
// units that do not convert is refused.
func Merge(reports ...Report) (Report, error) {
	r := join(reports)
	if err := refuseMixedUnits(r.Measurements); err != nil {
		return Report{}, err
	}
	return r, nil
}

// join pools what has the same name and unit, and leaves its arguments as they were.
func join(reports []Report) Report {
	all := Report{Measurements: []measure.Measurement{}, Tests: []measure.Test{}}
	measurements, tests := map[[2]string]int{}, map[string]int{}
	for _, r := range reports {
		all.Format, all.Commit = cmp.Or(all.Format, r.Format), cmp.Or(all.Commit, r.Commit)
		all.Named = append(all.Named, r.Named...)
		all.Gaps, all.Notes = append(all.Gaps, r.Gaps...), append(all.Notes, r.Notes...)
		for _, m := range r.Measurements {
			key := [2]string{m.Name, m.Unit}
			if at, ok := measurements[key]; ok {
				all.Measurements[at].Values = append(all.Measurements[at].Values, m.Values...)
				continue
			}
			measurements[key] = len(all.Measurements)
			m.Values = slices.Clip(m.Values)
			all.Measurements = append(all.Measurements, m)
		}
		for _, t := range r.Tests {
			if at, ok := tests[t.Name]; ok {
				all.Tests[at].Status = all.Tests[at].Status.And(t.Status)
				continue
			}
			tests[t.Name] = len(all.Tests)
			all.Tests = append(all.Tests, t)
		}
	}
	slices.Sort(all.Gaps)
	all.Gaps = slices.Compact(all.Gaps)
	return all
}

// mixedUnits returns the names that come with more than one unit, and two of the units.
func mixedUnits(measurements []measure.Measurement) map[string][2]string {
	// Sorted pointers take a fraction of the memory of a map of every name.
	sorted := make([]*measure.Measurement, len(measurements))
	for i := range measurements {
		sorted[i] = &measurements[i]
	}
	slices.SortFunc(sorted, func(a, b *measure.Measurement) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Unit, b.Unit))
	})
	mixed := map[string][2]string{}
	for i := 1; i < len(sorted); i++ {
		if a, b := sorted[i-1], sorted[i]; a.Name == b.Name {
			mixed[a.Name] = [2]string{a.Unit, b.Unit}
		}
	}
	return mixed
}

func refuseMixedUnits(measurements []measure.Measurement) error {
	mixed := mixedUnits(measurements)
	for _, m := range measurements {
		if units, ok := mixed[m.Name]; ok {
			return refusal.Invalid("", "%q is reported in %s and in %s, which do not convert; use one unit, or two names",
				m.Name, unitName(units[0]), unitName(units[1]))
		}
	}
	return nil
}

// separateMixedUnits names each unit of such a name apart.
func separateMixedUnits(measurements []measure.Measurement) {
	mixed := mixedUnits(measurements)
	for i, m := range measurements {
		if _, ok := mixed[m.Name]; ok {
			measurements[i].Name += " (" + unitName(m.Unit) + ")"
		}
	}
}

func unitName(unit string) string { return cmp.Or(unit, "no unit") }

// keepDurationsApart renames the duration of a test that prints a result of its own name.
func keepDurationsApart(reports []Report, lines Report) {
	printed := map[string]bool{}
	for _, m := range lines.Measurements {
		printed[m.Name] = true
	}
	for _, r := range reports {
		clashes := map[string]bool{}
		for _, t := range r.Tests {
			if printed[t.Name] {
				clashes[t.Name] = true
			}
		}
		for i, m := range r.Measurements {
			if clashes[m.Name] {
				r.Measurements[i].Name = measure.TidyName(m.Name + " duration")
			}
		}
	}
}
