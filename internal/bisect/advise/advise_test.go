package advise_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/advise"
)

type line struct {
	advise.Answer
	Field, Error string
}

func stream(t *testing.T, input string) []line {
	t.Helper()
	var out bytes.Buffer
	if err := advise.Stream(strings.NewReader(input), &out); err != nil {
		t.Fatal(err)
	}
	var lines []line
	for text := range strings.Lines(out.String()) {
		var l line
		if err := json.Unmarshal([]byte(text), &l); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		lines = append(lines, l)
	}
	return lines
}

const sound = `{"last": 9, "kind": "pass_fail"}`

func TestAConversationEndsAtTheCulprit(t *testing.T) {
	var runs []string
	for range 50 {
		question := `{"last": 256, "kind": "metric", "worse": "lower", "min_effect": "6%%", "slots": 2, "runs": [%s]}`
		answer := stream(t, fmt.Sprintf(question, strings.Join(runs, ",")))[0]
		if answer.State != bisect.Running {
			if len(answer.Culprits) != 1 || answer.Culprits[0].Span != (bisect.Span{First: 56, Last: 57}) || answer.Culprits[0].Effect.After != 80 {
				t.Fatalf("the answer is %+v", answer)
			}
			return
		}
		for _, at := range answer.Next {
			outcome := `"skip": true`
			if at < 56 {
				outcome = `"value": 100`
			} else if at > 56 {
				outcome = `"value": 80`
			}
			runs = append(runs, fmt.Sprintf(`{"at": %d, %s}`, at, outcome))
		}
	}
	t.Fatal("the search did not end")
}

func TestAMalformedQuestionNamesItsFieldAndTheStreamGoesOn(t *testing.T) {
	for question, field := range map[string]string{
		`{"kind": "metric"}`:                                             "last",
		`{"last": "9", "kind": "metric"}`:                                "last",
		`{"last": 9}`:                                                    "kind",
		`{"last": 9, "kind": "metric", "worse": "up"}`:                   "worse",
		`{"last": 9, "kind": "metric", "min_effect": -1}`:                "min_effect",
		`{"last": 9, "kind": "metric", "min_effect": "big"}`:             "min_effect",
		`{"last": 9, "kind": "pass_fail", "min_effect": 5}`:              "min_effect",
		`{"last": 9, "kind": "metric", "confidence": 95}`:                "confidence",
		`{"last": 9, "kind": "metric", "certainty": 0.9}`:                "certainty",
		`{"last": 9, "kind": "metric", "slots": 0}`:                      "slots",
		`{"last": 9, "kind": "metric", "max_runs": 1.5}`:                 "max_runs",
		`{"last": 9, "kind": "metric", "hints": [[10]]}`:                 "hints",
		`{"last": 9, "kind": "metric", "runs": [{"at": 10}]}`:            "runs[0].at",
		`{"last": 9, "kind": "metric", "runs": [{"at": 1}]}`:             "runs[0].value",
		`{"last": 9, "kind": "metric", "runs": [{"value": "NaN"}]}`:      "runs.value",
		`{"last": 9, "kind": "pass_fail", "runs": [{"at":1,"value":1}]}`: "runs[0].failed",
		`{"last": 9`:  "",
		`[]`:          "",
		sound + sound: "",
	} {
		lines := stream(t, question+"\n"+sound+"\n")
		if len(lines) != 2 || lines[0].State != "error" || lines[0].Field != field || !strings.Contains(lines[0].Error, field) {
			t.Errorf("%s gives %+v", question, lines)
		} else if lines[1].State != bisect.Running {
			t.Errorf("after %s the next answer is %+v", question, lines[1])
		}
	}
}

func TestLinesAsEditorsSaveThem(t *testing.T) {
	lines := stream(t, "\ufeff"+sound+"\r\n\r\n  \n"+sound)
	if len(lines) != 2 || lines[0].State != bisect.Running || lines[1].State != bisect.Running {
		t.Errorf("the answers are %+v", lines)
	}
}

func TestAQuestionPastTheLimitIsRefused(t *testing.T) {
	lines := stream(t, strings.Repeat("x", advise.MaxQuestion+10_000)+"\n"+sound)
	if len(lines) != 2 || !strings.Contains(lines[0].Error, "at most") || lines[1].State != bisect.Running {
		t.Errorf("the answers are %+v", lines)
	}
}
