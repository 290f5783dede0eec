package table

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

// row reads a record that has the header's width.
func (l *layout) row(record []string, line int) (Row, error) {
	row := Row{Stamp: Stamp{Line: line}}
	var labels []string
	var unit measure.Unit
	for i, c := range l.columns {
		switch text := record[i]; {
		case text == "":
		case c.role == roleCommit:
			row.Commit = text
		case c.role == roleRun:
			row.Run = text
		case c.role == roleTime && !isGap(text):
			row.When = text
		case c.role == roleClock && l.has(roleTime):
			row.Clock, _ = sinceMidnight(text)
		case c.role == roleCounter, c.role == roleClock:
			row.Counter = text
		case c.role == roleLabel:
			labels = append(labels, text)
		case c.role == roleUnit:
			unit = measure.UnitOf(text)
		}
	}
	if strings.Contains(row.When, ":") {
		row.Clock = 0 // The date has its own.
	}
	label := strings.Join(labels, " ")
	for i := range l.columns {
		c := &l.columns[i]
		if c.role == roleBlank && !isGap(record[i]) {
			c.classify([]string{record[i]})
		}
		if c.role != roleMetric && c.role != roleOutcome {
			continue
		}
		cell, err := c.cell(record[i], label, unit)
		if err != nil {
			return Row{}, refusal.Invalid("", "line %d, column %q: %v", line, c.name, err)
		}
		row.Cells = append(row.Cells, cell)
	}
	return row, nil
}

// cell reads one value. The label and the unit come from other columns of its row.
func (c *column) cell(text, label string, rowUnit measure.Unit) (Cell, error) {
	cell := Cell{Name: c.name, Unit: c.base, Worse: c.worse, Value: math.NaN()}
	// With a row for each metric or test, one column holds both numbers and outcomes.
	mixed := label != "" && isOneOf(c.name, "value", "result", "score")
	if mixed {
		cell.Name = label
	} else if label != "" {
		cell.Name = label + " " + c.name
	}
	if isGap(text) {
		return cell, nil
	}
	q, isNumber := measure.ParseQuantity(text)
	var failed float64
	var isOutcome bool
	if !isNumber {
		failed, isOutcome = readOutcome(text)
	}
	switch {
	case isOutcome && (mixed || c.role == roleOutcome):
		cell.Value, cell.Unit, cell.Worse = failed, Failures, measure.Higher
		return cell, nil
	case isOutcome, isNumber && c.role == roleOutcome && !mixed:
		return Cell{}, fmt.Errorf("%.40q mixes passes and failures with numbers; give those a column of their own, and leave the cell empty where a run gave no number", text)
	case !isNumber && c.role == roleOutcome:
		return cell, nil
	case !isNumber:
		return Cell{}, fmt.Errorf("%.40q is not a number; where a run gave none, leave the cell empty", text)
	}
	if c.decimal == 0 && (q.Unsettled == measure.DecimalComma || q.Unsettled == measure.DecimalPoint && c.hasHundreds) {
		return Cell{}, q.Ambiguity()
	}
	value := q.Value(cmp.Or(c.decimal, measure.DecimalPoint))
	unit := q.Unit
	if unit.Base == "" {
		if unit = c.unit; unit.Base == "" {
			unit = rowUnit
		}
	}
	if value = unit.Convert(value); math.IsNaN(value) || math.IsInf(value, 0) {
		return cell, nil
	}
	cell.Value = value
	switch {
	case label != "" || rowUnit.Base != "":
		cell.Unit, cell.Worse = unit.Base, measure.WorseFor(cell.Name, unit.Base)
	case unit.Base != c.base && value != 0:
		return Cell{}, fmt.Errorf("%.40q does not convert to the column's unit (%s); use one kind of unit in a column", text, cmp.Or(c.base, "none"))
	}
	return cell, nil
}
