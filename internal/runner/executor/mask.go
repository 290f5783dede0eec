package executor

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Masked stands in for a secret.
const Masked = "***"

// minDerived is the shortest line or encoding of a secret that is masked by
// itself. Shorter ones, such as the braces of a JSON key file, are common text.
const minDerived = 6

// secrets holds every text to mask.
type secrets [][]byte

// newSecrets covers each value whole, line by line, since tools indent and
// prefix what they print, and as URLs, quoted strings and base64 spell it.
func newSecrets(values []string) secrets {
	var texts []string
	for _, value := range values {
		trimmed := strings.TrimSpace(value)
		if trimmed == "" {
			continue
		}
		texts = append(texts, trimmed)
		quoted := strconv.Quote(trimmed)
		// Only whole groups of three bytes encode alike whatever follows them.
		encoded := base64.StdEncoding.EncodeToString([]byte(trimmed[:len(trimmed)/3*3]))
		derived := append(strings.Split(trimmed, "\n"), url.QueryEscape(trimmed), quoted[1:len(quoted)-1],
			encoded, base64.StdEncoding.EncodeToString([]byte(value)))
		for _, text := range derived {
			if text = strings.TrimSpace(text); len(text) >= minDerived {
				texts = append(texts, text)
			}
		}
	}
	slices.Sort(texts)
	var s secrets
	for _, text := range slices.Compact(texts) {
		s = append(s, []byte(text))
	}
	return s
}

// Spellings returns the texts by which secrets show, less those so short that they are in any large file.
func Spellings(values []string) (texts []string) {
	for _, text := range newSecrets(values) {
		if len(text) >= minDerived {
			texts = append(texts, string(text))
		}
	}
	return texts
}

func (s secrets) maskBytes(text []byte) []byte {
	m := masker{secrets: s}
	return m.emit(text, len(text))
}

func (s secrets) mask(text string) string { return string(s.maskBytes([]byte(text))) }

// undecided returns where the end of text could be the start of a secret.
func (s secrets) undecided(text []byte) int {
	first := len(text)
	for _, secret := range s {
		for i := max(0, len(text)-len(secret)+1); i < first; i++ {
			if text[i] == secret[0] && bytes.HasPrefix(secret, text[i:]) {
				first = i
			}
		}
	}
	return first
}

type span struct{ from, to int }

// find returns, in order, every secret that starts before limit, overlapping ones too.
func (s secrets) find(text []byte, limit int) []span {
	var spans []span
	for _, secret := range s {
		for from := 0; ; from++ {
			i := bytes.Index(text[from:], secret)
			if from += i; i < 0 || from >= limit {
				break
			}
			spans = append(spans, span{from, from + len(secret)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	return spans
}

// masker masks one stream. What it gives does not depend on how the stream is cut into writes.
type masker struct {
	secrets secrets
	held    []byte // may be the start of a secret
	covered int    // how much of held belongs to a mask that was given already
}

// next returns what can be shown now. The result may alias text.
func (m *masker) next(text []byte) []byte {
	if len(m.held) > 0 {
		text = append(m.held, text...)
	}
	return m.emit(text, m.secrets.undecided(text))
}

// rest returns what was held back, at the end of the stream.
func (m *masker) rest() []byte { return m.emit(m.held, len(m.held)) }

func (m *masker) emit(text []byte, limit int) []byte {
	var out []byte
	at := m.covered
	for _, s := range m.secrets.find(text, limit) {
		if s.from >= at {
			out = append(append(out, text[at:s.from]...), Masked...)
		}
		at = max(at, s.to)
	}
	m.held, m.covered = bytes.Clone(text[limit:]), max(0, at-limit)
	clean := text[min(at, limit):limit]
	if out == nil {
		return clean
	}
	return append(out, clean...)
}
