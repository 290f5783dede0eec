package advise_test

import (
	"fmt"
	"strings"
	"testing"

	"bisectd/internal/bisect"
)

func TestAConversationOnASuiteNamesTheMetric(t *testing.T) {
	for metric, want := range map[string]bisect.State{"*": bisect.Found, "rate": bisect.Found, "put": bisect.NoRegression} {
		var runs []string
		answer := line{}
		for answer.State = bisect.Running; answer.State == bisect.Running && len(runs) < 60; {
			question := `{"last": 64, "kind": "metric", "metrics": {"put": "higher", "rate": "lower", "new": "higher"}, "metric": %q, "runs": [%s]}`
			answer = stream(t, fmt.Sprintf(question, metric, strings.Join(runs, ",")))[0]
			for _, at := range answer.Next {
				runs = append(runs, fmt.Sprintf(`{"at": %d, "values": {"put": 2.6, "rate": %d, "new": null}}`, at, 96-20*(at/41)))
			}
		}
		if answer.State != want {
			t.Errorf("judging %s, the answer is %+v", metric, answer)
		}
		for _, c := range answer.Culprits {
			if c.Last != 41 || len(c.Metrics) != 1 || c.Metrics[0].Name != "rate" || c.Metrics[0].Effect.After != 76 {
				t.Errorf("judging %s, a culprit is %+v", metric, c)
			}
		}
	}
}

func TestAMalformedSuiteNamesItsField(t *testing.T) {
	const metric, suite = `"kind": "metric", `, `"kind": "metric", "metrics": {"a": "higher"}, "metric": "a", `
	for keys, field := range map[string]string{
		metric + `"metric": "a"`:                                         "metrics",
		metric + `"metrics": {}, "metric": "*"`:                          "metrics",
		metric + `"metrics": ["a"]`:                                      "metrics",
		metric + `"metrics": {"a": "higher"}`:                            "metric",
		metric + `"metrics": {"a": "higher"}, "metric": "b"`:             "metric",
		metric + `"metrics": {"a": "up"}, "metric": "a"`:                 `metrics["a"]`,
		metric + `"runs": [{"at": 0, "values": {"a": 1}}]`:               "runs[0].values",
		`"kind": "pass_fail", "metrics": {"a": "higher"}, "metric": "a"`: "kind",
		`"kind": "spread", "runs": [{"at": 0}]`:                          "runs[0].value",
		suite + `"worse": "lower"`:                                       "worse",
		suite + `"runs": [{"at": 0}]`:                                    "runs[0].values",
		suite + `"runs": [{"at": 0, "value": 1}]`:                        "runs[0].value",
		suite + `"runs": [{"at": 0, "values": {"b": 1}}]`:                "runs[0].values",
		suite + `"runs": [{"at": 0, "values": {"a": "slow"}}]`:           "runs.values",
	} {
		if answer := stream(t, `{"last": 9, `+keys+`}`)[0]; answer.State != "error" || answer.Field != field || !strings.Contains(answer.Error, field) {
			t.Errorf("%s gives %+v", keys, answer)
		}
	}
}
