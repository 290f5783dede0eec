package ci

import "cmp"

// Page returns the web page of the CI run that this process is part of, or "".
func Page(getenv func(string) string) string {
	if getenv("GITHUB_ACTIONS") != "" && getenv("GITHUB_RUN_ID") != "" {
		return getenv("GITHUB_SERVER_URL") + "/" + getenv("GITHUB_REPOSITORY") + "/actions/runs/" + getenv("GITHUB_RUN_ID")
	}
	if Detect(getenv).Service == "" {
		return ""
	}
	return cmp.Or(getenv("CI_JOB_URL"), getenv("BUILDKITE_BUILD_URL"), getenv("CIRCLE_BUILD_URL"), getenv("BUILD_URL"))
}
