package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// jsonFormat is recognised by its marks: keys, each after the brackets that
// enclose it. So `{[{command` is a key of an object in a list in the top object.
type jsonFormat struct {
	name  string
	marks string
	read  func(s *scanner, data []byte) error
	// vague says that other JSON has these marks too, so one that does not decode is no fault.
	vague bool
}

// markBits gives each mark a bit, and formatBits holds those of each format.
var markBits, formatBits = func() (map[string]uint64, []uint64) {
	marks, formats := map[string]uint64{}, make([]uint64, len(jsonFormats))
	for i, f := range jsonFormats {
		for mark := range strings.FieldsSeq(f.marks) {
			if marks[mark] == 0 {
				marks[mark] = 1 << len(marks)
			}
			formats[i] |= marks[mark]
		}
	}
	return marks, formats
}()

// errOtherJSON says that a document with a vague format's marks is not in it.
var errOtherJSON = errors.New("other JSON")

func (j *jsonLexer) read(s *scanner) {
	err := errOtherJSON
	var f jsonFormat
	for f = range j.formats {
		if err = f.read(s, j.data); !errors.Is(err, errOtherJSON) {
			break
		}
	}
	if len(j.data) > maxLine {
		j.data = nil
	}
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err == nil:
	case errors.Is(err, errOtherJSON) || f.vague && isMistyped:
		if s.hint == "" {
			s.hint = fmt.Sprintf("line %d: this JSON is in no known format", s.openedAt)
		}
	case isMistyped:
		s.fault(s.openedAt, "in this %s JSON, %q cannot be %s", f.name, mistyped.Field, mistyped.Value)
	default:
		s.fault(s.openedAt, "in this %s JSON: %v", f.name, err)
	}
}

// eachIn decodes a list an element at a time, so that a large one is never held
// whole. The list is the document itself, or else its member with this key.
func eachIn[T any](data []byte, key string, use func(T)) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	token, err := decoder.Token()
	if err == nil && token == json.Delim('{') {
		for token, err = decoder.Token(); err == nil && token != key; token, err = decoder.Token() {
			if err := decoder.Decode(new(json.RawMessage)); err != nil {
				return err
			}
		}
		token, err = decoder.Token()
	}
	if err != nil || token == nil {
		return err
	} else if token != json.Delim('[') {
		return fmt.Errorf("%q must be a list", key)
	}
	for decoder.More() {
		var element T
		if err := decoder.Decode(&element); err != nil {
			return err
		}
		use(element)
	}
	return nil
}

// numbers decodes a number, one in a string, or lists of them to any depth. It
// is empty for an absent key, and holds NaN for a null or any other text.
type numbers []float64

func (n *numbers) UnmarshalJSON(data []byte) error {
	*n = (*n)[:0]
	if data[0] == '{' {
		return &json.UnmarshalTypeError{Value: "an object", Type: reflect.TypeFor[float64]()}
	}
	if data[0] == '"' {
		*n = append(*n, readNumber(data))
		return nil
	}
	for word := range bytes.FieldsFuncSeq(data, func(r rune) bool { return r == '[' || r == ']' || r == ',' }) {
		*n = append(*n, readNumber(word))
	}
	return nil
}

func readNumber(word []byte) float64 {
	value, err := strconv.ParseFloat(string(bytes.Trim(word, `" `)), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// or returns the numbers, or the others if there are none.
func (n numbers) or(others numbers) numbers {
	if len(n) == 0 {
		return others
	}
	return n
}

// sorted yields a decoded object's members by key, so that a report's order is fixed.
func sorted[V any](members map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if !yield(key, members[key]) {
				return
			}
		}
	}
}
