package record

import (
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner/attempt"
)

// Pool is a pool as it stands. Its Spec has no members.
type Pool struct {
	Name    string
	Spec    job.Pool
	Members []Member
	// Queued counts the runs that wait for a member.
	Queued    int
	UpdatedBy string
	UpdatedAt time.Time
}

// MemberState says what a member is doing.
type MemberState string

// The states. The last three keep a member out of service until it is released.
const (
	Free        MemberState = "free"
	Leased      MemberState = "leased"
	Dirty       MemberState = "dirty"
	Cleaning    MemberState = "cleaning"
	Drained     MemberState = "drained"
	Reserved    MemberState = "reserved"
	Quarantined MemberState = "quarantined"
)

// Member is a member as it stands.
type Member struct {
	Spec job.Member
	// State is Leased also where Status waits for the lease to end.
	State MemberState
	// Status is what keeps it out of service, or empty.
	Status MemberState
	Reason string
	SetBy  string
	Until  *time.Time
	// Dirty says why it needs a clean-up.
	Dirty string

	// Run is 0 unless it is leased.
	Run     int64
	Inquiry int64
	Job     string
	Commit  string
	Phase   attempt.Phase

	Results   int64
	Faults    int64
	LastFault string
	ChangedAt time.Time
	// FailedRun and FailedAttempt name the attempt of LastFault, or else a dirty member's last. They are 0 if there is none.
	FailedRun     int64
	FailedAttempt int

	Pool string
}

// QueuedRun is a run that waits for a member.
type QueuedRun struct {
	Run       int64
	Inquiry   int64
	Kind      Kind
	Job       string
	Commit    string
	Priority  int
	CreatedAt time.Time
}
