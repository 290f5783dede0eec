package git

import (
	"regexp"
	"strings"
)

var (
	document = regexp.MustCompile(`\.(md|mdx|markdown|rst|adoc|asciidoc|rdoc|pod|texi|texinfo)$` +
		`|(^|/)(change(s|log)|history|news|(release[-_]?)?notes|readme|authors|contributors|maintainers|codeowners|thanks|todo|licen[cs]e|copying|notice)([-_.][\d.x]+)?(\.txt)?$` +
		`|(^|/)(docs?|documentation|man|manual|changelog(s|\.d)?|release[-_]?notes|newsfragments|\.changeset|\.github|\.circleci)/` +
		`|(^|/)\.(mailmap|gitignore|travis\.yml|gitlab-ci\.yml)$`)
	testInput = regexp.MustCompile(`(^|/)(testdata|(__)?(fixtures|snapshots)(__)?)/`)
)

// IsDocument says that, by its path, a file is for people or for a forge, and seldom for a build or a test.
func IsDocument(path string) bool {
	path = strings.ToLower(path)
	return document.MatchString(path) && !testInput.MatchString(path)
}
