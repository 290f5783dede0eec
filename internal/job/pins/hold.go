package pins

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// manifest matches the files whose ranges a lock file must satisfy.
var manifest = named(`package\.json|Cargo\.toml|pyproject\.toml|Pipfile|[^/]*requirements[^/]*\.in|requirements/[^/]+\.in`)

// HoldBack returns a file that a commit has changed, as it is now, with some of that commit's bumps undone.
func HoldBack(c Change, now []byte, held []Bump) ([]byte, error) {
	f, pins := formatOf(c.Path)
	holds := func(name string) bool {
		return slices.ContainsFunc(held, func(b Bump) bool {
			return b.Kind == f.kind && f.kind.same(b.To.Name, name) && slices.Contains(b.Files, c.Path)
		})
	}
	switch {
	case c.Submodule:
		if slices.ContainsFunc(held, func(b Bump) bool { return b.Kind == Submodule && b.To.Name == c.Path }) {
			return c.Before, nil
		}
	case c.Before == nil:
	case goSum.MatchString(c.Path):
		return joinSums(now, c.Before), nil
	case manifest.MatchString(c.Path):
		for _, b := range held {
			now = holdRange(now, c.Before, b)
		}
	case pins && slices.ContainsFunc(held, func(b Bump) bool { return slices.Contains(b.Files, c.Path) }):
		return f.hold(text(now), text(c.Before), holds)
	}
	return now, nil
}

// holdRange gives a package in a manifest the ranges of versions that it had before. It
// knows no one format: a range is what follows the name, or the word version after the name.
func holdRange(now, before []byte, b Bump) []byte {
	name := separators.ReplaceAllString(strings.ReplaceAll(regexp.QuoteMeta(b.To.Name), `\.`, "."), `[-_.]`)
	ranged := regexp.MustCompile(`(?im)(?:^|[\s"'.])` + name + `(?:\[[^\]\n]*\])?(?:[\s"':={(\]]|version)*([\s"'(][\^~=<>!]*\d|[\^~=<>!]+ ?\d)[\w.*+,<>=!| ^~-]*`)
	old, places := ranged.FindAll(before, -1), ranged.FindAllIndex(now, -1)
	if len(old) != len(places) {
		return now
	}
	for i, place := range slices.Backward(places) {
		now = slices.Concat(now[:place[0]], old[i], now[place[1]:])
	}
	return now
}

// joinSums adds to a go.sum the lines of another.
func joinSums(now, before []byte) []byte {
	lines := slices.Concat(bytes.Split(now, []byte("\n")), bytes.Split(before, []byte("\n")))
	slices.SortFunc(lines, bytes.Compare)
	return append(bytes.TrimSpace(bytes.Join(slices.CompactFunc(lines, bytes.Equal), []byte("\n"))), '\n')
}

// holdEntries returns a file's entries with the held ones as they were before.
// Those that are gone come back too, since a held one may need them.
func holdEntries[E any](now, before []E, name func(E) string, held func(string) bool) []E {
	present := map[string]bool{}
	for _, entry := range now {
		present[name(entry)] = true
	}
	entries := slices.DeleteFunc(now, func(entry E) bool { return held(name(entry)) })
	for _, entry := range before {
		if held(name(entry)) || !present[name(entry)] {
			entries = append(entries, entry)
		}
	}
	return entries
}
