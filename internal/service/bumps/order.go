package bumps

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/runner/attempt"
)

const (
	// useScript runs the job's command, and then gives the build what that wrote to BISECTD_ENV.
	useScript = "(\n%s\n) || exit\n" +
		`while IFS= read -r line; do case $line in [A-Za-z_]*=*) command export "$line" ;; esac; done <"$BISECTD_ENV"` + "\n"
)

// settling holds, by an edited file's name, how its own tool adds what the versions in it need. If that fails, the build says what is lacking.
var settling = map[string]string{
	"go.mod": `command -v go >/dev/null && GOWORK=off go list -mod=mod -e -deps -test ./... >/dev/null && ` +
		`if [ -f vendor/modules.txt ]; then if [ -f go.work ]; then go work vendor; else go mod vendor; fi; fi`,
	"package-lock.json": settleNPM, "npm-shrinkwrap.json": settleNPM,
	"Cargo.lock": `command -v cargo >/dev/null && cargo update --workspace`,
}

const (
	settleNPM = `command -v npm >/dev/null && [ -f package.json ] && npm install --package-lock-only --ignore-scripts --no-audit --no-fund`
	// keepResolved stops npm from dropping, where it is set up to, the one field that leads to a checkout.
	keepResolved = "npm_config_omit_lockfile_registry_resolved=false"
)

func hasUse(spec job.Spec) bool { return strings.TrimSpace(spec.DependencyUse) != "" }

// Prepare has an order's build begin with what a candidate's versions of dependencies need.
// Their commits are part of its tree, and so of the key of any build that is kept.
func Prepare(order *attempt.Order, spec job.Spec, c stages.Candidate) {
	var first strings.Builder
	unlessUnedited := ""
	if swap, has := packageOf(c); has {
		// A checkout that does not declare the package is the job's alone to use.
		unlessUnedited = "grep -qsF " + git.DependencyFolder + " go.mod Cargo.toml package-lock.json npm-shrinkwrap.json && "
		order.Dependency, order.Env = git.DependencyFolder, append(slices.Clip(order.Env), "BISECTD_DEPENDENCY_NAME="+swap.Name, keepResolved)
		if hasUse(spec) {
			fmt.Fprintf(&first, useScript, spec.DependencyUse)
		}
	}
	for _, file := range c.Edited {
		folder, _ := syntax.Quote("./"+path.Dir(file), syntax.LangPOSIX) // The build then says what is lacking.
		if settle, known := settling[path.Base(file)]; known {
			fmt.Fprintf(&first, "(cd %s && %s%s)\n", folder, unlessUnedited, settle)
		}
	}
	if first.Len() > 0 {
		order.Build = first.String() + ":\n" + order.Build
	}
}
