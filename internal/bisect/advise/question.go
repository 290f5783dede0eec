package advise

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"bisectd/internal/bisect"
	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

// The limits of a question.
const (
	maxLast  = 1_000_000_000
	maxSlots = 10_000
)

type question struct {
	Last          int                          `json:"last"`
	Kind          bisect.Kind                  `json:"kind"`
	Worse         measure.Direction            `json:"worse"`
	Metrics       map[string]measure.Direction `json:"metrics"`
	Metric        *string                      `json:"metric"`
	MinEffect     share                        `json:"min_effect"`
	Confidence    *share                       `json:"confidence"`
	MaxRuns       *int                         `json:"max_runs"`
	MinRuns       int                          `json:"min_runs"`
	Slots         *int                         `json:"slots"`
	BuildCost     float64                      `json:"build_cost"`
	Deterministic bool                         `json:"deterministic"`
	Runs          []run                        `json:"runs"`
	InFlight      []int                        `json:"in_flight"`
	Untestable    []bisect.Span                `json:"untestable"`
	Hints         [][]int                      `json:"hints"`
	Reverted      []bisect.Span                `json:"reverted"`
}

type run struct {
	At    *int     `json:"at"`
	Value *float64 `json:"value"`
	// A null in Values is absent.
	Values   map[string]*float64 `json:"values"`
	Failed   *bool               `json:"failed"`
	Skip     bool                `json:"skip"`
	TimedOut bool                `json:"timed_out"`
	Seconds  float64             `json:"seconds"`
	Member   string              `json:"member"`
	Reused   bool                `json:"reused"`
}

// A share is written 0.05 or "5%".
type share float64

func (s *share) UnmarshalJSON(text []byte) error {
	digits, whole := string(text), 1.0
	if inner, ok := strings.CutSuffix(digits, `%"`); ok {
		digits, whole = inner[1:], 100
	}
	if json.Unmarshal([]byte(digits), (*float64)(s)) != nil {
		return &json.UnmarshalTypeError{Value: "that", Type: reflect.TypeFor[share]()}
	}
	*s /= share(whole)
	return nil
}

func parse(text []byte) (bisect.Settings, bisect.Evidence, error) {
	var q question
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&q); err != nil {
		return bisect.Settings{}, bisect.Evidence{}, explain(err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return bisect.Settings{}, bisect.Evidence{}, refusal.Invalid("", "more follows the question; with --stream, put each on a line of its own")
	}
	settings, err := q.settings()
	if err != nil {
		return bisect.Settings{}, bisect.Evidence{}, err
	}
	evidence, err := q.evidence()
	return settings, evidence, err
}

// explain words a decoder's error for the person who wrote the question.
func explain(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		want := map[reflect.Kind]string{
			reflect.Int: "a whole number", reflect.Float64: "a number", reflect.Bool: "true or false",
			reflect.String: "a string", reflect.Slice: "a list", reflect.Struct: "an object", reflect.Map: "an object",
		}[mismatch.Type.Kind()]
		return refusal.Invalid(mismatch.Field, "%s must be %s", mismatch.Field, want)
	} else if ok {
		return refusal.Invalid("", "a question must be a JSON object")
	}
	if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		field, _ := strconv.Unquote(quoted)
		return refusal.Invalid(field, "there is no field %s; see `bisectd advise --help`", quoted)
	}
	return refusal.Invalid("", "the question is not JSON: %v", err)
}

func (q *question) settings() (bisect.Settings, error) {
	s := bisect.Settings{
		Kind: q.Kind, Worse: q.Worse, MinEffect: float64(q.MinEffect), MinRuns: q.MinRuns,
		BuildCost: q.BuildCost, Deterministic: q.Deterministic,
		Confidence: float64(or(q.Confidence, bisect.DefaultConfidence)),
		MaxRuns:    or(q.MaxRuns, bisect.DefaultMaxRuns), Slots: or(q.Slots, 1),
	}
	for _, rule := range []struct {
		holds       bool
		field, must string
	}{
		{q.Last >= 1 && q.Last <= maxLast, "last", fmt.Sprintf("be the number of the bad commit, from 1 to %d", maxLast)},
		{s.Kind == bisect.Metric || s.Kind == bisect.Spread || s.Kind == bisect.PassFail, "kind", `be "metric", "spread" or "pass_fail"`},
		{s.Worse == "" || s.Worse == measure.Higher || s.Worse == measure.Lower, "worse", `be "higher" or "lower"`},
		{s.MinEffect >= 0, "min_effect", "be a share such as 0.05, or 0 to scale it to the noise"},
		{s.MinEffect <= 1 || s.Kind != bisect.PassFail, "min_effect", "be at most 1 for a failure rate"},
		{s.Confidence > 0 && s.Confidence < 1, "confidence", "lie between 0 and 1, such as 0.95"},
		{s.MaxRuns >= 1, "max_runs", "be at least 1"},
		{s.MinRuns >= 0, "min_runs", "not be negative"},
		{s.Slots >= 1 && s.Slots <= maxSlots, "slots", fmt.Sprintf("be from 1 to %d", maxSlots)},
		{s.BuildCost >= 0, "build_cost", "not be negative"},
	} {
		if !rule.holds {
			return s, refusal.Invalid(rule.field, "%s must %s", rule.field, rule.must)
		}
	}
	return s, nil
}

func (q *question) evidence() (bisect.Evidence, error) {
	e := bisect.Evidence{Last: q.Last, InFlight: q.InFlight, Untestable: q.Untestable, Hints: q.Hints, Reverted: q.Reverted}
	var err error
	if e.Metrics, err = q.suite(); err != nil {
		return e, err
	}
	for i, r := range q.Runs {
		if key, must := q.fault(r); key != "" {
			field := fmt.Sprintf("runs[%d].%s", i, key)
			return e, refusal.Invalid(field, "%s must %s", field, must)
		}
		e.Runs = append(e.Runs, bisect.Run{At: *r.At, Skip: r.Skip, Sample: bisect.Sample{
			Value: or(r.Value, 0), Values: r.values(), Failed: or(r.Failed, false), TimedOut: r.TimedOut, Seconds: r.Seconds, Member: r.Member, Reused: r.Reused,
		}})
	}
	for _, list := range []struct {
		field string
		spans []bisect.Span
	}{{"in_flight", singles(q.InFlight)}, {"hints", singles(q.Hints...)}, {"untestable", q.Untestable}, {"reverted", q.Reverted}} {
		for _, span := range list.spans {
			if span.First < 0 || span.First > span.Last || span.Last > q.Last {
				return e, refusal.Invalid(list.field, "%s must hold commits from 0 to %d, and a span's first before its last", list.field, q.Last)
			}
		}
	}
	return e, nil
}

// fault returns the key of a run that breaks a rule, and the rule.
func (q *question) fault(r run) (key, must string) {
	switch {
	case r.At == nil || *r.At < 0 || *r.At > q.Last:
		return "at", fmt.Sprintf("be a commit from 0 to %d", q.Last)
	case r.Seconds < 0:
		return "seconds", "not be negative"
	case q.Metrics == nil && r.Values != nil:
		return "values", `come with "metrics", which gives each name its worse direction`
	case r.Skip || r.TimedOut:
	case q.Metrics != nil:
		return q.faultOfValues(r)
	case q.Kind != bisect.PassFail && r.Value == nil:
		return "value", `be a number, unless the run says "skip" or "timed_out"`
	case q.Kind == bisect.PassFail && r.Failed == nil:
		return "failed", `be true or false, unless the run says "skip" or "timed_out"`
	}
	return "", ""
}

func singles(lists ...[]int) []bisect.Span {
	var spans []bisect.Span
	for _, commits := range lists {
		for _, at := range commits {
			spans = append(spans, bisect.Span{First: at, Last: at})
		}
	}
	return spans
}

func or[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}
