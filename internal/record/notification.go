package record

import (
	"encoding/json"
	"time"

	"bisectd/internal/job"
)

// News is something that a job's hooks are told of.
type News struct {
	Event job.Event `json:"event"`
	Job   string    `json:"job"`
	// Inquiry is the one that ended or is stuck, if the news is of one; it is described when it is sent.
	Inquiry int64 `json:"inquiry,omitempty"`
	// Text says the news in plain words, and Path is its page from the server's root.
	Text string `json:"text,omitempty"`
	Path string `json:"path,omitempty"`
	// Regression is the document of the regression that the news is of.
	Regression json.RawMessage `json:"regression,omitempty"`
}

// DeliveryState is how far a notification has come.
type DeliveryState string

// The states of a notification.
const (
	Pending   DeliveryState = "pending"
	Delivered DeliveryState = "delivered"
	Abandoned DeliveryState = "abandoned"
)

// Notification is news on its way to one hook.
type Notification struct {
	ID   int64
	Name string
	Hook job.Hook
	News News
	// Body is nil until it was first tried.
	Body      []byte
	State     DeliveryState
	Tries     int
	Error     string
	DueAt     time.Time
	CreatedAt time.Time
}
