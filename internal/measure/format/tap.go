package format

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bisectd/internal/measure"
)

const formatTAP = "tap"

var tapFormat = format{title: "TAP", lines: func(s *scanner) lineReader { return &tapReader{scanner: s, tapStream: newTAPStream()} }}

var (
	tapVersion   = regexp.MustCompile(`^K?TAP version \d+$`)
	tapPlan      = regexp.MustCompile(`^1\.\.(\d+)\s*(?:#.*)?$`)
	tapResult    = regexp.MustCompile(`^(not )?ok(?: +(\d+))?(?:$| (-(?: |$))?)`)
	tapDirective = regexp.MustCompile(`(?i)(?:^|\s)#\s*(skip|todo\b|time=(\S+))`)
	tapFile      = regexp.MustCompile(`^(\S+\.\w+) \.{2,}$`)
	batsTime     = regexp.MustCompile(`(?: #)? in (\d+ ?ms)$`)
	tapEscapes   = strings.NewReplacer(`\#`, "#", `\\`, `\`)
)

// tapPoint is one result. A subtest's comes before its parent's, unless they stand in braces.
type tapPoint struct {
	name    string
	status  measure.Status
	seconds []float64
	indent  int
	parent  *tapPoint
	// isWhole says that the name has its parents' before it.
	isWhole bool
}

// tapReader reads the Test Anything Protocol, up to version 14.
type tapReader struct {
	scanner *scanner
	// file is the test file that prove named last.
	file string
	tapStream
	// last is the result on the line before, or the one whose YAML block is in hand.
	last *tapPoint
	// yamlIndent is that of the block in hand, or 0.
	yamlIndent int
}

// tapStream is what one test program has printed.
type tapStream struct {
	// certain says that this is TAP, and not a log with a line that starts with "ok".
	certain               bool
	hasVersion, bailedOut bool
	// top is the most that a line is indented outside subtests.
	top                        int
	planned, count, lastNumber int
	points                     []*tapPoint
	// orphans await a parent, announced a result, and braces their end.
	orphans, announced, braces []*tapPoint
	// comment is the latest, which for tape names the test whose assertions follow.
	comment *tapPoint
}

func newTAPStream() tapStream { return tapStream{top: len("    ") - 1, planned: -1} }

func (t *tapReader) read(text []byte) bool {
	if t.last != nil && t.readYAML(text) {
		return true
	}
	switch text[0] {
	case 'o', 'n':
		if startsWith(text, "ok") || startsWith(text, "not ok") {
			return t.readResult(string(text))
		}
	case '1':
		if startsWith(text, "1..") {
			return t.readPlan(string(text))
		}
	case 'T', 'K':
		if holds(text, "TAP version ") && tapVersion.Match(text) {
			if !t.certain || t.scanner.indent <= t.top {
				t.finish()
				t.top, t.certain, t.hasVersion = t.scanner.indent, true, true
			}
			return true
		}
	case '#':
		return t.readComment(text)
	case 'B':
		if startsWith(text, "Bail out!") && (t.certain || t.planned >= 0 || len(t.points) > 0) {
			t.certain, t.bailedOut = true, true
			t.addTest("Bail out!", measure.Failed)
			t.scanner.collector(formatTAP).note(measure.TidyName("the tests after this did not run: " + string(text)))
			return true
		}
	case '}':
		if len(text) == 1 && len(t.braces) > 0 {
			t.braces = t.braces[:len(t.braces)-1]
			return true
		} else if len(text) == 1 {
			t.closeLoneBrace()
		}
	}
	if endsWith(text, "..") {
		if m := tapFile.FindSubmatch(text); m != nil {
			t.finish()
			t.file = measure.TidyName(string(m[1]))
		}
	}
	return false
}

func (t *tapReader) addTest(name string, status measure.Status, seconds ...float64) {
	if t.file == "" {
		t.scanner.collector(formatTAP).addTest(name, status, seconds...)
	} else {
		t.scanner.section(formatTAP, t.file).addTest(name, status, seconds...)
	}
}

// readYAML takes the block after a result, whose lines may look like anything.
func (t *tapReader) readYAML(text []byte) bool {
	indent := t.scanner.indent
	switch {
	case t.yamlIndent == 0 && string(text) == "---" && indent > t.last.indent:
		t.yamlIndent = indent
	case t.yamlIndent == 0 || indent < t.yamlIndent:
		t.last, t.yamlIndent = nil, 0
		return false
	case indent > t.yamlIndent:
	case string(text) == "...":
		t.last, t.yamlIndent = nil, 0
	case startsWith(text, "duration_ms:"):
		t.last.seconds = []float64{inMilliseconds.Convert(pointNumber(string(text[len("duration_ms:"):])))}
	}
	return true
}

func (t *tapReader) readComment(text []byte) bool {
	if startsWith(text, "# Subtest: ") {
		if len(t.announced) < maxDepth {
			t.announced = append(t.announced, &tapPoint{name: tapEscapes.Replace(measure.TidyName(string(text[len("# Subtest: "):]))), status: measure.Failed, indent: t.scanner.indent})
		}
		return true
	}
	if t.hasVersion && t.planned < 0 {
		t.comment = &tapPoint{name: measure.TidyName(string(text[1:]))}
	}
	return false
}

func (t *tapReader) readPlan(line string) bool {
	m := tapPlan.FindStringSubmatch(line)
	if m == nil || t.scanner.indent > t.top {
		return m != nil
	}
	planned, _ := strconv.Atoi(m[1])
	// What came before is another stream, or was only a log.
	if t.planned >= 0 || !t.certain && planned != t.count {
		t.finish()
	}
	t.top, t.planned = t.scanner.indent, planned
	if planned == 0 && tapDirective.MatchString(line) {
		t.addTest(cmp.Or(t.file, "plan"), measure.Skipped)
	}
	if t.count >= planned {
		t.certain = t.certain || t.count > 0
		t.finish()
	}
	return true
}

func (t *tapReader) readResult(line string) bool {
	m := tapResult.FindStringSubmatch(line)
	// `go test` pads its own "ok".
	if m == nil || m[2] == "" && strings.HasPrefix(line, "ok  ") {
		return false
	}
	number, hasDash, isTop := m[2], m[3] != "", t.scanner.indent <= t.top
	planIsKept := t.planned > 0 && t.count >= t.planned
	if isTop && planIsKept && number == "" {
		return false // The verdict of prove.
	} else if isTop && number == "1" && t.count > 0 && (planIsKept || !t.certain) {
		t.finish()
	}
	n, _ := strconv.Atoi(number)
	t.certain = t.certain || t.planned > 0 || hasDash && n == 1 || n > 1 && n == t.lastNumber+1
	t.lastNumber = n
	point := &tapPoint{status: measure.Passed, indent: t.scanner.indent}
	if m[1] != "" {
		point.status = measure.Failed
	}
	description, opensBraces := strings.CutSuffix(line[len(m[0]):], " {")
	if name, directive, found := strings.Cut(description, " { #"); found {
		description, opensBraces = name+" #"+directive, true
	}
	point.describe(description, !hasDash && !t.hasVersion)
	if isTop {
		t.top = point.indent
		t.count++
	}
	point.name = cmp.Or(point.name, "test "+cmp.Or(number, strconv.Itoa(t.count)))
	t.place(point)
	if opensBraces && len(t.braces) < maxDepth {
		t.braces = append(t.braces, point)
	}
	if isTop && !hasDash && t.comment != nil && t.planned < 0 {
		t.groupUnderComment(point)
	}
	t.last = point
	return t.certain
}

// describe takes the name, the directive and the time from what follows a result's number.
func (p *tapPoint) describe(text string, mayBeBats bool) {
	var directives [][]int
	if strings.Contains(text, "#") {
		directives = tapDirective.FindAllStringSubmatchIndex(text, 2)
	}
	for _, at := range directives {
		if word := strings.ToLower(text[at[2]:at[3]]); word == "skip" || word == "todo" && p.status == measure.Failed {
			p.status = measure.Skipped
		} else if at[4] >= 0 {
			p.seconds = []float64{printedSeconds(text[at[4]:at[5]])}
		}
	}
	if directives != nil {
		text = text[:directives[0][0]]
	}
	if mayBeBats && strings.HasSuffix(text, "ms") {
		if m := batsTime.FindStringSubmatch(text); m != nil {
			text, p.seconds = strings.TrimSuffix(text, m[0]), []float64{printedSeconds(m[1])}
		}
	}
	p.name = measure.TidyName(tapEscapes.Replace(text))
}

// place makes a result the parent of the deeper ones before it, or the child of an open brace.
func (t *tapReader) place(p *tapPoint) {
	isInside := func(other *tapPoint) bool { return other.indent >= p.indent }
	t.announced, t.braces = slices.DeleteFunc(t.announced, isInside), slices.DeleteFunc(t.braces, isInside)
	t.adoptOrphans(p)
	if n := len(t.braces); n > 0 {
		p.parent = t.braces[n-1]
	} else if p.indent > t.top {
		t.orphans = append(t.orphans, p)
	}
	if len(t.points) >= t.scanner.limits.names {
		t.flush()
	}
	t.points = append(t.points, p)
}

// closeLoneBrace gives subtests to the result above them. Their { stood alone on its line, and was taken for JSON.
func (t *tapReader) closeLoneBrace() {
	indent := t.scanner.indent
	awaitsParent := slices.ContainsFunc(t.announced, func(p *tapPoint) bool { return p.indent == indent })
	if n := len(t.orphans); n == 0 || t.orphans[n-1].indent <= indent || awaitsParent {
		return
	}
	for _, p := range slices.Backward(t.points) {
		if p.indent <= indent {
			t.adoptOrphans(p)
			return
		}
	}
}

func (t *tapReader) adoptOrphans(p *tapPoint) {
	for n := len(t.orphans) - 1; n >= 0 && t.orphans[n].indent > p.indent; n-- {
		t.orphans[n].parent, t.orphans = p, t.orphans[:n]
	}
}

func (t *tapReader) groupUnderComment(p *tapPoint) {
	if t.comment.status == "" {
		t.comment.status = p.status
		t.points = append(t.points, t.comment)
	}
	p.parent, t.comment.status = t.comment, t.comment.status.And(p.status)
}

func (t *tapReader) flush() {
	var names namesakes
	for i, p := range t.points {
		if t.certain {
			t.addTest(p.wholeName(&names, t.scanner.limits, 0), p.status, p.seconds...)
		}
		t.points[i] = nil
	}
	t.points, t.orphans = nil, nil
}

func (p *tapPoint) wholeName(names *namesakes, l limits, depth int) string {
	if !p.isWhole {
		if p.parent != nil && depth < maxDepth {
			p.name = p.parent.wholeName(names, l, depth+1) + "/" + p.name
		}
		p.name, p.isWhole = names.apart(p.name, l), true
	}
	return p.name
}

// finish ends the stream in hand. A subtest that never ended has failed, and so has a plan that was not kept.
func (t *tapReader) finish() {
	for n := len(t.announced); n > 0; n = len(t.announced) {
		t.place(t.announced[n-1])
	}
	t.flush()
	if t.certain && !t.bailedOut {
		if t.planned >= 0 && t.planned != t.count {
			t.addTest("plan", measure.Failed)
			t.scanner.collector(formatTAP).note(fmt.Sprintf("TAP planned %d tests, and %d were reported", t.planned, t.count))
		} else if t.planned < 0 && t.count > 0 {
			t.scanner.collector(formatTAP).note("TAP ends without a plan, so tests may be missing")
		}
	}
	t.tapStream = newTAPStream()
}
