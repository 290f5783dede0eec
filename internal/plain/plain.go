// Package plain keeps users' text from acting on a terminal.
package plain

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// lineEnds starts a new line at a carriage return, so that what a progress bar wrote over is neither hidden nor run together.
var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Text returns s as valid UTF-8 without escape sequences, direction overrides
// or control characters other than tabs and line ends.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, lineEnds.Replace(ansi.Strip(strings.ToValidUTF8(s, "\uFFFD"))))
}

// Line returns Text(s) on one line.
func Line(s string) string {
	return strings.Join(strings.Fields(Text(s)), " ")
}

// IsHash tells a commit's hash from the name of another suspect, such as a setting.
func IsHash(suspect string) bool { return strings.Trim(suspect, "0123456789abcdef") == "" }

// Short abbreviates a suspect: a commit's hash to its start, and any other name to what a sentence can carry.
func Short(suspect string) string {
	if IsHash(suspect) {
		return suspect[:min(len(suspect), 7)]
	}
	const start, end = 24, 40 // Images and paths differ in their last part.
	name := Line(suspect)
	if width := ansi.StringWidth(name); width > start+end {
		return ansi.Truncate(name, start, "…") + ansi.TruncateLeft(name, width-end, "")
	}
	return name
}
