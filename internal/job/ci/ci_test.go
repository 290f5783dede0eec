package ci

import (
	"strings"
	"testing"
)

func TestDetect(t *testing.T) {
	a, b := strings.Repeat("a", 40), strings.Repeat("b", 40)
	here := ThisPlatform()
	for environment, want := range map[string]Run{
		"GITHUB_ACTIONS=true GITHUB_SHA=A GITHUB_RUN_ID=17 GITHUB_RUN_ATTEMPT=2 RUNNER_OS=Windows RUNNER_ARCH=X64 RUNNER_NAME=r7 GITHUB_WORKSPACE=/w": {"GitHub Actions", a, "17-2", "windows/amd64", "", "/w"},
		"GITHUB_ACTIONS=true RUNNER_OS=macOS RUNNER_ARCH=arm64":                                               {"GitHub Actions", "", "", "macos/arm64", "", ""},
		"GITLAB_CI=true CI_COMMIT_SHA=A CI_JOB_ID=5 CI_RUNNER_EXECUTABLE_ARCH=darwin/arm64 CI_JOB_NAME=bench": {"GitLab", a, "5", "macos/arm64", "bench", ""},
		"BUILDKITE=true BUILDKITE_COMMIT=HEAD BUILDKITE_JOB_ID=e44f":                                          {"Buildkite", "", "e44f", here, "", ""},
		"CIRCLECI=true CIRCLE_SHA1=A CIRCLE_BUILD_NUM=9":                                                      {"CircleCI", a, "9", here, "", ""},
		"JENKINS_SERVER_COOKIE=c BUILD_TAG=jenkins-nightly-4 GIT_COMMIT=A":                                    {"Jenkins", a, "jenkins-nightly-4", here, "", ""},
		"PROW_JOB_ID=x BUILD_ID=3 JENKINS_SERVER_COOKIE=c PULL_BASE_SHA=A":                                    {"Prow", a, "3", here, "", ""},
		"PROW_JOB_ID=x BUILD_ID=3 PULL_BASE_SHA=A PULL_PULL_SHA=B":                                            {"Prow", b, "3", here, "", ""},
		"PROW_JOB_ID=x BUILD_ID=3 PULL_BASE_SHA=A JOB_TYPE=batch":                                             {"Prow", "", "3", here, "", ""},
		"BUILD_TAG=latest GIT_COMMIT=A":                                                                       {},
	} {
		variables := map[string]string{}
		for variable := range strings.FieldsSeq(strings.NewReplacer("=A", "="+a, "=B", "="+b).Replace(environment)) {
			name, value, _ := strings.Cut(variable, "=")
			variables[name] = value
		}
		if got := Detect(func(name string) string { return variables[name] }); got != want {
			t.Errorf("%s: got %+v, want %+v", environment, got, want)
		}
	}
}
