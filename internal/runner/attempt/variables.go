package attempt

import (
	"slices"
	"strings"
)

// Variables is an environment, as NAME=VALUE. Of two with one name the later counts.
type Variables []string

// Lookup returns a variable's value, and whether it is set.
func (v Variables) Lookup(name string) (string, bool) {
	for _, variable := range slices.Backward(v) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable's value, or nothing.
func (v Variables) Get(name string) string {
	value, _ := v.Lookup(name)
	return value
}
