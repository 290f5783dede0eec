package api

import (
	"cmp"
)

// Qualifier says what a state alone would hide.
type Qualifier string

// The qualifiers.
const (
	Gradual        Qualifier = "gradual"
	OrderDependent Qualifier = "order_dependent"
	AlwaysFails    Qualifier = "always_fails"
	NotReproduced  Qualifier = "not_reproduced"
	ExitCodeOnly   Qualifier = "exit_code_only"
	Noisier        Qualifier = "noisier"
)

// Label is the word to show for the state.
func (i Inquiry) Label() string { return cmp.Or(string(i.Qualifier), i.State) }

// Ends holds what the outermost tested commits gave. They are the good and the
// bad commit, unless one cannot be tested or the range was widened.
type Ends struct {
	Good End `json:"good"`
	Bad  End `json:"bad"`
}

// Unjudged tells of the metrics and tests that runs reported while only their exit code was judged.
type Unjudged struct {
	Metrics int      `json:"metrics" doc:"How many the command gave at both commits"`
	Moved   []Moved  `json:"moved" doc:"Those that differ between the two, the worst first"`
	Failed  []string `json:"failed_tests,omitempty" doc:"The first few tests that failed only at the bad commit or B, though the command passed"`
}

// Moved is a metric with its median at the older commit or A, and at the newer or B.
type Moved struct {
	Metric
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Widened says how far a bisection looked back in vain.
type Widened struct {
	Commits int    `json:"commits" doc:"How many commits before the given range"`
	Commit  string `json:"commit" doc:"The oldest of the widest range"`
	Stop    string `json:"stop" enum:"limit,first_commit,shallow_clone,needless,unsettled" doc:"Why it looked no further"`
}
