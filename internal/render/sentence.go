package render

import (
	"regexp"
	"unicode"
	"unicode/utf8"
)

// Capital makes the first letter a capital.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

var plainWord = regexp.MustCompile(`^[a-z]{4,}( |$)`)

// Opening starts a sentence with a capital, unless it starts with a name such as cpu_time.
func Opening(sentence string) string {
	if plainWord.MatchString(sentence) {
		return Capital(sentence)
	}
	return sentence
}
