package outcome

import "regexp"

// compileError matches what common toolchains print when the code under test does not build.
var compileError = regexp.MustCompile(`(?m)` +
	`^FAIL\s+\S+ \[(build|setup) failed\]` + // go test
	`|^# \S.*\n\S+\.go:\d+:\d+: ` + // go run and go build
	`|^go: (updates to go\.mod needed|inconsistent vendoring|\S+: parsing \S*go\.mod)|^\S+\.go:\d+:\d+: (missing go\.sum entry|no required module provides package|module \S+ provides package)` +
	`|^error: (could not compile|failed to select a version|(the lock file|cannot update the lock file) )` + // cargo
	`|^npm (ERR!|error) code E(RESOLVE|USAGE)$|^ERROR: ResolutionImpossible` + // npm and pip, for versions that do not go together
	`|^\S+\.(c|cc|cpp|cxx|h|hpp|java):\d+(:\d+)?: (fatal )?error: ` + // cc and javac
	`|: undefined reference to ` + // ld
	`|COMPILATION ERROR` + // Maven
	`|: error (TS|CS)\d+: ` + // tsc and csc
	`|^ImportError while (importing test module|loading conftest)`) // pytest

// FailsToCompile says that a command's output shows code that does not build.
// A tree that bisectd changed may merge cleanly and still not build, which
// must not pass for the failure that is sought.
func FailsToCompile(output []byte) bool { return compileError.Match(output) }
