package record

import (
	"time"

	"bisectd/internal/job"
)

// Job is a named spec.
type Job struct {
	ID   int64
	Name string
	Spec job.Spec
	// YAML is the spec as it was typed, with its secrets masked, or empty.
	YAML      string
	UpdatedBy string
	CreatedAt time.Time
	UpdatedAt time.Time
}

// Revision differs after each save.
func (j Job) Revision() string { return j.UpdatedAt.UTC().Format(time.RFC3339Nano) }

// JobVersion is a job as it was until a save changed it.
type JobVersion struct {
	Job
	Version    int
	ReplacedAt time.Time
}

// Token is a named right to use the API. Only its hash is stored.
type Token struct {
	Name       string
	Role       string
	CreatedBy  string
	CreatedAt  time.Time
	LastUsedAt *time.Time
	RevokedAt  *time.Time
}
