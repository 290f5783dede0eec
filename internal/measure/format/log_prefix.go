package format

import (
	"strings"
)

// withoutLogPrefix drops what loggers put before a message: levels, times, a
// source line, a bullet. It uses no regular expression, since it sees much of a log.
func withoutLogPrefix(text string) string {
	for {
		word, rest := cutWord(text)
		switch {
		case rest == "":
			return text
		case word == "[": // The kernel pads its seconds.
			if word, rest = cutWord(rest); !isUptime(word) {
				return text
			}
		case len(word) == len("I0102") && strings.IndexByte("IWE", word[0]) >= 0 && hasShape(word[1:], "0000"): // klog
			var clock, thread string
			clock, rest = cutWord(rest)
			if thread, rest = cutWord(rest); !isMadeOf(clock, digits+":.") || !isMadeOf(thread, digits) {
				return text
			}
		case !isLevel(word) && !isLogTime(word) && !isSourceLine(word) && !isMadeOf(word, "-*•#>|"):
			return text
		}
		text = rest
	}
}

const digits = "0123456789"

func cutWord(text string) (word, rest string) {
	for i := range len(text) {
		if text[i] == ' ' || text[i] == '\t' {
			return text[:i], strings.TrimLeft(text[i:], " \t")
		}
	}
	return text, ""
}

func isMadeOf(word, characters string) bool {
	return word != "" && strings.TrimLeft(word, characters) == ""
}

// hasShape reports whether a word starts like a shape, in which 0 stands for any digit.
func hasShape(word, shape string) bool {
	for i := range len(shape) {
		if i == len(word) || word[i] != shape[i] && (shape[i] != '0' || !isDigit(word[i])) {
			return false
		}
	}
	return true
}

func isLevel(word string) bool {
	switch strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(word, "["), ":"), "]") {
	case "TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING":
		return true
	}
	return word == "[debug]" || word == "[info]" || word == "[warn]"
}

func isLogTime(word string) bool {
	word, isBracketed := strings.CutPrefix(word, "[")
	isDate := len(strings.TrimSuffix(word, "]")) == len("2006-01-02") && (hasShape(word, "0000-00-00") || hasShape(word, "0000/00/00"))
	return isDate || hasShape(word, "00:00:00") || hasShape(word, "0000-00-00T00:00:00") || isBracketed && isUptime(word)
}

// isUptime reports whether a word is like 12.5] or 12.5s].
func isUptime(word string) bool {
	seconds, isClosed := strings.CutSuffix(word, "]")
	whole, fraction, _ := strings.Cut(strings.TrimSuffix(seconds, "s"), ".")
	return isClosed && isMadeOf(whole, digits) && isMadeOf(fraction, digits)
}

func isSourceLine(word string) bool {
	if !strings.HasSuffix(word, ":") && !strings.HasSuffix(word, "]") {
		return false
	}
	_, line, _ := strings.Cut(word[:len(word)-1], ".go:")
	return isMadeOf(line, digits)
}
