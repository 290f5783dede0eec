package job

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"bisectd/internal/job/schedule"
	"bisectd/internal/measure"
)

// Share is a fraction, written as 0.05 or as "5%". From 100% on it is always
// a percentage: a bare 5 is meant as 5%, and read as 500% would clear nearly any range.
type Share float64

// largestPercentage keeps a share from overflowing when it is written again.
const largestPercentage = 1e100

var errNoShare = errors.New("write a share as 0.05 or 5%")

// Set reads a share.
func (s *Share) Set(text string) error {
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(number), ",", ".", 1), 64)
	switch {
	case err != nil || math.IsNaN(value) || math.Abs(value) > largestPercentage:
		return errNoShare
	case percent:
		value /= 100
	case value >= 1:
		return fmt.Errorf("that would be %v; for a percentage write %v%%", Share(value), value)
	}
	*s = Share(value)
	return nil
}

func (s Share) String() string {
	if s >= 1 {
		return strconv.FormatFloat(100*float64(s), 'g', 15, 64) + "%"
	}
	return strconv.FormatFloat(float64(s), 'g', 10, 64)
}

// MarshalJSON writes what Set reads.
func (s Share) MarshalJSON() ([]byte, error) {
	if s >= 1 {
		return json.Marshal(s.String())
	}
	return json.Marshal(float64(s))
}

// UnmarshalJSON reads a number or a string.
func (s *Share) UnmarshalJSON(data []byte) error {
	return s.Set(textOf(data))
}

// Duration is a length of time, written as "90m" or "2d".
type Duration time.Duration

// Set reads a duration.
func (d *Duration) Set(text string) error {
	value, err := schedule.ParseDuration(text)
	if err == nil {
		*d = Duration(value)
	}
	return err
}

// Type makes a Duration the value of a flag.
func (Duration) Type() string { return "duration" }

func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalJSON writes a string.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }

// UnmarshalJSON reads a string.
func (d *Duration) UnmarshalJSON(data []byte) error {
	return d.Set(textOf(data))
}

// textOf returns the content of a JSON string, and any other value as it is written.
func textOf(data []byte) (text string) {
	if json.Unmarshal(data, &text) != nil {
		return string(data)
	}
	return text
}

// Unquoted returns the JSON of a whole number or a boolean that was given as
// text, as templates, forms and CI variables give it. Any other value stays as it is.
func Unquoted(raw json.RawMessage, kind reflect.Kind) json.RawMessage {
	text := strings.ToLower(strings.TrimSpace(textOf(raw)))
	if kind == reflect.Bool {
		// These are the words that YAML takes for booleans without quotes.
		switch text {
		case "true", "yes", "on":
			return json.RawMessage("true")
		case "false", "no", "off":
			return json.RawMessage("false")
		}
	} else if q, ok := measure.ParseQuantity(text); ok && kind == reflect.Int && q.Unit.Base == "" && q.Unsettled != measure.DecimalPoint {
		if whole, err := json.Marshal(q.Value(measure.DecimalPoint)); err == nil {
			return whole
		}
	}
	return raw
}
