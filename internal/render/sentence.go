package render

import (
	"unicode"
	"unicode/utf8"

	"bisectd/internal/api"
)

// Capital makes the first letter a capital.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Opening gives a capital to a sentence that starts with a metric's Quantity, unless that is the user's name for it.
func Opening(metric *api.Metric, sentence string) string {
	if metric == nil || metric.Spread {
		return Capital(sentence)
	}
	return sentence
}
