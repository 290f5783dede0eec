package render

import (
	"regexp"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/record"
)

// Posted says what became of an answer on its forge, but for the comments' addresses; or nothing, if those say it all.
func Posted(post api.Post) string {
	remark := strings.TrimSuffix(post.Remark, ".") + "."
	switch state := record.DeliveryState(post.State); {
	case state == record.Pending && post.Remark == "":
		return "The answer is about to be posted."
	case state == record.Pending:
		return "The answer is not yet posted: " + remark
	case state == record.Abandoned:
		return "The answer could not be posted: " + remark
	case post.Remark != "" && len(post.Comments) == 0:
		return "No comment is posted: " + remark
	}
	return ""
}

var commentOnPullRequest = regexp.MustCompile(`/(?:pull|merge_requests)/(\d+)(?:#|$)`)

// CommentPlace says where the comment at an address is.
func CommentPlace(url string) string {
	if found := commentOnPullRequest.FindStringSubmatch(url); found != nil {
		return "a comment on PR " + found[1]
	}
	return "a comment on the commit"
}
