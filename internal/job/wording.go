package job

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/refusal"
)

// flagOrQuoted matches a flag, a command after --, or text in quotes, within which either is the user's own.
var flagOrQuoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\x60[^\x60]*\x60|\B--(?:[a-z][a-z-]+| \S+$)`)

// InKeys rewords a refusal for someone who writes keys, in a job or a form, and not flags. Any other error stays as it is.
func InKeys(err error) error {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		return err
	}
	message := flagOrQuoted.ReplaceAllStringFunc(err.Error(), func(match string) string {
		if command, ok := strings.CutPrefix(match, "-- "); ok {
			return "`command: [" + command + "]`"
		}
		if at := slices.IndexFunc(Keys(), func(key Key) bool { return "--"+key.Flag == match }); at >= 0 {
			return Keys()[at].Name
		}
		return match
	})
	return &refusal.Error{Kind: refused.Kind, Field: refused.Field, Message: message}
}
