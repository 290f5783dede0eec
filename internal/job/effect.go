package job

import (
	"encoding/json"
	"errors"
	"math"
	"strings"

	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

// Effect is the size of a change: a Share such as 5%, or an amount such as 5ms.
type Effect struct {
	// Size is the share, or else the amount in Unit.
	Size float64
	// Unit is the base unit of an amount, and Written its text. Both are empty for a share.
	Unit, Written string
}

// Set reads a share or an amount.
func (e *Effect) Set(text string) error {
	text = strings.TrimSpace(text)
	q, ok := measure.ParseQuantity(text)
	size := q.Unit.Convert(q.Value(measure.DecimalPoint))
	switch {
	case q.Unsettled == measure.DecimalComma:
		return q.Ambiguity()
	case q.Unit.Base == "" || q.Unit.Base == "%":
		var share Share
		err := share.Set(text)
		if errors.Is(err, errNoShare) {
			return errNoEffect
		}
		*e = Effect{Size: float64(share)}
		return err
	case !ok || math.IsNaN(size) || math.IsInf(size, 0):
		return errNoEffect
	}
	*e = Effect{Size: size, Unit: q.Unit.Base, Written: text}
	return nil
}

var errNoEffect = errors.New("write a share such as 5%, or an amount with its unit such as 5ms or 20MB")

func (e Effect) String() string {
	if e.IsAmount() {
		return e.Written
	}
	return Share(e.Size).String()
}

// IsAmount says that the effect has a unit.
func (e Effect) IsAmount() bool { return e.Unit != "" }

// ShareOf returns the effect as a share of a metric's level. An amount is no
// share of zero, and gives 0, as an effect that was left unsaid does.
func (e Effect) ShareOf(level float64) float64 {
	switch {
	case !e.IsAmount():
		return e.Size
	case level == 0:
		return 0
	}
	return min(e.Size/math.Abs(level), largestPercentage)
}

// CheckUnit refuses an amount that does not convert to a metric's base unit.
// "2 allocs" fits allocs/op, and "50/s" fits any rate of things that are counted.
func (e Effect) CheckUnit(metric, unit string) error {
	isCountRate := strings.HasSuffix(unit, measure.PerSecond) && unit != measure.Bytes+measure.PerSecond
	switch {
	case !e.IsAmount(), e.Unit == unit, e.Unit+"/op" == unit, e.Unit == measure.PerSecond && isCountRate:
		return nil
	case unit == "":
		return refusal.Invalid("min_effect", "min_effect %v has a unit, and %s has none; give a share such as 5%%, or report the metric with its unit", e, metric)
	}
	return refusal.Invalid("min_effect", "min_effect %v does not fit %s, which is measured in %s; give an amount in such a unit, or a share such as 5%%", e, metric, unit)
}

// MarshalJSON writes what Set reads.
func (e Effect) MarshalJSON() ([]byte, error) {
	if e.IsAmount() {
		return json.Marshal(e.Written)
	}
	return Share(e.Size).MarshalJSON()
}

// UnmarshalJSON reads a number or a string.
func (e *Effect) UnmarshalJSON(data []byte) error { return e.Set(textOf(data)) }
