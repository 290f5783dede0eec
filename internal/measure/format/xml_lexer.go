package format

import (
	"bytes"
	"encoding/xml"
	"errors"
	"net"
	"regexp"
)

// xmlLexer gathers the tags of an XML element, and its line ends. Text is
// dropped: it is logs, which are large and often hold what XML forbids.
type xmlLexer struct {
	format xmlFormat
	// blocks are freed one by one as they are decoded.
	blocks net.Buffers
	kept   int
	depth  int
	inTag  bool
	// isEndTag says that the tag in hand starts with </.
	isEndTag bool
	// until ends the quoted value, comment or CDATA section in hand.
	until string
}

func (x *xmlLexer) language() string { return "XML" }
func (x *xmlLexer) size() int        { return x.kept }
func (x *xmlLexer) known() bool      { return true }

func (x *xmlLexer) read(s *scanner) {
	err := x.format.read(s, xml.NewDecoder(&x.blocks))
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		s.fault(s.openedAt+syntax.Line-1, "the %s XML is damaged: %s", x.format.title, syntax.Msg)
	} else if err != nil {
		s.fault(s.openedAt, "the %s XML is damaged: %v", x.format.title, err)
	}
}

func (x *xmlLexer) feed(text []byte, endsLine bool) (int, progress) {
	for i := 0; i < len(text); {
		switch {
		case x.until != "":
			i += x.feedUntil(text[i:])
		case x.inTag:
			i += x.feedTag(text[i:])
			if x.depth > maxDepth {
				return i, tooDeep
			} else if x.depth == 0 {
				return i, complete
			}
		default:
			i += x.feedText(text[i:])
		}
	}
	if endsLine {
		x.keep([]byte("\n"))
	}
	return len(text), unfinished
}

func (x *xmlLexer) feedUntil(text []byte) int {
	if at := bytes.Index(text, []byte(x.until)); at >= 0 {
		text, x.until = text[:at+len(x.until)], ""
	}
	if x.inTag {
		x.keep(allowedInXML(text))
	}
	return len(text)
}

func (x *xmlLexer) feedTag(text []byte) int {
	at := bytes.IndexAny(text, `"'>`)
	if at < 0 {
		x.keep(text)
		return len(text)
	}
	x.keep(text[:at+1])
	if text[at] != '>' {
		x.until = string(text[at : at+1])
		return at + 1
	}
	if x.inTag = false; x.isEndTag || at > 0 && text[at-1] == '/' {
		x.depth--
	}
	return at + 1
}

func (x *xmlLexer) feedText(text []byte) int {
	at := bytes.IndexByte(text, '<')
	if at < 0 {
		return len(text)
	}
	for _, section := range [...][2]string{{"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<?", "?>"}} {
		if bytes.HasPrefix(text[at:], []byte(section[0])) {
			x.until = section[1]
			return at + len(section[0])
		}
	}
	if x.inTag, x.isEndTag = true, startsWith(text[at:], "</"); !x.isEndTag {
		x.depth++
	}
	return at
}

func (x *xmlLexer) keep(text []byte) {
	const blockSize = 64 << 10
	if n := len(x.blocks); n == 0 {
		x.blocks = append(x.blocks, nil)
	} else if len(x.blocks[n-1])+len(text) > blockSize {
		x.blocks = append(x.blocks, make([]byte, 0, blockSize))
	}
	last := &x.blocks[len(x.blocks)-1]
	*last = append(*last, text...)
	x.kept += len(text)
}

// forbiddenInXML matches control characters, bare or escaped, which runners copy into messages.
var forbiddenInXML = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x{fffe}\x{ffff}]|&#0*[12]?\d;|&#0*3[01];|&#x0*1?[0-9a-fA-F];`)

func allowedInXML(value []byte) []byte {
	if !bytes.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || r == '#' }) {
		return value
	}
	return forbiddenInXML.ReplaceAll(bytes.ToValidUTF8(value, []byte("\uFFFD")), []byte(" "))
}
