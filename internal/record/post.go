package record

import "time"

// Proposal is what is known of a comparison's B beside its commit. It is stored as JSON.
type Proposal struct {
	// PatchName is that of the patch's file, without its folder.
	PatchName string `json:"patch_name,omitempty"`
	// PullRequest is the number that B's ref or message gives.
	PullRequest int `json:"pull_request,omitempty"`
	// Head is the proposed commit, where B is a forge's trial merge of it.
	Head string `json:"head,omitempty"`
}

// Post is an inquiry's answer on its way to a forge, or standing there.
type Post struct {
	Inquiry int64
	// Name marks the comments that show this inquiry's answer.
	Name   string
	Places []Place
	State  DeliveryState
	Tries  int
	// Remark says why the last try failed, or why there was nowhere to post.
	Remark    string
	Revision  int64
	Epoch     int64
	ChangedAt time.Time
}

// Place is where an answer is shown: a comment, and the statuses of the commits that it speaks of.
// It is stored as JSON, before anything is written there.
type Place struct {
	// The comment is on a pull request, or else on a commit; with neither there are only statuses.
	PullRequest int      `json:"pull_request,omitempty"`
	Commit      string   `json:"commit,omitempty"`
	Statuses    []string `json:"statuses,omitempty"`
	// Shown is a digest of what was last written in full, and URL leads to the comment.
	Shown     string `json:"shown,omitempty"`
	URL       string `json:"url,omitempty"`
	Withdrawn bool   `json:"withdrawn,omitempty"`
}
