package table

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

const (
	// headerRows is how far down the header may stand.
	headerRows = 200
	// sampleRows is how many rows decide what the columns hold.
	sampleRows = 2000
)

// layout says how a table is written.
type layout struct {
	separator rune
	// headerLine is the last line of the header, or 0 for a bare list of numbers.
	headerLine int
	header     []string
	columns    []column
	// numbers counts the sampled values that this layout explains.
	numbers int
}

// record is a line of the table's head, cut into cells.
type record struct {
	cells []string
	line  int
}

// findLayout tries each separator, and takes the one that explains the most
// numbers, and then the most columns: below `run,value`, 1,5 is two cells.
func findLayout(head []byte) (layout, bool) {
	var best layout
	for _, separator := range "\t;|," {
		if separator != '\t' && !bytes.ContainsRune(head, separator) {
			continue
		}
		if l := layoutWith(separator, head); l.numbers > best.numbers || l.numbers == best.numbers && len(l.columns) > len(best.columns) {
			best = l
		}
	}
	if best.numbers > 0 {
		return best, true
	}
	// Any prose is separated by spaces, so there the header must name a commit or a time.
	spaced := layoutWith(' ', head)
	return spaced, spaced.numbers > 0 && (spaced.has(roleCommit) || spaced.has(roleTime) || spaced.has(roleCounter) || spaced.has(roleClock))
}

func layoutWith(separator rune, head []byte) layout {
	var records []record
	for r := newRecords(bytes.NewReader(head), separator); len(records) < sampleRows; {
		cells, err := r.Read()
		if err != nil {
			break
		}
		if clean(cells); !isEmpty(cells) && !isRule(cells) {
			line, _ := r.FieldPos(0)
			records = append(records, record{cells, line})
		}
	}
	l := layout{separator: separator, header: []string{"value"}}
	if at := findHeader(records); at >= 0 {
		l.header, l.headerLine, records = records[at].cells, records[at].line, records[at+1:]
	}
	l.columns = newColumns(l.header)
	for i, c := range l.columns {
		// A row's unit is that of its results, not of how they were taken.
		if isOneOf(c.name, "threads", "samples", "iterations") && l.has(roleUnit) {
			l.columns[i].role = roleOther
		}
	}
	if len(records) > 0 && l.takeUnits(records[0].cells) {
		l.headerLine, records = records[0].line, records[1:]
	}
	texts := make([][]string, len(l.columns))
	for _, r := range records {
		if l.isData(r.cells) {
			for i := range l.columns {
				if !isGap(r.cells[i]) {
					texts[i] = append(texts[i], r.cells[i])
				}
			}
		}
	}
	l.numbers = classifyColumns(l.columns, texts, separator)
	return l
}

// findHeader returns the record that is most like a header, or -1. Of those that
// tie it is the last before any number, so that titles and footers both lose.
func findHeader(records []record) int {
	best, bestScore, pastNumbers := -1, 0, false
	for i, r := range records[:min(len(records), headerRows)] {
		if slices.ContainsFunc(r.cells, isNumber) {
			pastNumbers = true
			continue
		}
		score := headerScore(r.cells)
		if headsNumbers(r, records[i+1:]) {
			score *= 4
		}
		if score > bestScore || score == bestScore && score > 0 && !pastNumbers {
			best, bestScore, pastNumbers = i, score, false
		}
	}
	// Text after a bare list of numbers is no header.
	if best > 0 && len(records[best].cells) == 1 && len(records[0].cells) == 1 && isNumber(records[0].cells[0]) {
		return -1
	}
	return best
}

// headerScore counts the names in a record. One such as "commit" breaks a tie.
func headerScore(cells []string) (score int) {
	for _, cell := range cells {
		if !isGap(cell) {
			score += 2
		}
	}
	if slices.ContainsFunc(cells, func(name string) bool { return !isGap(name) && roleByName(name) != roleBlank }) {
		score++
	}
	return score
}

// headsNumbers reports whether a later record is about as wide as this one and holds a number.
func headsNumbers(header record, below []record) bool {
	width := len(header.cells)
	return slices.ContainsFunc(below[:min(len(below), headerRows)], func(r record) bool {
		return len(r.cells) >= width && isEmpty(r.cells[width:]) && slices.ContainsFunc(r.cells, isNumber)
	})
}

func (l *layout) has(r role) bool {
	return slices.ContainsFunc(l.columns, func(c column) bool { return c.role == r })
}

// takeUnits reads a row of units below the header, and reports whether it was one.
func (l *layout) takeUnits(cells []string) bool {
	if len(cells) != len(l.columns) || len(cells) == 1 && isGap(cells[0]) {
		return false
	}
	units := make([]measure.Unit, len(cells))
	for i, cell := range cells {
		var isKnown bool
		written := strings.Trim(cell, "()[]-")
		if units[i], isKnown = measure.ParseUnit(written); !isKnown && written != "" {
			return false
		}
	}
	for i, unit := range units {
		if unit.Base != "" {
			l.columns[i].unit = unit
		}
	}
	return true
}

// isData reports whether a record is a run's row. Cells past the header must be empty.
func (l *layout) isData(cells []string) bool {
	width := len(l.columns)
	if len(cells) < width || !isEmpty(cells[width:]) || isEmpty(cells) || slices.Equal(cells[:width], l.header[:width]) {
		return false
	}
	first := cells[slices.IndexFunc(cells, func(cell string) bool { return cell != "" })]
	if width == 1 || cells[0] != "" && isEmpty(cells[1:]) && l.columns[0].role != roleCommit && l.columns[0].role != roleTime {
		return isNumber(first) || isGap(first) || width == 1 && !strings.Contains(first, " ")
	}
	isRemark := isEmpty(cells[1:]) && strings.Contains(first, " ") && !isTime(first)
	return !isRule(cells) && !isRemark && !l.isTotal(cells)
}

var (
	totalWord = regexp.MustCompile(`(?i)^\W*(?:(?:grand |sub-? ?)?totals?|sum|average|mean)\W*$`)
	// summaryWords matches what stands for a commit or a time in a row that sums up others.
	summaryWords = regexp.MustCompile(`(?i)^\W*(?:(?:grand |sub-? ?)?totals?|sum|average|avg|mean|median|min|max|minimum|maximum|std ?dev|count|overall|summe|gesamt)(?:\W*$| )| (?:total|average)$`)
)

// isTotal reports whether a record sums up other rows.
func (l *layout) isTotal(cells []string) bool {
	var hasKey, isKeyed, isNamed bool
	for i, c := range l.columns {
		switch text := cells[i]; c.role {
		case roleCommit, roleTime, roleRun, roleCounter:
			if mayBeSummary(text) && summaryWords.MatchString(text) {
				return true
			}
			hasKey, isKeyed = true, isKeyed || text != ""
		case roleLabel:
			isNamed = isNamed || text != ""
		default:
		}
	}
	at := slices.IndexFunc(cells, func(cell string) bool { return cell != "" })
	saysTotal := mayBeSummary(cells[at]) && totalWord.MatchString(cells[at])
	if !l.has(roleLabel) {
		return saysTotal
	}
	// Where rows are named, "total" may well be a metric, but that has a commit or a time like the rest.
	return hasKey && !isKeyed && (saysTotal || !isNamed) || saysTotal && !isNamed
}

// mayBeSummary spares hashes, numbers and most dates the expressions.
func mayBeSummary(text string) bool {
	return strings.ContainsAny(text, "tTmMvVsSuU") && !strings.HasSuffix(text, "Z")
}

// isBroken reports whether a record that is not data looks like a row of the wrong width.
func (l *layout) isBroken(cells []string) bool {
	width := len(l.columns)
	fits := len(cells) >= width && isEmpty(cells[width:])
	return !fits && slices.ContainsFunc(cells, isNumber) && !strings.HasPrefix(cells[0], "#")
}

func (l *layout) refuseWidth(cells []string, line int) error {
	remedy := "the row is cut short, or lacks a separator for an empty cell"
	if len(cells) > len(l.columns) {
		remedy = "put quotes around a cell that holds the separator"
	}
	return refusal.Invalid("", "line %d has %d cells and the header has %d; %s", line, len(cells), len(l.columns), remedy)
}

// swallowsRows reports whether a quoted cell runs on over whole rows.
func (l *layout) swallowsRows(cell string) bool {
	_, rest, spans := strings.Cut(cell, "\n")
	if !spans {
		return false
	}
	next, _, _ := strings.Cut(rest, "\n")
	cells := strings.Split(next, string(l.separator))
	return len(cells) == len(l.columns) && slices.ContainsFunc(cells, isNumber)
}

func isEmpty(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// isRule reports whether a record is the line that Markdown draws below a header.
func isRule(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "---") || strings.Contains(cell, "-:") }) &&
		strings.Trim(strings.Join(cells, ""), "-:") == ""
}

func isNumber(text string) bool {
	_, ok := measure.ParseQuantity(text)
	return ok
}

// Number reads a cell that is a number without a unit.
func Number(text string) (float64, bool) {
	q, ok := measure.ParseQuantity(text)
	if !ok || q.Unit.Base != "" {
		return 0, false
	}
	return q.Value(measure.DecimalPoint), true
}

func isGap(text string) bool {
	return text == "" || (text[0] < '0' || text[0] > '9') && isOneOf(text, "-", "--", "---", "–", "—", "?", "na", "n/a", "n.a.", "nan", "null", "none", "nil", `\N`, "#n/a", "#div/0!", "#value!", "#num!", "#ref!")
}

func isOneOf(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(text, word) })
}
