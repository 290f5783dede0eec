package inquiries

import (
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/plain"
)

// errorLine matches how compilers, linkers, package managers and shells say what went wrong.
var errorLine = regexp.MustCompile(`(?i)(^|[\s:])(error|fatal)( ?\[?[a-z]*\d+\]?)?\s?:|\[error\]|^(npm (err!|error)|e: |cmake error|failed: )|\w(error|exception): |` +
	`undefined reference|\.go:\d+:\d+: |: (command )?not found$|no rule to make target|\*\*\* `)

const (
	// shownErrors is how many lines an excerpt shows from before the log's end.
	shownErrors = 6
	// longestLine is the length, in characters, at which an excerpt cuts a line.
	longestLine = 300
)

// excerpt returns the last lines of a log. Where the first error comes before them, as in
// a parallel build, it leads; failing any, the end of what went to standard error does.
func excerpt(log, stderr string, count int) string {
	lines := logLines(log)
	before, tail := lines[:max(0, len(lines)-count)], lines[max(0, len(lines)-count):]
	var cause []string
	if first := slices.IndexFunc(lines, errorLine.MatchString); first >= 0 && first < len(before) {
		cause = before[first:min(first+shownErrors, len(before))]
	} else if said := logLines(stderr); first < 0 && !slices.Contains(tail, said[len(said)-1]) && stderr != "" {
		cause = said[max(0, len(said)-shownErrors):]
	}
	if len(cause) > 0 && count > 1 {
		tail = slices.Concat(cause, []string{"..."}, tail)
	}
	for i, line := range tail {
		if runes := []rune(line); len(runes) > longestLine {
			tail[i] = string(runes[:longestLine]) + "..."
		}
	}
	return strings.Join(tail, "\n")
}

func logLines(log string) []string {
	return strings.Split(strings.TrimSpace(plain.Text(log)), "\n")
}
