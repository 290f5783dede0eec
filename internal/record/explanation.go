package record

import (
	"time"

	"bisectd/internal/runner/attempt"
)

// Explanation is what helps a reader see why a culprit does what it does. No verdict rests on it.
type Explanation struct {
	Files     []ChangedFile `json:"files,omitempty"`
	FileCount int           `json:"file_count,omitempty"`
	// Message is what the bad run said of its failure.
	Message string `json:"message,omitempty"`
	// Moved holds the metrics that are not judged.
	Moved     []Moved        `json:"moved,omitempty"`
	Artifacts []KeptArtifact `json:"artifacts,omitempty"`
	Profiles  []ProfileDiff  `json:"profiles,omitempty"`
	// ExplainRuns are those of the job's explain, on the good side and the bad.
	ExplainRuns []int64 `json:"explain_runs,omitempty"`
}

// ChangedFile is one that a culprit changes.
type ChangedFile struct {
	Path    string `json:"path"`
	Added   int    `json:"added" doc:"Lines; none are counted in a file that is no text"`
	Removed int    `json:"removed"`
}

// KeptArtifact is a file of a run beside a culprit.
type KeptArtifact struct {
	Side    string `json:"side" enum:"good,bad"`
	Run     int64  `json:"run"`
	Attempt int    `json:"attempt"`
	Path    string `json:"path"`
	Bytes   int64  `json:"bytes"`
}

// ProfileDiff sets a bad run's profile against a good run's.
type ProfileDiff struct {
	Path   string   `json:"path" doc:"The bad run's artifact, or empty for its output"`
	Kind   string   `json:"kind" doc:"What it samples, such as cpu or alloc_space"`
	Unit   string   `json:"unit"`
	Good   float64  `json:"good" doc:"The good run's total"`
	Bad    float64  `json:"bad"`
	Grown  []Growth `json:"grown" doc:"The functions that grew most; one that only passes on a callee's growth is left out"`
	Unsure bool     `json:"unsure,omitempty" doc:"The samples are so few that chance may explain these"`
}

// Growth is what a function takes, with its callees, on the two sides.
type Growth struct {
	Function string   `json:"function"`
	Good     float64  `json:"good"`
	Bad      float64  `json:"bad"`
	Callers  []string `json:"callers,omitempty" doc:"Through which most of the growth comes, the nearest first, and one of each package"`
}

// Rerun is a commit that gives other results than it did.
type Rerun struct {
	Commit string   `json:"commit"`
	Then   Occasion `json:"then"`
	Now    Occasion `json:"now"`
}

// Occasion is what a commit gave at one time.
type Occasion struct {
	Level   float64         `json:"level" doc:"The median, or the failure rate"`
	Runs    int             `json:"runs"`
	At      time.Time       `json:"at" doc:"When the last of them ended"`
	Machine attempt.Machine `json:"machine" doc:"What that one ran on"`
}
