package stages

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/plain"
)

// Complaint returns what a failed command's output says went wrong: the first line that is sought, or else
// that complains, with the lines beside it. What a passed run prints too is left out.
func Complaint(failed, passed []byte, sought func(line string) bool) string {
	key := func(line string) string { return strings.Join(wordsOf(line), " ") }
	usual := map[string]bool{}
	for _, line := range messageLines(passed) {
		usual[key(line)] = true
	}
	lines := messageLines(failed)
	isNew := func(line string) bool { return line != "" && !usual[key(line)] }
	complains := func(line string) bool { return isNew(line) && complaint.MatchString(strings.ToLower(line)) }
	at := -1
	for _, fits := range []func(string) bool{func(line string) bool { return isNew(line) && sought(line) }, complains} {
		if at < 0 {
			at = slices.IndexFunc(lines, fits)
		}
	}
	for i := len(lines) - 1; at < 0 && i >= 0; i-- {
		if isNew(lines[i]) {
			at = i
		}
	}
	if at < 0 {
		return ""
	}
	near := slices.DeleteFunc(lines[max(0, at-1):min(len(lines), at+2)], func(line string) bool { return !isNew(line) })
	return strings.Join(near, "\n")
}

// messageLines returns an output's lines fit to show, and an empty one for each that is no message.
func messageLines(output []byte) (lines []string) {
	for line := range strings.Lines(string(output)) {
		if line = strings.TrimSpace(ansi.Strip(line[:min(len(line), 4*longestMessage)])); noMessage.MatchString(line) {
			line = ""
		}
		lines = append(lines, ansi.Truncate(plain.Line(line), longestMessage, "…"))
	}
	return lines
}
