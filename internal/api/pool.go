package api

import (
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner/attempt"
)

// Pool is a set of scarce places to run, as it stands.
type Pool struct {
	Name      string      `json:"name"`
	Health    string      `json:"health" enum:"healthy,degraded,unavailable" doc:"Whether all, some or none of its members are in service"`
	Members   []Member    `json:"members"`
	Queued    int         `json:"queued" doc:"How many runs wait for a member"`
	Queue     []QueuedRun `json:"queue" doc:"The first 100 of them, in the order of their turns"`
	Spec      job.Pool    `json:"spec" doc:"As it was saved, with secrets masked"`
	UpdatedBy string      `json:"updated_by"`
	UpdatedAt time.Time   `json:"updated_at"`
}

// Revision differs after each save of the pool.
func (p Pool) Revision() string { return p.UpdatedAt.UTC().Format(time.RFC3339Nano) }

// PoolEdit is a pool to save, unless that would overwrite what its editor has not seen.
type PoolEdit struct {
	Name string
	Spec job.Pool
	// Revision is that of the pool that was edited, or empty for a new one.
	Revision string
}

// Member is one place of a pool.
type Member struct {
	Name      string     `json:"name"`
	State     string     `json:"state" enum:"free,leased,dirty,cleaning,drained,reserved,quarantined"`
	Then      string     `json:"then,omitempty" enum:"drained,reserved,quarantined" doc:"Its state once its run or clean-up has ended"`
	Reason    string     `json:"reason,omitempty" doc:"Why it is out of service or dirty"`
	By        string     `json:"by,omitempty" doc:"Who drained or reserved it"`
	Until     *time.Time `json:"until,omitempty" doc:"When its reservation lapses"`
	Since     time.Time  `json:"since" doc:"When its state last changed"`
	Lease     *Lease     `json:"lease"`
	Results   int64      `json:"results" doc:"Its attempts that gave a result"`
	Faults    int64      `json:"faults" doc:"Its attempts that ended in an infrastructure error"`
	LastFault string     `json:"last_fault,omitempty" doc:"That of its last attempt, if it had one"`

	NeedsPerson   bool  `json:"needs_person,omitempty" doc:"It stays out of service until it is released: it is quarantined, or dirty in a pool with no clean-up"`
	FailedRun     int64 `json:"failed_run,omitempty" doc:"The run of last_fault, or else the last that it ran before it was dirty"`
	FailedAttempt int   `json:"failed_attempt,omitempty" doc:"The attempt of that run"`
}

// Lease is the run that holds a member.
type Lease struct {
	Run     int64         `json:"run"`
	Inquiry int64         `json:"inquiry"`
	Job     string        `json:"job,omitempty"`
	Commit  string        `json:"commit"`
	Phase   attempt.Phase `json:"phase"`
}

// QueuedRun is a run that waits for a member.
type QueuedRun struct {
	Run      int64     `json:"run"`
	Inquiry  int64     `json:"inquiry"`
	Kind     string    `json:"kind" enum:"bisection,comparison,measurement"`
	Job      string    `json:"job,omitempty"`
	Commit   string    `json:"commit"`
	Priority int       `json:"priority"`
	Since    time.Time `json:"since"`
}

// MemberVerb names what a person can do to a member.
type MemberVerb string

// The verbs. A run that leases the member always goes on to its end.
const (
	// Drain takes a member out of service, as for repairs.
	Drain MemberVerb = "drain"
	// Reserve keeps a member for a person's own use.
	Reserve MemberVerb = "reserve"
	// Release puts a member back in service.
	Release MemberVerb = "release"
)

// MemberAct is what an act on a member needs to know.
type MemberAct struct {
	Reason string       `json:"reason,omitempty" doc:"For drain and reserve: why"`
	For    job.Duration `json:"for,omitempty" doc:"For reserve: when it lapses; by default never"`
}
