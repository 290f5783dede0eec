// Package remote carries out an attempt on another machine. Exec is the side in
// the pod or CI job, and Handler the side in bisectd.
//
// Exec trades a ticket, which others may have seen, for the right to use a token
// of its own making. So an exchange whose answer was lost can be repeated, while
// nobody else can use the ticket again. The token opens that attempt, until it
// ends, and nothing else.
package remote

import (
	"errors"
	"time"

	"bisectd/internal/runner/attempt"
)

// Prefix is where the routes lie below bisectd's public URL.
const Prefix = "/api/v1/attempt/"

// ProgramPath gives the bisectd binary to the bearer of a ticket.
const ProgramPath = Prefix + "program"

// The variables that `bisectd exec` reads.
const (
	URLVariable    = "BISECTD_URL"
	TicketVariable = "BISECTD_TICKET"
	// MaskPrefix starts the names of variables whose values are masked, and hidden from the run.
	MaskPrefix = "BISECTD_MASK_"
)

const (
	digestHeader = "Bisectd-Sha256"
	problemType  = "application/problem+json"
)

// ErrRefused says no more than this, so that a stranger learns nothing.
var ErrRefused = errors.New("this opens no attempt: the ticket was used, the secret is wrong, or the attempt has ended")

// Redemption takes up an attempt.
type Redemption struct {
	Ticket string `json:"ticket"`
	Secret string `json:"secret,omitempty"`
	Token  string `json:"token"`
}

// Grant is what a ticket is traded for.
type Grant struct {
	Order attempt.Order `json:"order"`
	// InPlace says that the image holds the commit, so no tree is downloaded.
	InPlace bool `json:"in_place,omitempty"`
	// Heartbeat is the time between two heartbeats.
	Heartbeat time.Duration `json:"heartbeat"`
}

// report is the body of every call that carries facts; each reads only its own fields.
type report struct {
	Phase  attempt.Phase   `json:"phase,omitempty"`
	Chunks []attempt.Chunk `json:"chunks,omitempty"`
	Result attempt.Result  `json:"result,omitzero"`
	Reason string          `json:"reason,omitempty"`
}

type pulse struct {
	Wanted bool `json:"wanted"`
}

type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

// phases lists those that an attempt can report, in order.
var phases = []attempt.Phase{attempt.Checkout, attempt.Build, attempt.Setup, attempt.Command, attempt.Teardown}
