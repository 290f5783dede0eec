package measure

import (
	"regexp"
	"strings"

	"bisectd/internal/refusal"
)

// Pattern reads a metric from lines in no known format.
type Pattern struct {
	Name       string
	Expression *regexp.Regexp
}

// ParsePattern reads NAME=RE. The expression's first group is the value, and
// may hold its unit; a second group that is a known unit is taken as that.
func ParsePattern(nameAndRE string) (Pattern, error) {
	const field, example = "metric_pattern", `latency='took (\S+ ms)'`
	name, source, ok := strings.Cut(nameAndRE, "=")
	if name = TidyName(name); !ok || name == "" {
		return Pattern{}, refusal.Invalid(field, "metric pattern %q has no name; write NAME=RE, such as %s", nameAndRE, example)
	}
	expression, err := regexp.Compile(source)
	if err != nil {
		return Pattern{}, refusal.Invalid(field, "metric pattern %s: %v; use Go's regular expressions (RE2)", name, err)
	}
	if expression.NumSubexp() == 0 {
		return Pattern{}, refusal.Invalid(field, "metric pattern %s has no group; put the number in parentheses, such as %s", name, example)
	}
	return Pattern{name, expression}, nil
}
