package format

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"bisectd/internal/measure"
)

const formatLines = "lines"

// linesReader reads `name: value unit` and `name = value unit`.
type linesReader struct {
	scanner  *scanner
	numbers  numberQueue
	headings headingTracker
}

func (r *linesReader) read(text []byte) bool {
	if text[0] == '"' || text[0] == '{' || text[0] == '<' {
		return false // Part of a document that was given up.
	}
	written, q, ok := cutAtColon(text)
	if !ok {
		written, q, ok = cutAtEquals(text)
	}
	name := withoutLogPrefix(written)
	if !ok || !strings.ContainsFunc(name, unicode.IsLetter) || name == "goarch" {
		r.headings.pass(text, r.scanner.indent, r.scanner.line)
		return false
	}
	isLogged := strings.ContainsFunc(written[:len(written)-len(name)], isAlphanumeric)
	name = strings.Trim(name, ". \t")
	if q.Unit.Base == "" {
		name, q.Unit = measure.UnitFromName(name)
	} else if q.Unit.Base == measure.Bytes && (strings.HasSuffix(name, "/s") || strings.HasSuffix(name, "/sec")) {
		q.Unit.Base += measure.PerSecond
	}
	at := r.headings.locate(r.scanner.indent, r.scanner.line, isLogged)
	const manyPlaces = 100
	if c := r.numbers.into; c.measurements.len() > c.limits.names/2 && len(r.headings.places) > manyPlaces {
		at = place{} // The headings of a long log must not crowd out results.
		c.note("there are so many names that the later headings above them were not read")
	}
	r.numbers.add(r.headings.tag(name, at), q, r.scanner.line)
	// A result heads those that are indented below it, and a setting all that follow.
	below := heading{text: name, indent: r.scanner.indent, rank: rankResult}
	if isSetting(name) {
		below.text, below.rank = spaced(name+"="+strconv.FormatFloat(q.Unit.Convert(q.Value(measure.DecimalPoint)), 'f', -1, 64), q.Unit.Base), rankBare
	}
	r.headings.open.open(below)
	return true
}

// cutAtColon finds the colon that is followed by one quantity.
func cutAtColon(text []byte) (name string, q measure.Quantity, ok bool) {
	for at := 0; ; {
		colon := bytes.IndexByte(text[at:], ':')
		if colon < 0 || at+colon > measure.MaxName {
			return "", q, false
		}
		at += colon + 1
		if q, ok = valueAfterName(text[:at-1], text[at:]); ok {
			return string(text[:at-1]), q, true
		}
	}
}

// cutAtEquals reads a line that is one name and one quantity, and not code, a flag or a variable of the environment.
func cutAtEquals(text []byte) (name string, q measure.Quantity, ok bool) {
	before, after, found := bytes.Cut(text, []byte("="))
	if !found || len(before) == 0 || len(before) > measure.MaxName || text[len(text)-1] == ';' || text[len(text)-1] == ',' {
		return "", q, false
	}
	value := valueText(bytes.TrimLeft(after, " \t\u00a0"))
	if len(value) == 0 {
		return "", q, false
	}
	if q, ok = measure.ParseQuantity(string(value)); !ok {
		return "", q, false
	}
	name = strings.TrimSpace(string(before))
	bare := withoutLogPrefix(name)
	if isTight := len(name) == len(before); isTight && (strings.Contains(bare, " ") || bare == strings.ToUpper(bare)) {
		return "", q, false
	}
	return name, q, plainName.MatchString(bare)
}

var plainName = regexp.MustCompile(`^[\pL\d](?:[\pL\d\s_./%()\[\]-]*[\pL\d.%)\]])?$`)

// valueAfterName reads what follows a colon, if that is one quantity.
func valueAfterName(name, after []byte) (measure.Quantity, bool) {
	value := bytes.TrimLeft(after, " \t")
	tight := len(value) == len(after)
	value = valueText(bytes.TrimPrefix(value, []byte("\u00a0")))
	if len(name) == 0 || len(value) == 0 {
		return measure.Quantity{}, false
	}
	if tight && isDigit(name[len(name)-1]) && !unicode.IsLetter(rune(name[0])) {
		return measure.Quantity{}, false // A time of day.
	}
	q, ok := measure.ParseQuantity(string(value))
	if ok && tight {
		// With no space, host:8080 and main.go:12 are far more common than a result.
		_, hasUnit := measure.ParseUnit(q.Unit.Base)
		ok = !bytes.ContainsAny(name, ":/") && (hasUnit || !bytes.ContainsAny(name, ". "))
	}
	return q, ok
}

// valueText returns a value without the aside that may follow it.
// It returns nothing, and quickly, for most of what follows a colon in a log.
func valueText(text []byte) []byte {
	const longest = 60
	if len(text) == 0 || strings.IndexByte("0123456789+-.NnIi", text[0]) < 0 && !startsWith(text, "−") {
		return nil
	}
	for i, c := range text {
		if isAside := i > 0 && (text[i-1] == ' ' || text[i-1] == '\t') && (c == '(' || c == '[' || c == '#'); isAside {
			if c == '[' && isUnitInBrackets(text[i:]) {
				return slices.Concat(text[:i], text[i+1:i+bytes.IndexByte(text[i:], ']')])
			}
			return text[:i]
		} else if c == ':' || c == '=' || i > longest {
			if holds(text[:i], "±") || holds(text[:i], "+/-") {
				return text[:i]
			}
			return nil
		}
	}
	return bytes.TrimRight(text, ".,;")
}

func isUnitInBrackets(text []byte) bool {
	inside, _, isClosed := bytes.Cut(text[1:], []byte("]"))
	_, isKnown := measure.ParseUnit(string(inside))
	return isClosed && isKnown
}
