package inquiries

import (
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/record"
)

func TestAFunctionThatManyRunsConvictLeadsAProfile(t *testing.T) {
	grown := []record.Growth{{Function: "hot"}, {Function: "warm"}, {Function: "small"}}
	confirmedFirst(grown, []bisect.MetricChange{{Name: "small"}}, nil)
	if grown[0].Function != "small" || grown[1].Function != "hot" {
		t.Errorf("got %v", grown)
	}
}
