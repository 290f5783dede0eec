package format

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bisectd/internal/measure"
)

// heading is a line of plain output that may say what the results below it are of.
type heading struct {
	text         string
	indent, rank int
	// earlier holds the bare lines before it at its level, the nearest first.
	earlier [nearLines - 1]bareLine
	// standsOut says that it starts a paragraph or ends in a colon.
	standsOut bool
	// hasResults says that results stood right below it, and encloses that they were indented.
	hasResults, encloses bool
	round                int
}

// At one indentation, a heading closes those of its own rank and above. Markdown's have ranks 1 to 6.
const (
	rankDoubleRule = iota + 7 // == parse ==
	rankMarked                // -- parse --, [parse]
	rankBare
	rankRound // Round 2
	rankResult
)

// nearLines is how many bare lines above a result may name it.
const nearLines = 4

var (
	roundWords   = strings.Fields("round run iteration iter trial attempt try rep repeat repetition replicate pass lap loop cycle epoch step sample measurement fork invocation execution")
	roundCounter = regexp.MustCompile(`(?i)\b(?:` + strings.Join(roundWords, "|") + `)[ _:=#-]*(?:no\.? ?|number )?(\d+)(?: ?(?:/|of) ?\d+)?\b` +
		`|\b(\d+)(?:st|nd|rd|th) (?:round|run|iteration|trial|attempt|try|pass)\b|[(\[] *(\d+) ?/ ?\d+[)\]]|\b(\d+) of \d+\b|^\W*(\d{1,2})(?:/\d+)?\W*$`)
	fleetingWords = strings.Fields("no number port pid seed id in took after elapsed localhost")
	// fleeting matches what differs each time that one thing is run: times, ports, process ids, seeds, temporary names.
	fleeting = regexp.MustCompile(`(?i)\d{4}-\d\d-\d\d\S*|\b\d\d?:\d\d:\d\d\S*|\b(?:port|pid|seed|id)[ :=#]+\S*\d\S*|\b(?:in|took|after|elapsed):? [\d.]+ ?[nµum]?s\w*` +
		`|(?:localhost|\d+\.\d+\.\d+\.\d+):\d+|/tmp/\S+|\b0x[0-9a-f]{8,}|\b[0-9a-f]{8}-[0-9a-f-]{27}`)
)

// isSetting reports whether a name is one that people vary between the parts of a benchmark.
func isSetting(name string) bool {
	switch name = strings.ToLower(name); strings.TrimPrefix(name, "num_") {
	case "n", "threads", "workers", "clients", "concurrency":
		return true
	}
	of, isSize := strings.CutSuffix(name, "size")
	return isSize && slices.Contains([]string{"", "batch", "block", "input", "payload"}, strings.TrimRight(of, " _"))
}

// rankOf returns the rank that a line's marks give it.
func rankOf(line string) int {
	switch hashes := len(line) - len(strings.TrimLeft(line, "#")); {
	case hashes > 1 || strings.HasPrefix(line, "# "):
		return min(hashes, rankDoubleRule-1)
	case strings.HasPrefix(line, "==") || strings.HasPrefix(line, "══"):
		return rankDoubleRule
	case strings.HasPrefix(line, "--") || strings.HasPrefix(line, "**") || strings.HasPrefix(line, ">>") || strings.HasPrefix(line, "──"):
		return rankMarked
	case strings.HasPrefix(line, "[") && strings.IndexByte(line, ']') == len(line)-1:
		return rankMarked
	}
	return rankBare
}

// mayVary spares most lines of a log the two expressions, which are slow.
func mayVary(line string) bool {
	for i := range len(line) {
		if !isDigit(line[i]) || i > 0 && isDigit(line[i-1]) {
			continue
		}
		before := strings.TrimRight(line[:i], " _:=#-")
		word := before[strings.LastIndexFunc(before, func(r rune) bool { return !isAlphanumeric(r) })+1:]
		after := strings.TrimLeft(line[i:], "0123456789")
		isWord := func(known string) bool { return strings.EqualFold(word, known) }
		if word == "" || after != "" && after[0] != ' ' || strings.HasPrefix(after, " of ") || strings.Contains(before, "/tmp/") ||
			slices.ContainsFunc(roundWords, isWord) || slices.ContainsFunc(fleetingWords, isWord) {
			return true
		}
	}
	return false
}

// newHeading takes the marks, the count of rounds and what is fleeting out of a line.
func newHeading(line string, indent int) heading {
	const marks = " \t#=*-_~>:.,|─━═"
	h := heading{indent: indent, rank: rankOf(line), standsOut: strings.HasSuffix(line, ":"), round: -1}
	if h.rank == rankMarked && line[0] == '[' {
		line = line[1 : len(line)-1]
	}
	if mayVary(line) {
		line = fleeting.ReplaceAllString(line, "")
		if m := roundCounter.FindStringSubmatch(line); m != nil {
			h.round, _ = strconv.Atoi(strings.Join(m[1:], ""))
			line = roundCounter.ReplaceAllString(line, "")
		}
		line = strings.ReplaceAll(strings.ReplaceAll(line, "()", ""), "[]", "")
	}
	if h.text = measure.TidyName(strings.Trim(line, marks)); !strings.ContainsFunc(h.text, isAlphanumeric) {
		h.text = ""
	}
	if h.text == "" && h.round >= 0 {
		h.rank = rankRound
	}
	return h
}

// headingStack holds the headings that are open, the outermost first.
type headingStack []heading

// closeAt removes the headings that a line of this indentation and rank ends.
// It returns the bare lines among them that stood at its level, the nearest first.
func (s *headingStack) closeAt(indent, rank int) (earlier [nearLines - 1]bareLine) {
	for ; len(*s) > 0; *s = (*s)[:len(*s)-1] {
		top := &(*s)[len(*s)-1]
		endsByRound := rank == rankRound && top.hasResults
		if top.indent < indent || top.indent == indent && top.rank < rank && !top.encloses && !endsByRound {
			break
		}
		if top.indent == indent && top.rank == rankBare {
			earlier[0] = bareLine{top.text, top.standsOut}
			copy(earlier[1:], top.earlier[:])
		}
	}
	return earlier
}

func (s *headingStack) open(h heading) {
	const deepest = 32
	if h.earlier = s.closeAt(h.indent, h.rank); len(*s) < deepest {
		*s = append(*s, h)
	}
}

// placeOf returns where a result of this indentation stands.
func (s *headingStack) placeOf(indent int) (p place) {
	s.closeAt(indent, rankResult)
	stack := *s
	var outer []string
	for i := range stack {
		h := &stack[i]
		isLast := i == len(stack)-1
		h.hasResults = h.hasResults || isLast
		h.encloses = h.indent < indent && (isLast || stack[i+1].indent > h.indent)
		switch {
		case h.rank == rankRound:
			p.near[0] = bareLine{cmp.Or(p.near[0].text, onlyRound), true}
			continue
		case h.rank == rankResult, h.rank == rankBare && !h.encloses:
			p.near[0] = bareLine{h.text, h.standsOut}
		default:
			outer, p.near[0] = append(outer, h.text), bareLine{}
		}
		copy(p.near[1:], h.earlier[:])
	}
	p.outer = strings.Join(outer, "\n")
	return p
}
