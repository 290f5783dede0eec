package format

import "bytes"

// jsonLexer gathers JSON without its white space, and notes the marks in it. It
// checks just enough grammar to tell that a log line has taken over.
type jsonLexer struct {
	data     []byte
	brackets []byte
	// last is the previous token: a bracket, a comma, a colon, or 'v' for a value.
	last              byte
	inString, escaped bool
	// stringAt is where in data the latest string starts.
	stringAt int
	seen     uint64
	mark     []byte
}

func (j *jsonLexer) reset() {
	*j = jsonLexer{data: j.data[:0], brackets: j.brackets[:0], mark: j.mark, last: ':'}
}

func (j *jsonLexer) language() string { return "JSON" }
func (j *jsonLexer) size() int        { return len(j.data) }

// formats yields those whose marks have all been seen.
func (j *jsonLexer) formats(yield func(jsonFormat) bool) {
	for i, bits := range formatBits {
		if j.seen&bits == bits && !yield(jsonFormats[i]) {
			return
		}
	}
}

func (j *jsonLexer) known() bool {
	for f := range j.formats {
		if !f.vague || f.name == formatGoTestJSON {
			return true
		}
	}
	return false
}

func (j *jsonLexer) feed(text []byte, endsLine bool) (int, progress) {
	for i := 0; i < len(text); {
		if j.inString {
			i += j.feedString(text[i:])
			continue
		}
		if text[i] == ' ' || text[i] == '\t' {
			i++
			continue
		}
		used := j.feedToken(text[i:])
		switch i += used; {
		case used == 0:
			return i, malformed
		case len(j.brackets) > maxDepth:
			return i, tooDeep
		case len(j.brackets) == 0:
			return i, complete
		}
	}
	if j.inString && endsLine {
		return len(text), malformed
	}
	return len(text), unfinished
}

func (j *jsonLexer) feedString(text []byte) int {
	n := 0
	for ; n < len(text) && j.inString; n++ {
		j.inString = j.escaped || text[n] != '"'
		j.escaped = !j.escaped && text[n] == '\\'
	}
	j.data = append(j.data, text[:n]...)
	return n
}

// feedToken takes the token that the text starts with, and returns its length, or 0 if it cannot stand here.
func (j *jsonLexer) feedToken(text []byte) int {
	c, afterValue := text[0], j.last == 'v'
	switch c {
	case '"':
		if afterValue {
			return 0
		}
		j.inString, j.stringAt, j.last = true, len(j.data)+1, 'v'
	case '{', '[':
		if afterValue || j.last == '{' {
			return 0
		}
		j.brackets, j.last = append(j.brackets, c), c
	case '}', ']':
		if j.last == ':' || j.brackets[len(j.brackets)-1] != c-('}'-'{') {
			return 0
		}
		// Scripts that print JSON in a loop leave a comma behind.
		j.data = bytes.TrimSuffix(j.data, []byte(","))
		j.brackets, j.last = j.brackets[:len(j.brackets)-1], 'v'
	case ':', ',':
		if !afterValue {
			return 0
		}
		if j.last = c; c == ':' {
			j.noteKey()
		}
	default:
		return j.feedWord(text)
	}
	j.data = append(j.data, c)
	return 1
}

const longestMark = 24

func (j *jsonLexer) noteKey() {
	if end := len(j.data) - 1; j.stringAt <= end && len(j.brackets)+end-j.stringAt <= longestMark {
		j.mark = append(append(j.mark[:0], j.brackets...), j.data[j.stringAt:end]...)
		j.seen |= markBits[string(j.mark)]
	}
}

// feedWord takes a number or a literal. Python and C++ write NaN bare, so it is quoted here.
func (j *jsonLexer) feedWord(text []byte) int {
	if j.last == 'v' || j.last == '{' {
		return 0
	}
	word := text
	if end := bytes.IndexAny(text, ",]} \t"); end >= 0 {
		word = text[:end]
	}
	switch unsigned := bytes.TrimPrefix(word, []byte("-")); string(unsigned) {
	case "NaN", "nan", "Infinity", "inf":
		j.data = append(j.data, `"NaN"`...)
	case "true", "false", "null":
		j.data = append(j.data, word...)
	default:
		if len(unsigned) == 0 || !isDigit(unsigned[0]) || len(bytes.TrimLeft(unsigned, "0123456789.eE+-")) > 0 {
			return 0
		}
		j.data = append(j.data, word...)
	}
	j.last = 'v'
	return len(word)
}
