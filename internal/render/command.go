package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/job"
)

// Command returns the parts of a command line that asks the same again, and the keys that no flag of it can give.
func Command(result api.Result) (parts []string, withoutFlag []string) {
	spec := result.Inquiry().Spec
	parts = []string{"bisectd " + question(result)}
	given := spec.Overrides()
	delete(given, "command")
	for _, key := range job.Keys() {
		_, set := given[key.Name]
		if !set || key.Flag == "" {
			continue
		}
		delete(given, key.Name)
		if key.Serves(result.Inquiry().Kind) {
			parts = append(parts, flags(key, spec)...)
		}
	}
	if len(spec.Command) > 0 {
		parts = append(parts, "-- "+CommandLine(spec.Command...))
	}
	return parts, slices.Sorted(maps.Keys(given))
}

// ServerCommand returns the parts of a command line that asks a server's job the same again.
// It repeats the search's settings, since the request may have set them and not the job.
func ServerCommand(result api.Result, server string) []string {
	i := result.Inquiry()
	parts, given := []string{"bisectd " + question(result), "--server " + CommandLine(server) + " --job " + CommandLine(*i.Job)}, i.Spec.Overrides()
	for _, key := range job.Keys() {
		if _, set := given[key.Name]; set && key.Operable && key.Flag != "" && key.Serves(i.Kind) {
			parts = append(parts, flags(key, i.Spec)...)
		}
	}
	return parts
}

// question returns the words that name the kind of inquiry and its commits.
func question(result api.Result) string {
	if b := result.Bisection; b != nil {
		return fmt.Sprintf("run --good %s --bad %s", b.Good, b.Bad)
	}
	c := result.Comparison
	if c.B.Patched {
		return fmt.Sprintf("compare %s %s", c.A.Commit.Commit, CommandLine("./"+c.B.PatchName))
	}
	return fmt.Sprintf("compare %s %s", c.A.Commit.Commit, c.B.Commit.Commit)
}

func flags(key job.Key, spec job.Spec) (flags []string) {
	given := key.In(&spec).Interface()
	if metrics, ok := given.(job.Metrics); ok {
		given = metrics.Names()
	}
	switch value := given.(type) {
	case bool:
		if !value {
			return []string{"--" + key.Flag + "=false"}
		}
		return []string{"--" + key.Flag}
	case []string:
		for _, item := range value {
			if name, _, _ := strings.Cut(item, "="); key.Name == "env" && strings.Contains(item, job.Masked) {
				item = name // Its value then comes from the reader's environment.
			}
			flags = append(flags, "--"+key.Flag+" "+CommandLine(item))
		}
		return flags
	default:
		return []string{"--" + key.Flag + " " + CommandLine(fmt.Sprint(value))}
	}
}
