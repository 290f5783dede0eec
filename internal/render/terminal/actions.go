package terminal

import (
	"io"
	"regexp"
)

// workflowCommand is what a GitHub Actions runner obeys: ##[ anywhere, and :: at the start of a line.
var workflowCommand = regexp.MustCompile(`(?m)(##)(\[)|(^[\t\pZ]*:)(:)`)

// actionsLog keeps a commit's subject or a run's output from setting a step's outputs. It takes whole lines.
type actionsLog struct{ io.Writer }

func (l actionsLog) Write(lines []byte) (int, error) {
	if _, err := l.Writer.Write(workflowCommand.ReplaceAll(lines, []byte("$1$3 $2$4"))); err != nil {
		return 0, err
	}
	return len(lines), nil
}
