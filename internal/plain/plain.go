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

// Short abbreviates a commit's hash.
func Short(hash string) string {
	return hash[:min(len(hash), 7)]
}
