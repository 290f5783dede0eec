package format

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"bisectd/internal/measure"
)

// Text describes a report for people: each measurement with its median and
// range, then the tests that did not pass.
func (r Report) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s, %s\n", r.Format, english.Plural(len(r.Measurements), "measurement", ""), r.testCounts())
	if r.Commit != "" {
		fmt.Fprintln(&b, "commit", r.Commit)
	}
	if len(r.Measurements) > 0 {
		// The name comes last, so that a long one does not push the numbers away.
		columns := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprint(columns, "\nVALUE\tN\tRANGE\tWORSE\tNAME\n")
		for _, m := range r.Measurements {
			spread := ""
			if low, high := slices.Min(m.Values), slices.Max(m.Values); low < high {
				spread = measure.Human(low, m.Unit) + " to " + measure.Human(high, m.Unit)
			}
			fmt.Fprintf(columns, "%s\t%d\t%s\t%s\t%s\n", measure.Human(m.Value(), m.Unit), len(m.Values), spread, m.Worse, m.Name)
		}
		_ = columns.Flush() // A Builder cannot fail.
	}
	var remarks []string
	for _, status := range []measure.Status{measure.Failed, measure.Skipped} {
		for _, t := range r.Tests {
			if t.Status == status {
				remarks = append(remarks, fmt.Sprintf("%-8s %s", status, t.Name))
			}
		}
	}
	for _, name := range r.Gaps {
		remarks = append(remarks, "gap      "+name+" was reported as NaN or infinite")
	}
	for _, note := range r.Notes {
		remarks = append(remarks, "note     "+note)
	}
	if len(remarks) > 0 {
		fmt.Fprintf(&b, "\n%s\n", strings.Join(remarks, "\n"))
	}
	return b.String()
}

func (r Report) testCounts() string {
	counts := map[measure.Status]int{}
	for _, t := range r.Tests {
		counts[t.Status]++
	}
	text := english.Plural(len(r.Tests), "test", "")
	if len(r.Tests) > 0 {
		text += fmt.Sprintf(" (%d passed, %d failed, %d skipped)", counts[measure.Passed], counts[measure.Failed], counts[measure.Skipped])
	}
	return text
}

// WriteJSON writes what encoding/json would, an element at a time, so that a
// large report is not held twice.
func (r Report) WriteJSON(w io.Writer) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	measurements := r.Measurements
	r.Measurements = []measure.Measurement{}
	rest, err := json.Marshal(r)
	if err != nil {
		return err
	}
	before, after, _ := bytes.Cut(rest, []byte(`"measurements":[`))
	fmt.Fprintf(out, `%s"measurements":[`, before)
	for i, m := range measurements {
		if i > 0 {
			fmt.Fprint(out, ",")
		}
		if err := encoder.Encode(m); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "%s\n", after)
	return out.Flush()
}
