package outside

import (
	"regexp"
	"slices"
	"time"

	"bisectd/internal/runner/attempt"
)

// mostInputs bounds what is looked at before each run of a kept build.
const mostInputs = 1000

// sourceName tells a folder's code from the results that runs may write beside it.
var sourceName = regexp.MustCompile(`(\.([ch](c|h|pp|xx)?|rs|go|java|kt|cs|zig|swift|py|[cm]?js|ts|rb|sh|mk|cmake|toml|proto|patch)|/([Mm]akefile|CMakeLists\.txt))$`)

// Inputs returns the fingerprints, by path, of what a build that began at start may have read outside its
// checkout: the files that it names and left alone, and the source files in the folders that it names.
func Inputs(order attempt.Order, checkout, cache, own string, env attempt.Variables, start time.Time) map[string]string {
	inputs := map[string]string{}
	places := slices.DeleteFunc(Places(attempt.Order{Build: order.Build}, checkout, cache, own, env), func(place string) bool {
		return Within(place, cache) || place == CargoTarget(checkout, env)
	})
	for _, place := range places {
		seen := 0
		for f := range walk(place) {
			if seen++; seen > mostInputs {
				break
			}
			if !f.ChangedAfter(start) && (f.Path == place || sourceName.MatchString(f.Path)) {
				inputs[f.Path] = Fingerprint(f.Path)
			}
		}
	}
	return inputs
}

// Changed says that some file no longer has its fingerprint.
func Changed(fingerprints map[string]string) bool {
	for path, mark := range fingerprints {
		if Fingerprint(path) != mark {
			return true
		}
	}
	return false
}
