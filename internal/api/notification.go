package api

import (
	"encoding/json"
	"time"

	"bisectd/internal/job"
)

// Message is the body of a webhook.
type Message struct {
	ID    string    `json:"id" doc:"The same for each try"`
	Event job.Event `json:"event" enum:"ended,stuck,regression"`
	At    time.Time `json:"at"`
	Job   string    `json:"job,omitempty"`
	Text  string    `json:"text" doc:"The news in plain words"`
	URL   string    `json:"url" doc:"Its page"`
	// Result holds the bisection or the comparison that ended or is stuck, without its stages.
	// It is empty when what is stuck is a job, whose metric has stopped coming.
	Result
	Regression json.RawMessage `json:"regression,omitempty" doc:"As GET /regressions shows it"`
}

// Notification is a message to one hook, and what became of it.
type Notification struct {
	ID        string     `json:"id" doc:"As in the message"`
	Event     job.Event  `json:"event" enum:"ended,stuck,regression"`
	Job       *string    `json:"job"`
	Inquiry   *int64     `json:"inquiry" doc:"The bisection or comparison that it tells of"`
	Hook      string     `json:"hook" doc:"Its address, masked"`
	State     string     `json:"state" enum:"pending,delivered,abandoned"`
	Tries     int        `json:"tries"`
	Error     string     `json:"error,omitempty" doc:"Why the last try failed"`
	NextTryAt *time.Time `json:"next_try_at"`
	CreatedAt time.Time  `json:"created_at"`
}

// Post is what became of an answer on a forge.
type Post struct {
	State    string    `json:"state" enum:"pending,delivered,abandoned"`
	Comments []Comment `json:"comments"`
	Remark   string    `json:"remark,omitempty" doc:"Why the last try failed or, once delivered, why there is no comment"`
}

// Comment is one on a pull request or a commit.
type Comment struct {
	URL       string `json:"url"`
	Withdrawn bool   `json:"withdrawn" doc:"It says that its answer no longer holds"`
}
