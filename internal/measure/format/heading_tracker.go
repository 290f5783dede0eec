package format

import (
	"slices"
	"strings"
)

// headingTracker follows the headings of plain output, so that a name which recurs
// under different ones is not pooled.
type headingTracker struct {
	// recent holds the last lines since a result. Most are only a log, so they are not examined before one comes.
	recent [32]plainLine
	count  int
	// lastLine is the number of the line that came last.
	lastLine  int
	open      headingStack
	round     int
	hasRounds bool
	// test is the test that is printing.
	test   string
	places []place
	ids    map[place]int
}

type plainLine struct {
	text            []byte
	indent          int
	startsParagraph bool
}

// place is where a result stands.
type place struct {
	// outer holds, a line each, the headings that a mark or the indentation shows to be such.
	outer string
	// near holds the bare lines above the result, the nearest first. They may be headings or a log.
	near [nearLines]bareLine
}

type bareLine struct {
	text      string
	standsOut bool
}

// onlyRound stands for a heading that counts rounds and says nothing else.
const onlyRound = " "

// pass takes a line that holds no result.
func (t *headingTracker) pass(text []byte, indent, line int) {
	const longest = 200
	if len(text) <= longest {
		slot := &t.recent[t.count%len(t.recent)]
		*slot = plainLine{append(slot.text[:0], text...), indent, t.lastLine == 0 || line > t.lastLine+1}
		t.count++
	}
	t.lastLine = line
}

// enter says that a test begins to print, or with "" that none does.
func (t *headingTracker) enter(test string) {
	if test != t.test {
		t.test, t.open, t.count = test, t.open[:0], 0
	}
}

// locate returns the place of a result. Lines with a logger's prefix are only
// a log, unless the result has one too.
func (t *headingTracker) locate(indent, line int, isLogged bool) place {
	var headings []heading
	for i := max(0, t.count-len(t.recent)); i < t.count; i++ {
		l := t.recent[i%len(t.recent)]
		text := string(l.text)
		prefix := text[:len(text)-len(withoutLogPrefix(text))]
		if !strings.ContainsFunc(prefix, isAlphanumeric) {
			prefix = "" // A bullet or a mark.
		}
		text = text[len(prefix):]
		if prefix != "" && !isLogged && rankOf(text) == rankBare {
			continue
		}
		h := newHeading(text, l.indent)
		h.standsOut = h.standsOut || l.startsParagraph
		if h.rank == rankRound && h.round > t.round {
			// What stands between two rounds is their log.
			headings = slices.DeleteFunc(headings, func(b heading) bool { return t.hasRounds && b.rank == rankBare && b.indent >= h.indent })
		}
		if h.round >= 0 {
			t.round, t.hasRounds = h.round, true
		}
		if h.text != "" || h.rank == rankRound {
			headings = append(headings, h)
		}
	}
	for _, h := range headings {
		t.open.open(h)
	}
	t.count, t.lastLine = 0, line
	p := t.open.placeOf(indent)
	p.outer = strings.Trim(t.test+"\n"+p.outer, "\n")
	return p
}
