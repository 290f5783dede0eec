package git

import (
	"context"
	"errors"
	"regexp"

	"bisectd/internal/refusal"
)

// personalRevision matches a revision that rests on where one clone stands, or has stood.
var personalRevision = regexp.MustCompile(`^((ORIG_|FETCH_|MERGE_)?HEAD|@)([~^].*)?$|@\{`)

// Portable returns a revision as another machine understands it: one such as
// HEAD~20 or main@{yesterday} becomes its hash in the clone at path.
func Portable(ctx context.Context, path, rev string) (string, error) {
	if !personalRevision.MatchString(rev) {
		return rev, nil
	}
	hash, err := lookUp(ctx, inRepo(path), rev)
	if errors.Is(err, errUnknown) {
		return "", refusal.Invalid("", "unknown revision %q in %s; if this clone is shallow, name the commit from a branch, as in main~20", rev, path)
	}
	return hash, err
}
