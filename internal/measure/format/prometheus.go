package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"bisectd/internal/measure"
)

const (
	formatPrometheusText  = "prometheus-text"
	formatPrometheusQuery = "prometheus-query"
)

// sampleTail matches what follows a sample's value: a timestamp, and an exemplar.
var sampleTail = regexp.MustCompile(`^([^\s{]*\s*(?:\{(?:[^"}]|"(?:[^"\\]|\\.)*")*\})?\s*\S+)(?:\s+-?[\d.e+]+)?(?:\s+# \{.*)?$`)

var labelEscape = regexp.MustCompile(`\\.`)

func doubleStrayBackslash(escape []byte) []byte {
	if strings.IndexByte(`\"n`, escape[1]) >= 0 {
		return escape
	}
	return append([]byte(`\`), escape...)
}

// prometheusReader reads the text exposition format and OpenMetrics. The library
// gets one sample at a time and no TYPE, so each keeps the name it was written with.
type prometheusReader struct {
	scanner *scanner
	parser  expfmt.TextParser
	// family is the name in the latest TYPE or HELP line.
	family []byte
}

func newPrometheusReader(s *scanner) *prometheusReader {
	return &prometheusReader{scanner: s, parser: expfmt.NewTextParser(model.UTF8Validation)}
}

func (p *prometheusReader) read(text []byte) bool {
	if startsWith(text, "# TYPE ") || startsWith(text, "# HELP ") {
		name, _, _ := bytes.Cut(text[len("# TYPE "):], []byte(" "))
		p.family = append(p.family[:0], name...)
		return true
	}
	// A name with other characters than these stands quoted, before the labels.
	if startsWith(text, `{"`) {
		return len(p.family) > 0 && p.add(text) == nil
	}
	n := 0
	for n < len(text) && (text[n] == '_' || text[n] == ':' || 'a' <= text[n]|0x20 && text[n]|0x20 <= 'z' || n > 0 && isDigit(text[n])) {
		n++
	}
	name, rest := text[:n], bytes.TrimLeft(text[n:], " \t")
	declared := len(p.family) > 0 && bytes.HasPrefix(name, p.family)
	labelled := len(rest) > 0 && rest[0] == '{' && (declared || holds(rest, `="`))
	// With no comment and no label, only its underscores tell a sample from "step 3".
	bare := len(rest) > 0 && bytes.IndexByte([]byte("0123456789+-NI"), rest[0]) >= 0 &&
		(declared || bytes.IndexByte(name, '_') > 0 && bytes.Count(rest, []byte(" ")) <= 1)
	if n == 0 || name[n-1] == ':' || !labelled && !bare && (!declared || !p.scanner.atEnd) {
		return false
	}
	err := p.add(text)
	if syntax, ok := errors.AsType[expfmt.ParseError](err); ok && declared {
		p.scanner.fault(p.scanner.line, "the Prometheus sample is cut short or damaged: %s", syntax.Msg)
	}
	return err == nil
}

func (p *prometheusReader) add(text []byte) error {
	families, err := p.parser.TextToMetricFamilies(bytes.NewReader(append(text[:len(text):len(text)], '\n')))
	if err != nil {
		// In OpenMetrics, a backslash that escapes nothing stands for itself.
		if escaped := labelEscape.ReplaceAllFunc(text, doubleStrayBackslash); len(escaped) > len(text) {
			return p.add(escaped)
		}
		// The library takes neither exemplars nor OpenMetrics' fractional timestamps.
		m := sampleTail.FindSubmatch(text)
		if m == nil || len(m[1]) == len(text) {
			return err
		}
		return p.add(m[1])
	}
	for name, family := range families {
		for _, sample := range family.GetMetric() {
			labels := map[string]string{model.MetricNameLabel: name}
			for _, label := range sample.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			addSample(p.scanner.collector(formatPrometheusText), labels, sample.GetUntyped().GetValue())
		}
	}
	return nil
}

// addSample names a sample as Prometheus does, and takes its unit from the end of its name.
func addSample(c *collector, labels map[string]string, values ...float64) {
	name := labels[model.MetricNameLabel]
	const year2000 = 946684800
	if strings.HasSuffix(name, "_created") && len(values) > 0 && values[0] >= year2000 {
		return // A time of day, where pods_created is a count.
	}
	_, unit := measure.UnitFromName(strings.TrimSuffix(strings.TrimSuffix(name, "_sum"), "_total"))
	var pairs []string
	for key, value := range sorted(labels) {
		if key != model.MetricNameLabel {
			pairs = append(pairs, key+"="+strconv.Quote(value))
		}
	}
	if len(pairs) > 0 {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	c.add(name, unit, values...)
}

// readPrometheusQuery reads a reply of /api/v1/query or /api/v1/query_range.
func readPrometheusQuery(s *scanner, data []byte) error {
	var reply struct {
		Error    string
		Warnings []string
		Data     struct {
			ResultType string
			Result     json.RawMessage
		}
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return err
	}
	if reply.Error != "" {
		return fmt.Errorf("the query failed: %s", measure.TidyName(reply.Error))
	} else if reply.Data.Result == nil {
		return errOtherJSON
	}
	var series []struct {
		Metric map[string]string
		// Both hold pairs of a time and a value.
		Value, Values numbers
		// A native histogram stands in pairs too.
		Histogram  [2]json.RawMessage
		Histograms [][2]json.RawMessage
	}
	result := []byte(reply.Data.Result)
	if reply.Data.ResultType == "scalar" {
		result = fmt.Appendf(nil, `[{"value":%s}]`, result)
	}
	if err := json.Unmarshal(result, &series); err != nil {
		return err
	}
	c := s.collector(formatPrometheusQuery)
	for _, warning := range reply.Warnings {
		c.note(measure.TidyName("Prometheus warns: " + warning))
	}
	for _, one := range series {
		for _, pair := range append(one.Histograms, one.Histogram) {
			addHistogram(c, one.Metric, pair[1])
		}
		pairs := one.Values.or(one.Value)
		for i := range len(pairs) / 2 {
			pairs[i] = pairs[2*i+1]
		}
		addSample(c, one.Metric, pairs[:len(pairs)/2]...)
	}
	return nil
}

// addHistogram records a native histogram's count and sum, under the names that a classic one has.
func addHistogram(c *collector, labels map[string]string, data []byte) {
	var histogram struct{ Count, Sum numbers }
	if json.Unmarshal(data, &histogram) != nil {
		return
	}
	named := func(suffix string) map[string]string {
		all := map[string]string{}
		maps.Copy(all, labels)
		all[model.MetricNameLabel] = cmp.Or(all[model.MetricNameLabel], "value") + suffix
		return all
	}
	addSample(c, named("_count"), histogram.Count...)
	addSample(c, named("_sum"), histogram.Sum...)
	c.note("the buckets of native histograms were left out; query histogram_quantile for a percentile")
}
