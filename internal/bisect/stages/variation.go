package stages

import (
	"encoding/json"
	"reflect"
	"strings"
)

// Candidate is what one run tests: a commit, and how the bisection changes it first.
type Candidate struct {
	Commit string `json:"commit"`
	// Onto holds the commits that it is merged onto, the innermost merge first.
	Onto []string `json:"onto,omitempty"`
	// Reverts holds the commits that are then undone, in this order.
	Reverts []string `json:"reverts,omitempty"`
	Variation
}

// Variation is what sets a candidate apart beyond its repository's commits. It is
// stored as JSON and is part of the key, so every field is left out when empty.
type Variation struct {
	Settings []string `json:"settings,omitempty" doc:"The settings in which it differs from the older end, or from side A"`
	Twin     bool     `json:"twin,omitempty" doc:"It is side B of a comparison whose sides are equal"`
	Explain  bool     `json:"explain,omitempty" doc:"The job's explain runs in place of its command, and the result is no evidence"`

	Only   *Selection  `json:"only,omitempty" doc:"Of what the commit changes, it has only this"`
	Spared []Selection `json:"spared,omitempty" doc:"What its reverts leave in place"`
	Forced bool        `json:"forced,omitempty" doc:"Where a revert conflicts, the older lines win"`

	Held         *Held    `json:"held,omitempty" doc:"It has only some of a commit's bumps"`
	Dependencies []Swap   `json:"dependencies,omitempty" doc:"A dependency that it has at another commit, and then those inside that one"`
	Edited       []string `json:"edited,omitempty" doc:"The files of pins that are edited for either"`
}

// Key is equal for equal candidates.
func (c Candidate) Key() string {
	return c.Commit + "+" + strings.Join(c.Onto, ",") + "-" + strings.Join(c.Reverts, ",") + c.key()
}

func (v Variation) key() string {
	if reflect.ValueOf(v).IsZero() {
		return ""
	}
	document, _ := json.Marshal(v) // It is plain data.
	return strings.TrimPrefix(string(document), "{}")
}

// Varies says that there is more to a candidate than commits.
func (v Variation) Varies() bool { return v.key() != "" }

// OnMainLine says that the candidate is a position of the main line as it stands.
func (c Candidate) OnMainLine() bool {
	c.Settings = nil
	return len(c.Onto)+len(c.Reverts) == 0 && !c.Varies()
}

// Suspect names the candidate's position on the main line or a branch: its last setting, or else its commit.
func (c Candidate) Suspect() string {
	if len(c.Settings) > 0 {
		return c.Settings[len(c.Settings)-1]
	}
	return c.Commit
}
