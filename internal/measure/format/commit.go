package format

import (
	"regexp"
	"slices"
	"strings"
)

// mostNamed is more commits than it takes to show that a file is not of one.
const mostNamed = 8

var hashAtEnd = regexp.MustCompile(`(?:^|\+)([0-9a-f]{7,64})$`)

// commitIn returns a hash, alone or at the end of a version such as v1.20.0+e825f0a86103a6, or "".
func commitIn(version string) string {
	if m := hashAtEnd.FindStringSubmatch(strings.ToLower(version)); m != nil {
		return m[1]
	}
	return ""
}

// name records that the results claim to be of a commit, and returns its hash.
func (c *collector) name(hash string) string {
	if hash != "" && len(c.named) < mostNamed && !slices.Contains(c.named, hash) {
		c.named = append(c.named, hash)
	}
	return hash
}

// OtherCommit returns a commit that the results name and that is not the given
// one, or "". Either hash may be abbreviated. Such results are not to be believed.
func (r Report) OtherCommit(hash string) string {
	hash = strings.ToLower(hash)
	for _, named := range r.Named {
		if !strings.HasPrefix(hash, named) && !strings.HasPrefix(named, hash) {
			return named
		}
	}
	return ""
}
