package executor

import (
	"bytes"
	"fmt"
	"regexp"
	"sync/atomic"
)

// MaxMatch is the longest text, in bytes, that a pattern is sure to find.
const MaxMatch = 32 << 10

// window is how much output is searched at a time.
const window = 8 * MaxMatch

// pattern is an expression that is looked for in every stream of an attempt.
type pattern struct {
	source string
	re     *regexp.Regexp
	found  atomic.Bool
}

// compilePatterns makes ^ and $ match at each line, as they do in grep.
func compilePatterns(sources []string) ([]*pattern, error) {
	var patterns []*pattern
	for _, source := range sources {
		re, err := regexp.Compile("(?m)" + source)
		if err != nil {
			return nil, fmt.Errorf("pattern %q: %w", source, err)
		}
		patterns = append(patterns, &pattern{source: source, re: re})
	}
	return patterns, nil
}

// matcher looks for patterns in one stream, through overlapping windows of whole lines.
type matcher struct {
	patterns []*pattern
	text     []byte
}

func (m *matcher) write(text []byte) {
	if len(m.patterns) == 0 {
		return
	}
	if m.text = append(m.text, text...); len(m.text) < window {
		return
	}
	end := lineStart(m.text, len(m.text))
	m.search(m.text[:end])
	m.text = append(m.text[:0], m.text[lineStart(m.text, end-MaxMatch):]...)
}

// flush searches what was written since the last window, followed by a tail that is yet to be.
func (m *matcher) flush(tail []byte) { m.search(append(m.text, tail...)) }

func (m *matcher) search(text []byte) {
	if len(text) == 0 {
		return
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	for _, p := range m.patterns {
		if !p.found.Load() && p.re.Match(text) {
			p.found.Store(true)
		}
	}
}

// lineStart returns the start of the line that holds at, or at itself in a very long line.
func lineStart(text []byte, at int) int {
	from := at - MaxMatch
	if i := bytes.LastIndexByte(text[from:at], '\n'); i >= 0 {
		return from + i + 1
	}
	return at
}
