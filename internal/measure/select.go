package measure

import (
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/refusal"
)

// IsGlob says that a query may fit several names. Only * is special, since names hold brackets and question marks.
func IsGlob(query string) bool { return strings.Contains(query, "*") }

// Select returns what Find does or, for a glob, every measurement that fits it
// and is not built in. A glob fits whole names, or else what follows a package or a parent.
func Select(measurements []Measurement, query string) ([]Measurement, error) {
	query = strings.TrimSpace(query)
	if !IsGlob(query) || slices.ContainsFunc(measurements, func(m Measurement) bool { return m.Name == query }) {
		found, err := Find(measurements, query)
		if err != nil {
			return nil, err
		}
		return []Measurement{found}, nil
	}
	reported := slices.DeleteFunc(slices.Clone(measurements), func(m Measurement) bool { return BuiltIn(m.Name) })
	if len(reported) == 0 {
		return nil, absentError{refusal.Invalid("metric", "no metric fits %q; none was reported", query)}
	}
	body := strings.ReplaceAll(regexp.QuoteMeta(query), `\*`, ".*") + "$"
	for _, start := range []string{"^", "(?i)(^|[./:])(Benchmark)?"} {
		glob, err := regexp.Compile(start + body)
		if err != nil {
			return nil, refusal.Invalid("metric", "%.60q is too long for a glob; shorten it", query)
		}
		if found := slices.DeleteFunc(slices.Clone(reported), func(m Measurement) bool { return !glob.MatchString(m.Name) }); len(found) > 0 {
			return found, nil
		}
	}
	names := make([]string, len(reported))
	for i, m := range reported {
		names[i] = m.Name
	}
	return nil, absentError{refusal.Invalid("metric", "no metric fits %q; those reported are %s", query, list(nearestFirst(names, query)))}
}
