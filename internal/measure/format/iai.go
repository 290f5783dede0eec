package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"bisectd/internal/measure"
)

const formatIai = "iai"

var iaiFormat = format{
	title: "iai and Gungraun",
	lines: func(s *scanner) lineReader { return &iaiReader{scanner: s} },
	json:  []jsonFormat{{name: formatIai, marks: "{module_path {benchmark_exe", read: readGungraun}},
}

var (
	iaiCount = regexp.MustCompile(`^(Instructions|(?:L1|L2|LL|RAM)(?: Data)? (?:Accesses|Hits)|Total read\+write|Estimated Cycles): {2,}(\d+)(?: \(.*\))?$`)
	// gungraunCount has the new value before the bar, and the baseline's after it.
	gungraunCount = regexp.MustCompile(`^([A-Z][\w +-]*): *([\d.]+|N/A)\|(?:[\d.]+|N/A)(?:\s|$)`)
	gungraunTitle = regexp.MustCompile(`^(\w+(?:::\w+)+)(?: (\w+)(?::|$)| |$)(.*)`)
	gungraunTool  = regexp.MustCompile(`^={3,} ([A-Z-]+) ={3,}$`)
)

// iaiReader reads iai, and Gungraun, which was called iai-callgrind.
type iaiReader struct {
	scanner *scanner
	// word is the line before, if it is one word, as iai's titles are.
	word       []byte
	wordIndent int
	// name is the benchmark in hand. Its arguments tell apart those that have no id.
	name, arguments, tool string
	// aside says that the counts in hand are a comparison's, or those of one thread among several.
	aside bool
	// hasBars says that a whole count is followed by one.
	hasBars bool
}

func (r *iaiReader) read(text []byte) bool {
	if r.name != "" && startsWith(text, "|") {
		// Under show_grid, a bar stands in for the indentation.
		if text = bytes.TrimLeft(text[1:], " -"); len(text) == 0 {
			return true
		}
	}
	if len(r.word) > 0 && startsWith(text, "Instructions:  ") && r.scanner.indent > r.wordIndent && iaiCount.Match(text) {
		r.name, r.arguments, r.tool, r.aside = string(r.word), "", "", false
	}
	r.word = r.word[:0]
	if r.name != "" && r.readPart(text) {
		return true
	}
	first := text
	if space := bytes.IndexByte(text, ' '); space >= 0 {
		first = text[:space]
	} else if len(text) <= measure.MaxName {
		r.word, r.wordIndent = append(r.word, text...), r.scanner.indent
	}
	if holds(first, "::") {
		if m := gungraunTitle.FindSubmatch(text); m != nil {
			r.name, r.arguments, r.tool, r.aside = measure.TidyName(spaced(string(m[1]), string(m[2]))), measure.TidyName(string(m[3])), "", false
		}
	}
	return false
}

func (r *iaiReader) readPart(text []byte) bool {
	switch {
	case startsWith(text, "Comparison with "), startsWith(text, "## pid: "), startsWith(text, "## N/A"):
		r.aside = true
	case startsWith(text, "## Total"):
		r.aside = false
	case text[0] == '=':
		m := gungraunTool.FindSubmatch(text)
		if m != nil {
			r.tool, r.aside = string(m[1]), false
		}
		return m != nil
	case 'A' <= text[0] && text[0] <= 'Z':
		m := gungraunCount.FindSubmatch(text)
		if m == nil {
			m = iaiCount.FindSubmatch(text)
		}
		if m != nil && r.hasBars && r.scanner.atEnd && !holds(text, "|") {
			r.scanner.fault(r.scanner.line, "the benchmark's result is cut short")
		}
		r.hasBars = r.hasBars || m != nil && holds(text, "|")
		if m != nil && !r.aside && string(m[2]) != "N/A" {
			addIaiCount(r.scanner.section(formatIai, r.arguments), r.name, r.tool, string(m[1]), pointNumber(string(m[2])))
		}
		return m != nil
	default:
		return false
	}
	return true
}

func addIaiCount(to section, benchmark, tool, label string, value float64) {
	// Callgrind's heading is printed only beside another tool's, so it is no part of a name.
	if tool = strings.ToLower(tool); tool == "callgrind" {
		tool = ""
	}
	unit, worse := unitless, measure.Higher
	if strings.HasSuffix(label, " bytes") {
		unit = inBytes
	} else if strings.HasSuffix(label, " Rate") {
		unit = inPercent
	}
	if label == "L1 Hit Rate" {
		worse = measure.Lower
	}
	to.addWorse(spaced(benchmark, tool, label), unit, worse, value)
}

// gungraunLabels gives the keys of the JSON the names that the console has for them.
var gungraunLabels = map[string]string{
	"Ir": "Instructions", "L1hits": "L1 Hits", "LLhits": "LL Hits", "RamHits": "RAM Hits", "TotalRW": "Total read+write", "EstimatedCycles": "Estimated Cycles",
	"I1MissRate": "I1 Miss Rate", "D1MissRate": "D1 Miss Rate", "LLiMissRate": "LLi Miss Rate", "LLdMissRate": "LLd Miss Rate", "LLMissRate": "LL Miss Rate",
	"L1HitRate": "L1 Hit Rate", "LLHitRate": "LL Hit Rate", "RamHitRate": "RAM Hit Rate",
	"TotalUnits": "Total units", "TotalEvents": "Total events", "TotalBytes": "Total bytes", "TotalBlocks": "Total blocks", "TotalLifetimes": "Total lifetimes",
	"AtTGmaxBytes": "At t-gmax bytes", "AtTGmaxBlocks": "At t-gmax blocks", "AtTEndBytes": "At t-end bytes", "AtTEndBlocks": "At t-end blocks",
	"ReadsBytes": "Reads bytes", "WritesBytes": "Writes bytes", "MaximumBytes": "Maximum bytes", "MaximumBlocks": "Maximum blocks",
	"SuppressedErrors": "Suppressed Errors", "SuppressedContexts": "Suppressed Contexts",
}

// gungraunMetric has the new value on the left, and the baseline's on the right.
type gungraunMetric struct {
	Metrics struct {
		Left map[string]float64
		Both []map[string]float64
	}
}

// readGungraun reads one benchmark's summary, as --output-format=json and --save-summary write it.
func readGungraun(s *scanner, data []byte) error {
	var file struct {
		Path        string `json:"module_path"`
		ID, Details string
		Profiles    []struct {
			Tool      string
			Summaries struct {
				Total struct{ Summary json.RawMessage }
			}
		}
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	} else if file.Profiles == nil {
		return errors.New("summaries before version 6 are not read; read what the benchmarks print instead")
	}
	to := s.section(formatIai, file.Details)
	for _, profile := range file.Profiles {
		var kinds map[string]map[string]gungraunMetric
		if summary := profile.Summaries.Total.Summary; !startsWith(summary, "{") {
			continue // A tool such as Massif has no counts.
		} else if err := json.Unmarshal(summary, &kinds); err != nil {
			return err
		}
		for _, metrics := range sorted(kinds) {
			for key, metric := range sorted(metrics) {
				latest := metric.Metrics.Left
				if len(metric.Metrics.Both) > 0 {
					latest = metric.Metrics.Both[0]
				}
				for _, value := range sorted(latest) {
					addIaiCount(to, spaced(file.Path, file.ID), profile.Tool, cmp.Or(gungraunLabels[key], key), value)
				}
			}
		}
	}
	return nil
}
