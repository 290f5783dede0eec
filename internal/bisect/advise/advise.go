// Package advise speaks the protocol of `bisectd advise`: a JSON question about
// numbered commits on each line, and the search's decision on each line back.
package advise

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"bisectd/internal/bisect"
	"bisectd/internal/refusal"
)

// Answer is a decision as it goes over the wire.
type Answer struct {
	State          bisect.State          `json:"state"`
	Gradual        bool                  `json:"gradual,omitempty"`
	OrderDependent bool                  `json:"order_dependent,omitempty"`
	Next           []int                 `json:"next,omitempty"`
	Culprits       []Change              `json:"culprits,omitempty"`
	Improvements   []Change              `json:"improvements,omitempty"`
	Range          *bisect.Span          `json:"range,omitempty"`
	PRegression    float64               `json:"p_regression"`
	RuledOut       *float64              `json:"ruled_out,omitempty"`
	Forecast       *bisect.Forecast      `json:"forecast,omitempty"`
	CouldMiss      float64               `json:"could_miss,omitempty"`
	Unplaced       []bisect.MetricChange `json:"unplaced,omitempty"`
	Creep          *bisect.Creep         `json:"creep,omitempty"`
	Scatter        *bisect.Scatter       `json:"scatter,omitempty"`
	Reuse          bisect.Reuse          `json:"reuse,omitempty"`
	Metric         string                `json:"metric,omitempty"`
	Why            bisect.Why            `json:"why"`
	Reason         string                `json:"reason"`
}

// Change is a culprit or an improvement.
type Change struct {
	bisect.Span
	Probability float64               `json:"probability"`
	Effect      bisect.Effect         `json:"effect"`
	Metrics     []bisect.MetricChange `json:"metrics,omitempty"`
}

// problem answers a question that is at fault.
type problem struct {
	State string `json:"state"`
	Field string `json:"field,omitempty"`
	Error string `json:"error"`
}

// MaxQuestion is the size of the longest question: about a million runs.
const MaxQuestion = 64 << 20

var errTooLong = refusal.TooLarge("", "a question may have at most %d MiB", MaxQuestion>>20)

// Stream answers each line of in with one line on out, until in ends. A
// malformed question gets an error line, and the stream goes on.
func Stream(in io.Reader, out io.Writer) error {
	lines, answers := bufio.NewReader(in), json.NewEncoder(out)
	for {
		line, err := readLine(lines)
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("read a question: %w", err)
		}
		if len(bytes.TrimSpace(line)) > 0 {
			if err := answers.Encode(reply(line)); err != nil {
				return fmt.Errorf("write an answer: %w", err)
			}
		}
		if err != nil {
			return nil
		}
	}
}

// readLine keeps little more than MaxQuestion of a longer line.
func readLine(lines *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		part, err := lines.ReadSlice('\n')
		if len(line) <= MaxQuestion {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func reply(line []byte) any {
	answer, err := Ask(line)
	if fault, ok := errors.AsType[*refusal.Error](err); ok {
		return problem{"error", fault.Field, fault.Message}
	}
	return answer
}

// Ask answers one question. Its error is always a refusal.
func Ask(text []byte) (Answer, error) {
	if len(text) > MaxQuestion {
		return Answer{}, errTooLong
	}
	settings, evidence, err := parse(text)
	if err != nil {
		return Answer{}, err
	}
	d := bisect.Decide(settings, evidence)
	answer := Answer{
		State: d.State, Next: d.Next, Culprits: changes(d.Culprits), Improvements: changes(d.Improvements),
		Gradual: d.Gradual, OrderDependent: d.OrderDependent, PRegression: d.PRegression, Reason: d.Reason,
		Why: d.Why, Metric: d.Metric, CouldMiss: d.CouldMiss, Creep: d.Creep, Unplaced: d.Unplaced, Scatter: d.Scatter, Reuse: d.Reuse,
	}
	switch d.State {
	case bisect.Running:
		answer.Range, answer.Forecast = &d.Range, &d.Forecast
	case bisect.Inconclusive:
		answer.Range = &d.Range
	case bisect.NoRegression:
		answer.RuledOut = &d.RuledOut
	case bisect.Found:
	}
	return answer, nil
}

func changes(all []bisect.Change) []Change {
	wire := make([]Change, len(all))
	for i, c := range all {
		wire[i] = Change(c)
	}
	return wire
}
