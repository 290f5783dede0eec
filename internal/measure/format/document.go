package format

import (
	"bytes"
	"fmt"

	"bisectd/internal/refusal"
)

// maxDepth is how deep a document may nest.
const maxDepth = 200

// document finds the end of a JSON or XML text that stands among log lines, and
// keeps what a library's decoder needs of it.
type document interface {
	language() string
	// feed takes a line or a piece of one, and returns how much belongs to the document.
	feed(text []byte, endsLine bool) (used int, state progress)
	size() int
	// known reports whether what has come so far is in a known format.
	known() bool
	// read decodes the complete document into the scanner's collectors.
	read(s *scanner)
}

type progress int

const (
	unfinished progress = iota
	complete
	malformed
	tooDeep
)

// gather gives a row to the document that is open or that it starts, and returns what is left of it.
func (s *scanner) gather(row []byte, starts, ends bool) []byte {
	for {
		isFirstRow, at := s.open == nil, 0
		if isFirstRow {
			if !starts {
				return row
			} else if at = s.openDocument(row); at < 0 {
				return row
			}
		}
		d := s.open
		used, state := d.feed(row[at:], ends)
		used += at
		if state == unfinished && d.size() <= s.limits.document {
			return nil
		}
		s.open = nil
		switch state {
		case complete:
			d.read(s)
			row, starts = bytes.TrimLeft(row[used:], " \t"), true
			continue
		case unfinished:
			s.fail(refusal.TooLarge("", "line %d: the %s is larger than %d MiB; write it to several files", s.openedAt, d.language(), s.limits.document>>20))
			return nil
		case tooDeep:
			s.fail(refusal.TooLarge("", "line %d: the %s nests deeper than %d levels", s.line, d.language(), maxDepth))
			return nil
		case malformed:
			s.noteMalformed(d, row[used:])
		}
		if isFirstRow {
			return row
		}
	}
}

// openDocument starts a document if one seems to begin in the row, and returns where, or -1.
func (s *scanner) openDocument(row []byte) int {
	at := jsonStart(row)
	if at >= 0 {
		s.json.reset()
		s.open = &s.json
	} else if s.inComment || startsWith(row, "<") {
		skipped := s.skipComments(row)
		for _, f := range xmlFormats {
			if at = bytes.Index(row[skipped:], []byte(f.root)); at >= 0 {
				at += skipped
				s.xml, s.open = xmlLexer{format: f}, &s.xml
				break
			}
		}
	}
	s.openedAt = s.line
	return at
}

// skipComments returns how much of a row is the declaration and the comments before
// an XML document's outermost tag. A comment may well name that tag.
func (s *scanner) skipComments(row []byte) int {
	rest := row
	if startsWith(row, "<?xml") {
		s.inComment = false
		_, rest, _ = bytes.Cut(row, []byte("?>"))
	}
	for s.inComment || startsWith(bytes.TrimSpace(rest), "<!--") {
		_, after, isClosed := bytes.Cut(rest, []byte("-->"))
		if rest, s.inComment = after, !isClosed; s.inComment {
			break
		}
	}
	return len(row) - len(rest)
}

// jsonStart finds JSON at the start of a row, or an object after a log message, or returns -1.
func jsonStart(row []byte) int {
	if len(row) == 0 || row[0] == '"' || row[0] == '<' {
		return -1
	}
	if row[0] == '{' || row[0] == '[' {
		if next := bytes.TrimLeft(row[1:], " \t"); len(next) == 0 || next[0] == '"' || next[0] == '{' || next[0] == '[' {
			return 0
		}
	}
	at := bytes.IndexByte(row, '{')
	if at >= 2 && row[at-1] == ' ' && (row[at-2] == ':' || row[at-2] == ']') && (at == len(row)-1 || row[at+1] == '"') {
		return at
	}
	return -1
}

// noteMalformed makes a fault of a broken document in a known format. Any other may be a mere log line.
func (s *scanner) noteMalformed(d document, at []byte) {
	if s.err != nil || !d.known() && s.hint != "" {
		return
	}
	problem := fmt.Sprintf("the %s that starts on line %d is cut short or damaged", d.language(), s.openedAt)
	if len(at) > 0 {
		problem += fmt.Sprintf(" at %.20q", at)
	}
	if d.known() {
		s.fault(s.line, "%s", problem)
	} else {
		s.hint = fmt.Sprintf("line %d: %s", s.line, problem)
	}
}
