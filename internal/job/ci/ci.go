// Package ci finds out, from a CI service's variables, what a run has tested.
package ci

import (
	"cmp"
	"regexp"
	"runtime"
	"strings"
)

// Run is the CI run that this process is part of. What is not known is empty.
type Run struct {
	Service string
	// Commit set off the pipeline, which may have checked out another.
	Commit string
	// ID is the same for every step of one try, and differs for the next try.
	ID string
	// Variant is the system and the architecture, such as linux/amd64.
	Variant string
	// Job is the service's name for the job, where each job has an ID of its own.
	Job string
	// Workspace is the folder that the service gives the job.
	Workspace string
}

// services holds, for each, the variable that marks it, those that may name the
// commit, those that make up the id and the variant, and the others of a Run.
var services = []struct {
	name, marker        string
	commit, id, variant []string
	job, workspace      string
}{
	{
		name: "GitHub Actions", marker: "GITHUB_ACTIONS", commit: []string{"GITHUB_SHA"}, id: []string{"GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT"},
		variant: []string{"RUNNER_OS", "RUNNER_ARCH"}, workspace: "GITHUB_WORKSPACE",
	},
	{
		name: "GitLab", marker: "GITLAB_CI", commit: []string{"CI_COMMIT_SHA"}, id: []string{"CI_JOB_ID"},
		variant: []string{"CI_RUNNER_EXECUTABLE_ARCH"}, job: "CI_JOB_NAME", workspace: "CI_PROJECT_DIR",
	},
	{
		name: "Buildkite", marker: "BUILDKITE", commit: []string{"BUILDKITE_COMMIT"}, id: []string{"BUILDKITE_JOB_ID"},
		job: "BUILDKITE_LABEL", workspace: "BUILDKITE_BUILD_CHECKOUT_PATH",
	},
	// Its CIRCLE_WORKING_DIRECTORY is no path as it stands: by default it is ~/project.
	{name: "CircleCI", marker: "CIRCLECI", commit: []string{"CIRCLE_SHA1"}, id: []string{"CIRCLE_BUILD_NUM"}, job: "CIRCLE_JOB"},
	// Prow may run a job on Jenkins, so it comes first.
	{name: "Prow", marker: "PROW_JOB_ID", commit: []string{"PULL_PULL_SHA", "PULL_BASE_SHA"}, id: []string{"BUILD_ID"}, job: "JOB_NAME"},
	// Others use the name BUILD_TAG too, and JENKINS_URL is set only where it was configured.
	{name: "Jenkins", marker: "JENKINS_SERVER_COOKIE", commit: []string{"GIT_COMMIT"}, id: []string{"BUILD_TAG"}, job: "JOB_NAME", workspace: "WORKSPACE"},
}

var fullHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// Detect reads a CI service's variables.
func Detect(getenv func(string) string) Run {
	for _, service := range services {
		if getenv(service.marker) == "" {
			continue
		}
		run := Run{Service: service.name, Job: getenv(service.job), Workspace: getenv(service.workspace)}
		for _, name := range service.commit {
			// Buildkite may say HEAD, and the base of a Prow batch is not what was tested.
			if value := getenv(name); run.Commit == "" && fullHash.MatchString(value) && (name != "PULL_BASE_SHA" || getenv("JOB_TYPE") != "batch") {
				run.Commit = value
			}
		}
		run.ID = strings.Join(values(getenv, service.id), "-")
		run.Variant = cmp.Or(platform(strings.Join(values(getenv, service.variant), "/")), ThisPlatform())
		return run
	}
	return Run{}
}

// values returns those of some variables that are set.
func values(getenv func(string) string, names []string) (set []string) {
	for _, name := range names {
		if value := getenv(name); value != "" {
			set = append(set, value)
		}
	}
	return set
}

// ThisPlatform returns the system and the architecture of this process, as a variant.
func ThisPlatform() string { return platform(runtime.GOOS + "/" + runtime.GOARCH) }

var spellings = strings.NewReplacer("darwin", "macos", "/x64", "/amd64", "/x86", "/386")

// platform gives a system and an architecture one spelling, whoever names them.
func platform(name string) string { return spellings.Replace(strings.ToLower(name)) }
