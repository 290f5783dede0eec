package format

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"bisectd/internal/measure"
	"bisectd/internal/measure/table"
)

const formatCSV = "csv"

// headSize is how much of a text decides whether it is a table.
const headSize = 256 << 10

// isTable reports whether a text that starts with these whole lines is a table:
// it is mostly rows, and they hold more than any other format explains.
func isTable(head []byte) bool {
	lines, possibleRows := countLines(head)
	if !mostlyRows(possibleRows, lines) {
		return false
	}
	s := newScanner(outputLimits, nil)
	_, _ = s.Write(head)
	if s.open != nil {
		return false
	}
	s.end()
	otherwise := s.report()
	if otherwise.Format != "" && otherwise.Format != formatLines || s.err != nil {
		return false
	}
	rows, err := table.NewReader(bytes.NewReader(head))
	if err != nil {
		return false
	}
	var rowCount, cells int
	for range lines {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		rowCount, cells = rowCount+1, cells+max(1, len(row.Cells))
	}
	for _, m := range otherwise.Measurements {
		cells -= len(m.Values)
	}
	return cells > 0 && mostlyRows(rowCount, lines)
}

// countLines counts the lines that hold anything, and those of them that could
// be rows. One such as `name: value`, with no separator, cannot.
func countLines(text []byte) (lines, possibleRows int) {
	for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if len(bytes.Trim(line, ",;\t ")) == 0 {
			continue
		}
		lines++
		if !holds(line, ": ") || bytes.ContainsAny(line, ",;|\t") {
			possibleRows++
		}
	}
	return lines, possibleRows
}

func mostlyRows(rows, lines int) bool {
	const titleLines = 20
	return rows > 0 && lines <= 2*rows+titleLines
}

// readTable takes the rows of a table as repetitions.
func readTable(r io.Reader, c *collector) (Report, error) {
	rows, err := table.NewReader(r)
	if err != nil {
		return Report{}, err
	}
	manyCommits := false
	for !c.overflowed() {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Report{}, err
		}
		if row.Commit != "" {
			manyCommits = manyCommits || c.commit != "" && c.commit != row.Commit
			c.commit = row.Commit
			// Digits alone are more often a date or the number of a build.
			if hash := commitIn(row.Commit); strings.ContainsAny(hash, "abcdef") {
				c.name(hash)
			}
		}
		for _, cell := range row.Cells {
			c.addWorse(cell.Name, measure.Unit{Base: cell.Unit}, cell.Worse, cell.Value)
		}
	}
	if c.overflowed() {
		return Report{}, refuseNames(c.limits)
	}
	report := c.report(formatCSV)
	if manyCommits {
		report.Commit = ""
		report.Notes = append(report.Notes, "rows of several commits were pooled; `bisectd detect` and `bisectd import` read a table as history")
	}
	return report, nil
}
