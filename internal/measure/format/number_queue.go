package format

import (
	"cmp"

	"bisectd/internal/measure"
)

// numberQueue holds back numbers such as 1,234 until another shows which
// decimal mark their writer uses.
type numberQueue struct {
	into *collector
	// oneWriter says that 1.234 may be a thousand too, if others have decimal commas.
	oneWriter bool
	decimal   measure.DecimalMark
	waiting   []namedQuantity
	// guessed is the first number that nothing settled.
	guessed *namedQuantity
}

type namedQuantity struct {
	measure.Quantity
	name string
	line int
}

func (n *numberQueue) add(name string, q measure.Quantity, line int) {
	const longestWait = 10_000
	n.decimal = cmp.Or(n.decimal, q.Proves)
	n.waiting = append(n.waiting, namedQuantity{q, name, line})
	if n.decimal != 0 || n.waiting[0].Unsettled == 0 || len(n.waiting) >= longestWait {
		n.flush()
	}
}

func (n *numberQueue) flush() {
	for _, q := range n.waiting {
		decimal := cmp.Or(n.decimal, measure.DecimalPoint)
		if q.Unsettled == measure.DecimalPoint && !n.oneWriter {
			decimal = measure.DecimalPoint
		}
		if q.Unsettled == measure.DecimalComma && n.decimal == 0 && n.guessed == nil {
			n.guessed = new(q)
		}
		n.into.add(q.name, q.Unit, q.Value(decimal))
	}
	n.waiting = n.waiting[:0]
}
