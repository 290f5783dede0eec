package measure

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode"
	"unicode/utf8"

	"bisectd/internal/plain"
)

// MaxName is the length of the longest name, in bytes.
const MaxName = 1000

// TidyName makes a name one line of text that can be stored and shown. A long name
// is cut, and ends in a hash so that it stays apart from its neighbours.
func TidyName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > unicode.MaxASCII-1 }) || strings.Contains(name, "  ") {
		name = plain.Line(name)
	}
	name = strings.TrimSpace(name)
	if len(name) <= MaxName {
		return name
	}
	cut := MaxName - len("…12345678")
	for !utf8.RuneStart(name[cut]) {
		cut--
	}
	return fmt.Sprintf("%s…%08x", name[:cut], crc32.ChecksumIEEE([]byte(name)))
}
