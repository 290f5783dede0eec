package format

import (
	"slices"
	"strings"

	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

// patternReader applies the user's patterns to every line.
type patternReader struct {
	patterns []measure.Pattern
	numbers  numberQueue
	// unread holds, by name, the first match that was not a number.
	unread map[string]string
}

func (p *patternReader) read(text []byte, line int) {
	for _, pattern := range p.patterns {
		for _, groups := range pattern.Expression.FindAllSubmatch(text, -1) {
			q, ok := measure.ParseQuantity(strings.TrimRight(string(groups[1]), ".,;"))
			if !ok {
				if _, seen := p.unread[pattern.Name]; !seen {
					p.unread[pattern.Name] = measure.TidyName(string(groups[1]))
				}
				continue
			}
			if len(groups) > 2 && q.Unit.Base == "" {
				if unit, isKnown := measure.ParseUnit(string(groups[2])); isKnown {
					q.Unit = unit
				}
			}
			p.numbers.add(pattern.Name, q, line)
		}
	}
}

// over returns the report with what the patterns read, in place of anything of the same name.
func (p *patternReader) over(r Report) (Report, error) {
	if len(p.patterns) == 0 {
		return r, nil
	}
	p.numbers.flush()
	own := p.numbers.into.report("pattern")
	for _, pattern := range p.patterns {
		named := func(m measure.Measurement) bool { return m.Name == pattern.Name }
		if text, ok := p.unread[pattern.Name]; ok && !slices.ContainsFunc(own.Measurements, named) {
			return r, refusal.Invalid("metric_pattern", "metric pattern %s matched %q, which is not a number; its first group must hold a number and at most a unit", pattern.Name, text)
		}
		r.Measurements = slices.DeleteFunc(r.Measurements, named)
	}
	if own.size() == 0 {
		return r, nil
	}
	return Merge(r, own)
}
