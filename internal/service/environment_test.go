package service_test

import (
	"slices"
	"testing"

	"bisectd/internal/service"
)

func TestRunsInheritNoSecretOfTheServer(t *testing.T) {
	environ := []string{
		"PATH=/bin", "LC_ALL=C", "BISECTD_IMAGE=ci:2", "HTTP_PROXY=http://proxy.example.com", "AWS_REGION=eu", "GITHUB_TOKEN=x",
		"HTTPS_PROXY=http://me:password@proxy.example.com", "BISECTD_TOKEN=x", "BISECTD_DATABASE_URL=x", "PGPASSWORD=x",
	}
	for pattern, count := range map[string]int{"NONE": 4, "AWS_*": 5, "*": 7} {
		if got, err := service.RunEnvironment(environ, []string{pattern}); err != nil || !slices.Equal(got, environ[:count]) {
			t.Errorf("with %s, runs inherit %q, %v", pattern, got, err)
		}
	}
	if _, err := service.RunEnvironment(environ, []string{"A=b"}); err == nil {
		t.Error("a value passes for a name")
	}
}
