package measure

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
)

// roundCount matches what differs between the headings of repetitions: a count of rounds, or a time of day.
var roundCount = regexp.MustCompile(`(?i)\b(?:round|run|iteration|pass|repeat|repetition|rep|trial|attempt|sample|try)[\s#:=]*\d+(?:\s*(?:/|of)\s*\d+)?\b|` +
	`^\W*\d+\s*(?:/|of)\s*\d+\b|\b(?:\d{4}[-/]\d\d[-/]\d\d[ T])?\d\d:\d\d:\d\d\S*`)

// noteProse keeps a line that no reader took, since it may head the results that follow.
func (s *scanner) noteProse(text []byte) {
	if bytes.ContainsFunc(text, unicode.IsLetter) {
		s.prose = append(s.prose[:0], text[:min(len(text), maxName)]...)
	}
}

// heading returns the latest words above the line in hand, for formats that leave it to a script to name a group of results.
func (s *scanner) heading() string {
	return tidy(strings.Trim(roundCount.ReplaceAllString(string(s.prose), ""), " \t#=-*:>.,[]"))
}
