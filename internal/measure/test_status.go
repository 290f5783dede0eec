package measure

// Test is the outcome of one named test.
type Test struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
}

// Status says how a test ended.
type Status string

// The statuses of a test.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// And returns the outcome of a test that ran twice: one failure fails it.
func (s Status) And(other Status) Status {
	if s == Skipped || other == Failed {
		return other
	}
	return s
}
