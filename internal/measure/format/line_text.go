package format

import (
	"bytes"
	"strings"
	"unicode"
)

func startsWith(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && text[0] == prefix[0] && string(text[:len(prefix)]) == prefix
}

func endsWith(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix
}

func holds(text []byte, part string) bool { return bytes.Contains(text, []byte(part)) }

// isRule reports whether a line is drawn with one character, and perhaps spaces.
func isRule(text []byte, c byte) bool {
	return len(text) >= 3 && text[0] == c && len(bytes.Trim(text, string(rune(c))+" ")) == 0
}

// cellsOf splits a row at its bars, and trims each cell.
func cellsOf(row, bar string) []string {
	cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(row, bar), bar), bar)
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, text)
}
