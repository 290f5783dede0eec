package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"bisectd/internal/measure"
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
func (o *headingTracker) pass(text []byte, indent, line int) {
	const longest = 200
	if len(text) <= longest {
		slot := &o.recent[o.count%len(o.recent)]
		*slot = plainLine{append(slot.text[:0], text...), indent, o.lastLine == 0 || line > o.lastLine+1}
		o.count++
	}
	o.lastLine = line
}

// enter says that a test begins to print, or with "" that none does.
func (o *headingTracker) enter(test string) {
	if test != o.test {
		o.test, o.open, o.count = test, o.open[:0], 0
	}
}

// locate returns the place of a result. Lines with a logger's prefix are only
// a log, unless the result has one too.
func (o *headingTracker) locate(indent, line int, isLogged bool) place {
	var headings []heading
	for i := max(0, o.count-len(o.recent)); i < o.count; i++ {
		l := o.recent[i%len(o.recent)]
		text := string(l.text)
		prefix := logPrefix.FindString(text)
		if !strings.ContainsFunc(prefix, isAlphanumeric) {
			prefix = "" // A bullet or a mark.
		}
		text = text[len(prefix):]
		if prefix != "" && !isLogged && rankOf(text) == rankBare {
			continue
		}
		h := newHeading(text, l.indent)
		h.standsOut = h.standsOut || l.startsParagraph
		if h.rank == rankRound && h.round > o.round {
			// What stands between two rounds is their log.
			headings = slices.DeleteFunc(headings, func(b heading) bool { return o.hasRounds && b.rank == rankBare && b.indent >= h.indent })
		}
		if h.round >= 0 {
			o.round, o.hasRounds = h.round, true
		}
		if h.text != "" || h.rank == rankRound {
			headings = append(headings, h)
		}
	}
	for _, h := range headings {
		o.open.open(h)
	}
	o.count, o.lastLine = 0, line
	p := o.open.placeOf(indent)
	p.outer = strings.Trim(o.test+"\n"+p.outer, "\n")
	return p
}

// placeMark follows the number of a place, before a name. The collector keeps such names apart.
const placeMark = "§"

// tag returns a name under which the results of one place are collected.
func (o *headingTracker) tag(name string, p place) string {
	const mostPlaces = 10_000
	if p == (place{}) && !strings.Contains(name, placeMark) {
		return name
	}
	if o.ids == nil {
		o.ids, o.places = map[place]int{{}: 0}, []place{{}}
	}
	id, known := o.ids[p]
	if !known && len(o.places) < mostPlaces {
		id, o.places = len(o.places), append(o.places, p)
		o.ids[p] = id
	} else if last := len(o.places) - 1; !known && withoutDigits(p.outer) == withoutDigits(o.places[last].outer) {
		id = last
	}
	return strconv.Itoa(id) + placeMark + name
}

// occurrence is a name at one place.
type occurrence struct {
	place
	name   *string
	values int
}

// untag gives the results their names, with a heading where that tells them apart.
func (o *headingTracker) untag(r Report) Report {
	if o.ids == nil {
		return r
	}
	byName := map[string][]occurrence{}
	add := func(name *string, values int) {
		id := 0
		if number, rest, isTagged := strings.Cut(*name, placeMark); isTagged {
			id, _ = strconv.Atoi(number)
			*name = cmp.Or(measure.TidyName(rest), "value")
		}
		byName[*name] = append(byName[*name], occurrence{o.places[id], name, values})
	}
	for i, m := range r.Measurements {
		add(&r.Measurements[i].Name, len(m.Values))
	}
	for i := range r.Gaps {
		add(&r.Gaps[i], 1)
	}
	for name, all := range byName {
		for i, label := range labels(all) {
			*all[i].name = measure.TidyName(spaced(label, name))
		}
	}
	return join([]Report{r})
}

// labels returns what tells the occurrences of one name apart. Headings that all share are left out.
func labels(all []occurrence) []string {
	outer := make([][]string, len(all))
	for i, o := range all {
		outer[i] = strings.Split(o.outer, "\n")
	}
	shared := 0
	for !slices.ContainsFunc(outer, func(path []string) bool { return shared >= len(path) || path[shared] != outer[0][shared] }) {
		shared++
	}
	near := make([]string, len(all))
	compose := func(near []string) []string {
		labels := make([]string, len(all))
		for i := range all {
			labels[i] = spaced(strings.Join(outer[i][shared:], " "), near[i])
		}
		return labels
	}
	chosen := compose(near)
	for distance := range nearLines {
		longer := make([]string, len(all))
		for i, o := range all {
			longer[i] = spaced(o.near[distance].text, near[i])
		}
		if finer := compose(longer); len(valuesBy(finer, all)) > len(valuesBy(chosen, all)) && areHeadings(all, distance, valuesBy(finer, all)) {
			near, chosen = longer, finer
		}
	}
	// Hundreds of headings that differ only in a number count something, whatever they call it.
	if len(all) > mostParts && !slices.ContainsFunc(chosen, func(label string) bool { return withoutDigits(label) != withoutDigits(chosen[0]) }) {
		clear(chosen)
	}
	return chosen
}

// mostParts is more than the benchmarks of a suite that only numbers them.
const mostParts = 200

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, text)
}

func valuesBy(labels []string, all []occurrence) map[string]int {
	values := map[string]int{}
	for i, label := range labels {
		values[label] += all[i].values
	}
	return values
}

// areHeadings tells headings from a log, among the bare lines at some distance
// above a name. Every occurrence has a heading, and the parts that headings make are alike.
func areHeadings(all []occurrence, distance int, values map[string]int) bool {
	const alikeStart = 4
	first := all[0].near[distance].text
	standOut, startAlike := true, true
	for _, o := range all {
		if o.near[distance].text == "" {
			return false
		}
		standOut = standOut && o.near[distance].standsOut
		startAlike = startAlike && strings.HasPrefix(o.near[distance].text, first[:min(len(first), alikeStart)])
	}
	sizes := map[int]bool{}
	for _, size := range values {
		sizes[size] = true
	}
	if distance > 0 {
		return len(values) <= mostParts && len(sizes) == 1 && (startAlike || standOut)
	}
	return standOut || len(values) <= mostParts && len(sizes) == 1
}
