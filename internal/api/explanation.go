package api

import (
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
)

// Explanation is what helps a reader see why a culprit does what it does.
type Explanation struct {
	Files       []record.ChangedFile  `json:"files,omitempty" doc:"Those that it changes, the largest change first; at most 50"`
	FileCount   int                   `json:"file_count,omitempty"`
	AlsoMoved   []Moved               `json:"also_moved,omitempty" doc:"The metrics that are not judged, and differ between it and its parent; at most 50"`
	Artifacts   []record.KeptArtifact `json:"artifacts,omitempty" doc:"Those of a good and a bad run; at most 50 of each"`
	Profiles    []record.ProfileDiff  `json:"profiles,omitempty" doc:"For each profile that both hold"`
	ExplainRuns []int64               `json:"explain_runs,omitempty" doc:"The good and the bad run of explain, which the artifacts are then of"`
}

// Rerun is a commit that gives other results than it did, so that the code is not the cause.
type Rerun struct {
	record.Rerun
	Differences []attempt.Difference `json:"differences" doc:"Those between the two machines"`
}
