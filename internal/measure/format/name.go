package format

import (
	"fmt"
	"strings"

	"bisectd/internal/measure"
)

// spaced joins the parts of a name that are not empty.
func spaced(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// qualified puts a package or a class, if there is one, before a name.
func qualified(owner, name string) string {
	if owner == "" || name == "" {
		return owner + name
	}
	return owner + "." + name
}

// withLabels appends ` key=value` to a name for each label that has a value.
func withLabels[V any](name string, labels map[string]V) string {
	for key, value := range sorted(labels) {
		if text := fmt.Sprint(value); text != "" && any(value) != nil {
			name += " " + key + "=" + text
		}
	}
	return name
}

// namesakes numbers the things that one run of a tool gives the same name, as
// when a loop declares them: they are not repetitions.
type namesakes map[string]int

func (n *namesakes) apart(name string, l limits) string {
	if *n == nil || len(*n) > l.names {
		*n = namesakes{}
	}
	name = measure.TidyName(name)
	if (*n)[name]++; (*n)[name] == 1 {
		return name
	}
	return fmt.Sprintf("%s (%d)", name, (*n)[name])
}
