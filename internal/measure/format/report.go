// Package format reads measurements and test outcomes from what benchmarks
// and test runners write. Formats are recognised by their content.
package format

import "bisectd/internal/measure"

// Report is what one file or one output holds. Names are unique within it.
type Report struct {
	Format       string                `json:"format"`
	Measurements []measure.Measurement `json:"measurements"`
	Tests        []measure.Test        `json:"tests"`
	// Gaps names the measurements that were reported as NaN or infinite.
	Gaps []string `json:"gaps,omitempty"`
	// Commit is the tested commit, where the format names it.
	Commit string `json:"commit,omitempty"`
	// Named holds the hashes that the results claim to be of, changed or not; see OtherCommit.
	Named []string `json:"-"`
	// Notes says what was left out or assumed, a sentence each.
	Notes []string `json:"notes,omitempty"`
}

func (r Report) size() int { return len(r.Measurements) + len(r.Tests) + len(r.Gaps) }

// rename changes every name in place. It is told how many values stand under the name.
func (r Report) rename(change func(name *string, values int)) {
	for i, m := range r.Measurements {
		change(&r.Measurements[i].Name, len(m.Values))
	}
	for i := range r.Tests {
		change(&r.Tests[i].Name, 1)
	}
	for i := range r.Gaps {
		change(&r.Gaps[i], 1)
	}
}
