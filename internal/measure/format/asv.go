package format

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

const formatASV = "asv"

var asvFormat = format{
	title: "asv",
	lines: func(s *scanner) lineReader { return &asvReader{scanner: s} },
	json:  []jsonFormat{{name: formatASV, marks: "{commit_hash {results {requirements", read: readASV}},
}

// asvUnit follows from the prefix that makes a function a benchmark. The results file gives none.
func asvUnit(name string) measure.Unit {
	switch function := strings.ToLower(name[strings.LastIndex(name, ".")+1:]); {
	case strings.HasPrefix(function, "time"):
		return inSeconds
	case strings.HasPrefix(function, "mem"), strings.HasPrefix(function, "peakmem"):
		return inBytes
	}
	return unitless
}

// asvMostParameters is far more than can be run, since asv runs every combination of their values.
const asvMostParameters = 32

func asvName(name string, parameters []string) string {
	if len(parameters) == 0 {
		return name
	}
	return name + "(" + strings.Join(parameters, ", ") + ")"
}

type asvResult struct {
	Result json.RawMessage
	Params [][]string
}

// readASV reads the results of one commit in one environment.
func readASV(s *scanner, data []byte) error {
	var file struct {
		Commit      string   `json:"commit_hash"`
		Environment string   `json:"env_name"`
		Columns     []string `json:"result_columns"`
		Results     map[string]json.RawMessage
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	to := s.section(formatASV, spaced(file.Commit[:min(len(file.Commit), 8)], file.Environment))
	to.into.commit = to.into.name(commitIn(file.Commit))
	for name, raw := range sorted(file.Results) {
		result, err := decodeASV(raw, file.Columns)
		if err != nil {
			return err
		}
		if name = measure.TidyName(name); len(result.Params) > asvMostParameters {
			return fmt.Errorf("%s has more than %d parameters", name, asvMostParameters)
		}
		values := []json.RawMessage{result.Result}
		if startsWith(result.Result, "[") {
			if err := json.Unmarshal(result.Result, &values); err != nil {
				return err
			}
		} else {
			result.Params = nil
		}
		for i, value := range values {
			whole := asvName(name, asvCombination(result.Params, i))
			if len(value) == 0 || string(value) == "null" {
				to.addTest(whole, measure.Failed)
			} else if number := readNumber(value); math.IsNaN(number) {
				to.addTest(whole, measure.Skipped)
			} else {
				to.add(whole, asvUnit(name), number)
			}
		}
	}
	return nil
}

// decodeASV takes version 2's row of columns, or version 1's object or bare result.
func decodeASV(raw json.RawMessage, columns []string) (result asvResult, err error) {
	if startsWith(raw, "{") {
		err = json.Unmarshal(raw, &result)
		return result, err
	} else if columns == nil {
		return asvResult{Result: raw}, nil
	}
	var row []json.RawMessage
	err = json.Unmarshal(raw, &row)
	if at := slices.Index(columns, "result"); at >= 0 && at < len(row) {
		result.Result = row[at]
	}
	if at := slices.Index(columns, "params"); at >= 0 && at < len(row) {
		err = json.Unmarshal(row[at], &result.Params)
	}
	return result, err
}

var asvRepr = regexp.MustCompile(`^(?:u?'(.*\S.*)'|<class '(.+)'>)$`)

// asvCombination returns the parameters of the nth result, as the console shows them. The last varies fastest.
func asvCombination(parameters [][]string, n int) []string {
	chosen := make([]string, len(parameters))
	for i := range slices.Backward(chosen) {
		if values := parameters[i]; len(values) > 0 {
			chosen[i], n = asvRepr.ReplaceAllString(measure.TidyName(values[n%len(values)]), "$1$2"), n/len(values)
		}
	}
	return chosen
}

var (
	// Where a terminal lacks · and ±, asv prints - and ~.
	asvProgress = regexp.MustCompile(`^\[ *[\d.]+%\] (?:·+|-+) (.*)`)
	asvCommit   = regexp.MustCompile(`^For .*commit (?:hash )?([0-9a-f]{1,64})`)
	asvOutcome  = regexp.MustCompile(`^(?:Running )?(\S+)\s+(ok|failed|skipped|n/a|\d+/\d+ failed|-?\d\S*)$`)
	asvValue    = regexp.MustCompile(`^(-?[\d.]+(?:e[+-]?\d+)?)(?:[±~][\d.]+(?:e[+-]?\d+)?)?([^\d;]*)(?:;\.\.\.)?$`)
	asvGap      = regexp.MustCompile(` {3,}`)
)

// asvReader reads what `asv run` prints.
type asvReader struct {
	scanner             *scanner
	commit, environment string
	// name is the benchmark whose table of parameters may follow.
	name  string
	table *asvTable
}

// asvTable has a column for each parameter and one of results, or is folded:
// then the values of the last parameters head several columns of results.
type asvTable struct {
	// widths is the top rule, and doubleRules how many like it have come.
	widths      string
	doubleRules int
	folded      bool
	// parameters is how many columns hold them. It is 0 until the rule under the first row.
	parameters int
	headings   []string
}

func (a *asvReader) read(text []byte) bool {
	var m [][]byte
	if text[0] == '[' && holds(text, "%] ") {
		m = asvProgress.FindSubmatch(text)
	}
	if m != nil {
		a.finish()
		text = m[1]
	}
	switch {
	case a.table != nil:
		a.readTable(text)
	case a.name != "" && isRule(text, '='):
		a.table = &asvTable{widths: string(text)}
	case m != nil:
		a.readProgress(string(text))
	default:
		return false
	}
	return true
}

func (a *asvReader) section() section {
	return a.scanner.section(formatASV, spaced(a.commit, a.environment))
}

func (a *asvReader) readProgress(line string) {
	a.name = ""
	if m := asvCommit.FindStringSubmatch(line); m != nil {
		a.commit = m[1]
	} else if environment, ok := strings.CutPrefix(line, "Benchmarking "); ok {
		a.environment = measure.TidyName(environment)
	} else if m := asvOutcome.FindStringSubmatch(line); m != nil && (a.environment+a.commit != "" || asvUnit(m[1]) != unitless) {
		if a.name = measure.TidyName(m[1]); m[2] != "ok" && !strings.HasSuffix(m[2], " failed") && !strings.HasSuffix(m[2], ";...") {
			a.add(nil, m[2])
		}
	}
}

func (a *asvReader) readTable(text []byte) {
	switch t := a.table; {
	case isRule(text, '='):
		if t.doubleRules++; !t.folded || t.doubleRules == 2 {
			a.name, a.table = "", nil
		}
	case t.parameters == 0 && isRule(text, '-'):
		t.parameters = strings.Count(t.widths, " ")
		if span, _, _ := strings.Cut(string(text), " "); t.folded {
			t.parameters = 1 + strings.Count(t.widths[:min(len(span), len(t.widths))], " ")
		}
	case t.parameters == 0:
		t.folded = startsWith(text, "-- ")
	case t.folded && t.doubleRules == 0:
		t.headings = asvGap.Split(string(text), -1)
	default:
		cells := asvGap.Split(string(text), -1)
		if t.parameters > asvMostParameters || len(cells) != max(t.parameters+1, len(t.headings)) {
			a.scanner.fault(a.scanner.line, "this row of the table of %s is cut short or damaged", a.name)
			return
		}
		for i := t.parameters; i < len(cells); i++ {
			parameters := slices.Clone(cells[:t.parameters])
			if t.folded && i < len(t.headings) {
				parameters = append(parameters, strings.Split(t.headings[i], " / ")...)
			}
			a.add(parameters, cells[i])
		}
	}
}

func (a *asvReader) add(parameters []string, result string) {
	name := asvName(a.name, parameters)
	switch m := asvValue.FindStringSubmatch(result); {
	case result == "failed":
		a.section().addTest(name, measure.Failed)
	case m == nil:
		a.section().addTest(name, measure.Skipped)
	case m[2] == "":
		a.section().add(name, asvUnit(a.name), pointNumber(m[1]))
	case strings.Contains("kMGTP", m[2]):
		a.section().add(name, inBytes, pointNumber(m[1]+m[2]))
	default:
		a.section().add(name, inSeconds, printedSeconds(m[1]+m[2]))
	}
}

func (a *asvReader) finish() {
	if a.table != nil {
		a.scanner.fault(a.scanner.line, "the table of %s is cut short", a.name)
	}
	a.table = nil
}
