package format

import (
	"cmp"

	"bisectd/internal/measure"
)

// section records the results under one heading, such as a URL or a test case.
// A name that recurs under different headings has the heading put before it.
// Any other stays as it is, since a heading may hold a port or a path that
// changes from run to run.
type section struct {
	into    *collector
	names   *sectionNames
	heading string
}

// sectionNames remembers where the names of one format stood.
type sectionNames struct {
	// first is the heading under which a name came first. The collector has those values under the bare name.
	first     map[string]string
	recurring map[string]bool
}

func (s *scanner) section(format, heading string) section {
	names := s.sections[format]
	if names == nil {
		names = &sectionNames{first: map[string]string{}, recurring: map[string]bool{}}
		s.sections[format] = names
	}
	return section{s.collector(format), names, measure.TidyName(heading)}
}

// heading returns what stands above the line in hand, for formats that leave it to a script to name a group of results.
func (s *scanner) heading() string {
	at := s.lines.headings.locate(s.indent, s.line, false)
	return spaced(at.outer, at.near[0].text)
}

func (x section) name(name string) string {
	name = measure.TidyName(name)
	first, seen := x.names.first[name]
	if !seen && len(x.names.first) < x.into.limits.names {
		x.names.first[name] = x.heading
	}
	if !seen || first == x.heading {
		return name
	}
	x.names.recurring[name] = true
	return underHeading(x.heading, name)
}

func underHeading(heading, name string) string {
	return measure.TidyName(cmp.Or(heading, "untitled") + " " + name)
}

func (x section) add(name string, unit measure.Unit, values ...float64) {
	x.addWorse(name, unit, "", values...)
}

func (x section) addWorse(name string, unit measure.Unit, worse measure.Direction, values ...float64) {
	if len(values) == 0 {
		return
	}
	// The words of a heading say nothing of the direction.
	x.into.addWorse(x.name(name), unit, cmp.Or(worse, measure.WorseFor(name, unit.Base)), values...)
}

// addRate records a throughput, which is worse when lower even if its benchmark is named for errors or retries.
func (x section) addRate(name string, unit measure.Unit, values ...float64) {
	x.addWorse(name, unit, measure.Lower, values...)
}

func (x section) addTest(name string, status measure.Status, seconds ...float64) {
	x.into.addTest(x.name(name), status, seconds...)
}

// qualify gives each recurring name its first heading too.
func (n *sectionNames) qualify(r Report) Report {
	if n == nil || len(n.recurring) == 0 {
		return r
	}
	r.rename(func(name *string, _ int) {
		if n.recurring[*name] {
			*name = underHeading(n.first[*name], *name)
		}
	})
	return join([]Report{r})
}
