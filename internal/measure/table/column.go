package table

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"bisectd/internal/measure"
)

// role says what a column holds.
type role int

const (
	roleBlank role = iota // nothing so far
	roleMetric
	roleOutcome
	roleCommit
	roleRun
	roleTime
	roleClock   // the time of day, beside a date
	roleCounter // a number that counts days or epochs
	roleLabel   // the name of the row's metric or benchmark
	roleUnit    // the unit of the row's value
	roleOther
)

type column struct {
	name string
	role role
	// unit is that of a bare number, and base that of every converted value.
	unit  measure.Unit
	base  string
	worse measure.Direction
	// decimal is 0 where nothing in the table shows the mark.
	decimal measure.DecimalMark
	// hasHundreds says that a value such as 987 is among them, beside which 1.234 may be a thousand.
	hasHundreds bool
}

// roleNames matches headers in lower case, with all but letters and digits taken out.
var roleNames = []struct {
	role  role
	names *regexp.Regexp
}{
	{roleCommit, regexp.MustCompile(`^(git|head|short)?(commit(id|sha|hash)?|sha1?|hash|rev|revision|githash|changeset)$`)},
	{roleRun, regexp.MustCompile(`^(run|build|job|pipeline|workflow)(id|number|no)?$`)},
	{roleTime, regexp.MustCompile(`^(time|ts|when|day|epoch|(commit|start|end|unix)time|.*timestamp|(commit|committer|author|start|run|build)?(date|datum)(time)?|(created|started|finished)(at)?)(utc)?$`)},
	{roleLabel, regexp.MustCompile(`^(name|command|(metric|benchmark|bench|test|scenario|series)(name)?|param.+)$`)},
	{roleUnit, regexp.MustCompile(`^(time|score)?units?$`)},
	{roleOther, regexp.MustCompile(`^(id|index|row|no|pr|pullrequest|version|attempt|seed|branch|unnamed\d+)$`)},
}

func roleByName(name string) role {
	key := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	if key == "" {
		return roleOther
	}
	for _, r := range roleNames {
		if r.names.MatchString(key) {
			return r.role
		}
	}
	return roleBlank
}

func newColumns(header []string) []column {
	for len(header) > 1 && header[len(header)-1] == "" {
		header = header[:len(header)-1]
	}
	columns := make([]column, len(header))
	seen := map[string]int{}
	for i, written := range header {
		name, unit := measure.UnitFromName(strings.TrimPrefix(written, "# "))
		columns[i] = column{name: name, unit: unit, role: roleByName(name)}
		if seen[name]++; seen[name] > 1 {
			columns[i].name = fmt.Sprintf("%s #%d", written, seen[name])
		}
	}
	return columns
}

var (
	outcomes = map[string]float64{
		"pass": 0, "passed": 0, "ok": 0, "success": 0, "succeeded": 0,
		"fail": 1, "failed": 1, "failure": 1, "error": 1, "timeout": 1,
	}
	commitHash = regexp.MustCompile(`^[0-9a-f]{7,64}$`)
)

// readOutcome gives 0 for a pass and 1 for a failure.
func readOutcome(text string) (failed float64, ok bool) {
	failed, ok = outcomes[strings.ToLower(strings.TrimRight(text, ".!"))]
	return failed, ok
}

// classifyColumns settles each column's role from its sampled cells, and returns how many are values.
func classifyColumns(columns []column, texts [][]string, separator rune) (values int) {
	var decimal measure.DecimalMark
	taken := map[role]bool{}
	for i := range columns {
		c := &columns[i]
		if c.role == roleTime {
			c.role = timeRole(c.name, texts[i])
		}
		if c.role == roleBlank || c.belies(texts[i], len(columns)) {
			c.classify(texts[i])
		}
		// Where commas separate the cells, they are not the decimal mark.
		c.hasHundreds = c.hasHundreds && (separator == ';' || separator != ',' && slices.ContainsFunc(texts[i], isNearHundredsIfGrouped))
		if c.role == roleCommit || c.role == roleRun || c.role == roleTime || c.role == roleClock {
			if taken[c.role] {
				c.role = roleOther
			}
			taken[c.role] = true
		}
		if c.role == roleMetric || c.role == roleOutcome {
			values += len(texts[i])
			decimal = cmp.Or(decimal, c.decimal)
		}
	}
	for i := range columns {
		c := &columns[i]
		c.decimal = cmp.Or(c.decimal, decimal)
		if c.role == roleOther && !taken[roleCommit] && share(texts[i], commitHash.MatchString) == 1 && share(texts[i], isNumber) < 0.5 {
			c.role, taken[roleCommit] = roleCommit, true
		} else if c.role == roleOther && !taken[roleTime] && separator != ' ' && areDates(texts[i]) { // Any log has dates among its words.
			c.role, taken[roleTime] = roleTime, true
		}
	}
	return values
}

// belies reports whether a column named like "time" or "build" holds measurements after all.
func (c *column) belies(texts []string, width int) bool {
	if share(texts, isNumber) < 0.5 {
		return false
	}
	switch {
	case c.role == roleTime && isOneOf(c.name, "time"):
		return width == 1
	case c.role == roleRun, c.role == roleLabel:
		return c.unit.Base != "" || share(texts, func(text string) bool { return strings.Trim(text, "0123456789") != "" }) > 0.5 && isOneOf(c.name, "run", "build", "test", "metric")
	}
	return false
}

// classify gives a column the role that most of its cells have.
func (c *column) classify(texts []string) {
	numbers, outcomes := share(texts, isNumber), share(texts, func(text string) bool { _, ok := readOutcome(text); return ok })
	switch {
	case len(texts) == 0:
		c.role = roleBlank
	case numbers >= 0.5:
		c.role, c.base = roleMetric, c.unit.Base
		var decimal measure.DecimalMark
		for _, text := range texts {
			q, _ := measure.ParseQuantity(text)
			c.base, decimal = cmp.Or(c.base, q.Unit.Base), cmp.Or(decimal, q.Proves)
		}
		c.decimal = cmp.Or(decimal, c.decimal)
		// Beside 987, the comma of 1,234 groups digits.
		c.hasHundreds = slices.ContainsFunc(texts, isHundreds)
		if c.decimal == 0 && c.hasHundreds && slices.ContainsFunc(texts, hasComma) {
			c.decimal = measure.DecimalPoint
		}
		c.worse = measure.WorseFor(c.name, c.base)
	case outcomes+numbers > 0.5:
		c.role, c.base, c.worse = roleOutcome, Failures, measure.Higher
	default:
		c.role = roleOther
	}
}

// Failures is the unit of a column of passes and failures.
const Failures = "failures"

func isHundreds(text string) bool { return len(text) == 3 && strings.Trim(text, "0123456789") == "" }

// isNearHundredsIfGrouped holds for 1.034, and not for 101.288.
func isNearHundredsIfGrouped(text string) bool {
	const halfway = 32 // From 1 to 1,000, in ratios.
	q, _ := measure.ParseQuantity(text)
	return q.Unsettled == measure.DecimalPoint && q.Value(measure.DecimalPoint) < halfway
}

func hasComma(text string) bool { return strings.Contains(text, ",") }

func share(texts []string, is func(string) bool) float64 {
	n := 0
	for _, text := range texts {
		if is(text) {
			n++
		}
	}
	return float64(n) / float64(max(len(texts), 1))
}
