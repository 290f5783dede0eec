package measure

import (
	"slices"
	"strings"
)

// Untimed says that values in a base unit do not depend on the clock: sizes, and
// counts of what code does. Any other may, be it a bare number, a share or a count of requests.
func Untimed(base string) bool {
	amount := strings.TrimSuffix(strings.TrimSuffix(base, "/op"), "/ops")
	return amount == Bytes || slices.Contains([]string{"allocs", "allocations", "instructions"}, strings.ToLower(amount))
}
