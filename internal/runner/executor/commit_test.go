package executor_test

import (
	"strings"
	"testing"

	"bisectd/internal/runner/attempt"
)

func TestResultsOfAnotherCommitAreNotBelieved(t *testing.T) {
	const asked, other = "3f2a91c0000000000000000000000000000000aa", "77ab2820000000000000000000000000000000bb"
	for name, script := range map[string]string{
		"started.json":      `echo '{"timestamp": 1, "repo-commit": "HASH"}' >a.out; echo "latency: 2 s"`,
		"one of two files":  `echo '{"timestamp": 1, "repo-commit": "` + asked + `"}' >a.out; echo '{"timestamp": 1, "passed": true, "result": "SUCCESS", "metadata": {"job-version": "v1.2.0+SHORT"}}' >b.out`,
		"a dirty work tree": `echo '{"machine_info": {}, "commit_info": {"id": "HASH", "dirty": true}, "benchmarks": [{"name": "a", "stats": {"mean": 1}}]}' >a.out`,
		"a table":           `printf 'commit,latency\nSHORT,2\n3f2a91c,3\n' >a.out`,
	} {
		for _, named := range []string{asked, other} {
			command := strings.NewReplacer("HASH", named, "SHORT", named[:7]).Replace(script)
			result, _ := run(t, attempt.Order{Commit: asked, Command: sh(command), Results: []string{"*.out"}}, newPlace(t))
			refused := strings.Contains(result.Fault, "name commit 77ab282") && len(result.Measurements)+len(result.Tests) == 0
			if refused != (named == other) || named == asked && len(reported(result))+len(result.Tests) == 0 {
				t.Errorf("%s that names %.7s: %+v", name, named, result)
			}
		}
	}
}
