package measure

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// DecimalMark is DecimalPoint, DecimalComma, or 0 where it is not known.
type DecimalMark byte

// The decimal marks.
const (
	DecimalPoint DecimalMark = '.'
	DecimalComma DecimalMark = ','
)

// Quantity is a written number with its unit.
type Quantity struct {
	Unit Unit
	// Proves is the decimal mark that the writer must use, or 0 if it could be either.
	Proves DecimalMark
	// Unsettled is the mark in a number such as 1,234, which is either decimal or
	// groups the digits. It is 0 where there is one reading.
	Unsettled DecimalMark
	value     float64
}

// Value returns the number in its written unit, for a writer with this decimal mark.
func (q Quantity) Value(decimal DecimalMark) float64 {
	if q.Unsettled != 0 && q.Unsettled != decimal {
		return math.Round(q.value * 1000)
	}
	return q.value
}

// ParseQuantity reads a text that is one number and at most one unit, such as "2.63 s",
// "1 234,5ms", "1m30s" or "NaN". A spread may follow, and bring the unit: "2.6 ± 0.1 s".
func ParseQuantity(text string) (Quantity, bool) {
	value, spread, hasSpread := strings.Cut(text, "±")
	if !hasSpread {
		value, spread, hasSpread = strings.Cut(text, "+/-")
	}
	q, ok := parseAlone(value)
	if hasSpread && ok && q.Unit.Base == "" {
		if s, _ := parseAlone(spread); s.Unit.Base != "%" {
			q.Unit = s.Unit
		}
	}
	return q, ok
}

func parseAlone(text string) (Quantity, bool) {
	text = strings.TrimSpace(strings.Replace(text, "−", "-", 1))
	number, rest := splitNumber(text)
	q, ok := parseNumber(number)
	if !ok || rest == "" {
		return q, ok
	}
	written := strings.TrimSpace(rest)
	unit, isKnown := ParseUnit(written)
	first, _ := utf8.DecodeRuneInString(written)
	spaced := written != rest
	// An unknown unit is one word after a space: 12ab is a hash, and "3 files left" a sentence.
	if (isKnown || spaced && unicode.IsLetter(first)) && strings.IndexFunc(unit.Base, isNotOfUnit) < 0 {
		q.Unit = unit
		return q, true
	}
	// A bare m may be minutes, metres or millicores.
	if d, err := time.ParseDuration(strings.ReplaceAll(text, " ", "")); err == nil && written != "m" {
		return Quantity{Unit: Unit{Seconds, 1}, value: d.Seconds()}, true
	}
	return Quantity{}, false
}

func isNotOfUnit(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("/%_-", r) }

// spacers group digits and are never a decimal mark.
const spacers = " _'’\u00a0\u202f\u2009"

func isDigitAt(s string, i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }

// splitNumber cuts the text after its sign, digits, marks and exponent.
func splitNumber(text string) (number, rest string) {
	i := 0
	if text != "" && (text[0] == '-' || text[0] == '+') {
		i++
	}
	if !isDigitAt(text, i) {
		word, _, _ := strings.Cut(text[i:], " ")
		if strings.EqualFold(word, "nan") || strings.EqualFold(word, "inf") || strings.EqualFold(word, "infinity") {
			return text[:i+len(word)], text[i+len(word):]
		}
	}
	for i < len(text) {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case '0' <= r && r <= '9':
		case (r == '.' || r == ',' || strings.ContainsRune(spacers, r)) && isDigitAt(text, i+size):
		case (r == 'e' || r == 'E') && isDigitAt(text, i+1):
		case (r == 'e' || r == 'E') && isDigitAt(text, i+2) && (text[i+1] == '-' || text[i+1] == '+'):
			size++
		default:
			return text[:i], text[i:]
		}
		i += size
	}
	return text, ""
}

func parseNumber(number string) (Quantity, bool) {
	unsigned := strings.TrimLeft(number, "+-")
	if strings.EqualFold(unsigned, "nan") {
		return Quantity{value: math.NaN()}, true
	}
	var q Quantity
	whole, fraction := unsigned, ""
	if at := strings.LastIndexAny(unsigned, ".,"); at >= 0 {
		mark := DecimalMark(unsigned[at])
		if strings.IndexByte(unsigned, byte(mark)) < at {
			q.Proves = DecimalPoint + DecimalComma - mark // A mark that comes twice groups digits, so the other one is decimal.
		} else {
			q.Proves = mark
			whole, fraction = unsigned[:at], unsigned[at+1:]
			if at >= 1 && at <= 3 && whole[0] != '0' && len(fraction) == 3 && strings.Trim(fraction, "0123456789") == "" {
				q.Proves, q.Unsettled = 0, mark
			}
			fraction = "." + fraction
		}
	}
	whole, ok := ungroup(whole)
	value, err := strconv.ParseFloat(number[:len(number)-len(unsigned)]+whole+fraction, 64)
	q.value = value
	return q, ok && err == nil
}

// ungroup joins groups of digits. They are threes, or the twos of Indian numbers.
func ungroup(whole string) (string, bool) {
	const marks = ".," + spacers
	if !strings.ContainsFunc(whole, func(r rune) bool { return r < '0' || r > '9' }) || !strings.ContainsAny(whole, marks) {
		return whole, true
	}
	groups := strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune(marks, r) })
	for i, group := range groups {
		last := i == len(groups)-1
		if len(group) > 3 || last && len(group) != 3 || i > 0 && len(group) < 2 {
			return "", false
		}
	}
	return strings.Join(groups, ""), len(groups) > 1
}

// Ambiguity explains a number that has an Unsettled mark.
func (q Quantity) Ambiguity() error {
	written := strings.Replace(strconv.FormatFloat(q.value, 'f', 3, 64), ".", string(rune(q.Unsettled)), 1)
	return fmt.Errorf("%s may mean %.4f or %.0f, and no other number shows the decimal mark; write it in one of those ways", written, q.value, q.Value(0))
}
