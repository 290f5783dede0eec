package demo

import (
	"bytes"
	"fmt"
	"strings"
	"time"
)

// The revisions of the repository.
const (
	Good = "good"
	Bad  = "main"
	// known is the merge of knownPullRequest.
	known = "etcd-upgrade"
)

// began dates the first commit. Fixed dates give the same hashes everywhere.
var began = time.Date(2018, time.February, 10, 0, 0, 0, 0, time.UTC)

// edit writes a file or, without content, removes it.
type edit struct{ path, content string }

// pin is the start of an edit's content that puts a submodule at the commit with the hash that follows.
const pin = "\x00"

// history is a stream for git fast-import.
type history struct {
	bytes.Buffer
	// commits counts them, and so is the mark of the newest; head is that of main.
	commits, head int
}

func newHistory() *history {
	h := &history{}
	h.head = h.commit("Add the benchmark", nil, edit{"bench.sh", benchmark}, edit{"latencies/0-good", goodLatencies + "\n"})
	reverted := edit{fmt.Sprint("latencies/1-pr", revertedPullRequest), revertedLatencies + "\n"}
	for at := knownAt; at <= rangeLength; at++ {
		switch at {
		case knownAt:
			h.pullRequest(knownPullRequest, "Upgrade etcd", edit{"etcd-upgraded", "yes\n"})
			h.tag(known)
		case revertedAt:
			h.pullRequest(revertedPullRequest, "The first slowdown", reverted)
		case revertingAt:
			h.pullRequest(revertingPullRequest, fmt.Sprintf("Revert the first slowdown\n\nReverts #%d", revertedPullRequest), edit{path: reverted.path})
		case culpritAt:
			h.pullRequest(culpritPullRequest, "The second slowdown", edit{fmt.Sprint("latencies/2-pr", culpritPullRequest), culpritLatencies + "\n"})
		default:
			h.standIn(fmt.Sprint(at))
		}
		if at == 0 {
			h.tag(Good)
		}
	}
	return h
}

func (h *history) standIn(position string) {
	h.head = h.commit("Stand-in for commit "+position, []int{h.head}, edit{"position", position + "\n"})
}

// pullRequest merges a branch of one commit, as GitHub does.
func (h *history) pullRequest(number int, message string, change edit) {
	branch := h.commit(fmt.Sprintf("Stand-in for the pull request (#%d)", number), []int{h.head}, change)
	h.head = h.commit(fmt.Sprintf("Merge pull request #%d from demo/%[1]d\n\n%s", number, message), []int{h.head, branch}, change)
}

func (h *history) commit(message string, parents []int, edits ...edit) (mark int) {
	h.commits++
	when := began.Add(time.Duration(h.commits) * 30 * time.Minute)
	fmt.Fprintf(h, "commit refs/heads/%s\nmark :%d\ncommitter bisectd demo <demo@example.com> %d +0000\n", Bad, h.commits, when.Unix())
	h.data(message + "\n")
	for i, parent := range parents {
		fmt.Fprintf(h, "%s :%d\n", []string{"from", "merge"}[i], parent)
	}
	for _, e := range edits {
		if e.content == "" {
			fmt.Fprintf(h, "D %s\n", e.path)
			continue
		}
		if commit, pinned := strings.CutPrefix(e.content, pin); pinned {
			fmt.Fprintf(h, "M 160000 %s %s\n", commit, e.path)
			continue
		}
		fmt.Fprintf(h, "M 100644 inline %s\n", e.path)
		h.data(e.content)
	}
	return h.commits
}

func (h *history) tag(name string) {
	fmt.Fprintf(h, "reset refs/tags/%s\nfrom :%d\n", name, h.head)
}

func (h *history) data(text string) {
	fmt.Fprintf(h, "data %d\n%s\n", len(text), text)
}
