// Package table reads measurements from delimited text as spreadsheets and
// scripts save it: a row for each run and a column for each metric, or a row
// for each metric of each run.
package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/refusal"
)

// headSize is how much of a table decides its layout, and the size of the longest row.
const headSize = 1 << 20

// ErrNoTable is matched by the refusal of a text that has no header with numbers below it.
var ErrNoTable = refusal.Invalid("", "no table found; it needs a header such as `commit,latency`, and below it a row of numbers for each run, separated by commas, semicolons, tabs or bars")

// Row is one data row. Commit, Run and When are empty where the table has no such column.
type Row struct {
	Stamp
	Commit string
	Run    string
	// Counter is a day or an epoch that is given by its number, or a time of day without a date.
	Counter string
	Cells   []Cell
}

// Cell is one metric of a row, in seconds, bytes or per second where its unit
// converts. A column of passes and failures gives 0 and 1.
type Cell struct {
	Name  string
	Unit  string
	Worse measure.Direction
	// Value is NaN for a gap: an empty cell, or one such as n/a, NaN or Inf.
	Value float64
}

// Reader reads a table row by row, in memory that does not grow with its length.
type Reader struct {
	input   *rowLimiter
	records *csv.Reader
	layout  layout
}

// NewReader finds the separator, the header and the meaning of each column.
func NewReader(r io.Reader) (*Reader, error) {
	buffered := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), headSize)
	head, err := buffered.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	input := &rowLimiter{r: buffered}
	if !bytes.Contains(head, []byte("\n")) {
		// Excel's "Macintosh CSV" ends its lines with a carriage return alone.
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
		input.r = transform.NewReader(buffered, runes.Map(returnToNewline))
	}
	if len(head) == headSize {
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	l, ok := findLayout(head)
	if !ok {
		return nil, ErrNoTable
	}
	return &Reader{input: input, records: newRecords(input, l.separator), layout: l}, nil
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// HasCommits reports whether a column names each row's commit.
func (r *Reader) HasCommits() bool { return r.layout.has(roleCommit) }

// Read returns the next data row, or io.EOF. Empty rows, repeated headers, totals
// and lines of text are passed over. A row that cannot be read is refused with its line.
func (r *Reader) Read() (Row, error) {
	for {
		r.input.sinceRow = 0
		record, err := r.records.Read()
		if errors.Is(err, errLongRow) {
			return Row{}, refusal.TooLarge("", "a row is longer than %d MiB; look for a quote that is never closed", headSize>>20)
		} else if err != nil {
			return Row{}, err
		}
		line, _ := r.records.FieldPos(0)
		if line <= r.layout.headerLine {
			continue
		}
		if slices.ContainsFunc(record, r.layout.swallowsRows) {
			return Row{}, refusal.Invalid("", "line %d: a quote is never closed; close it or remove it", line)
		}
		clean(record)
		switch {
		case r.layout.isData(record):
			return r.layout.row(record, line)
		case r.layout.isBroken(record), len(record) < len(r.layout.columns) && !isEmpty(record) && r.atCut():
			return Row{}, r.layout.refuseWidth(record, line)
		}
	}
}

// atCut reports whether the row in hand is the last and lacks its line end.
func (r *Reader) atCut() bool {
	return r.input.last != '\n' && r.records.InputOffset() == r.input.total
}

func newRecords(r io.Reader, separator rune) *csv.Reader {
	records := csv.NewReader(r)
	records.Comma, records.FieldsPerRecord, records.LazyQuotes = separator, -1, true
	records.TrimLeadingSpace = separator != '\t'
	return records
}

func clean(record []string) {
	for i, cell := range record {
		if strings.ContainsFunc(cell, func(r rune) bool { return r < ' ' || r > '~' }) {
			cell = plain.Line(norm.NFC.String(width.Fold.String(cell)))
		}
		record[i] = strings.TrimSpace(cell)
	}
}

var errLongRow = errors.New("row too long")

// rowLimiter ends a row that would otherwise take all memory.
type rowLimiter struct {
	r        io.Reader
	sinceRow int
	total    int64
	last     byte
}

func (l *rowLimiter) Read(p []byte) (int, error) {
	if l.sinceRow > headSize {
		return 0, errLongRow
	}
	n, err := l.r.Read(p)
	if n > 0 {
		l.sinceRow, l.total, l.last = l.sinceRow+n, l.total+int64(n), p[n-1]
	}
	return n, err
}
