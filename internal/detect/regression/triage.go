package regression

// Verb is what a person says of a regression.
type Verb string

// The verbs.
const (
	Accept  Verb = "accept"
	Dismiss Verb = "dismiss"
	Reopen  Verb = "reopen"
)

// Past says "accepted", "dismissed" or "reopened".
func (v Verb) Past() string { return string(v) + "ed" }

// Closes returns the status that Accept or Dismiss gives.
func (v Verb) Closes() Status { return Status(v.Past()) }
