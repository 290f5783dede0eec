package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/render"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/stats"
)

// functions are what templates may call. None returns markup, so all that they say is escaped.
var functions = template.FuncMap{
	"asset":        assetPath,
	"assetVersion": assetVersion,
	"inquiryPath":  InquiryPath,
	"jobPath":      api.JobPath,
	"source":       sourceOf,
	"progress":     progress,

	"between":      between,
	"change":       render.Change,
	"changes":      render.Changes,
	"count":        render.Count,
	"level":        render.Level,
	"outcome":      render.Outcome,
	"probability":  render.Probability,
	"quantity":     render.Quantity,
	"seconds":      render.Seconds,
	"size":         render.Size,
	"subject":      render.Subject,
	"before":       render.Before,
	"culpritRuns":  render.Runs,
	"otherFailure": render.OtherFailure,
	"verification": render.RevertCheck,
	"human":        measure.Human,
	"short":        plain.Short,
	"line":         plain.Line,
	"text":         plain.Text,
	"capital":      capital,
	"opening":      opening,
	"ending":       ending,
	"parts":        parts,
	"culprit":      render.Culprit,
	"headline":     headline,
	"median":       stats.Median,
	"shifted":      shiftSentence,
	"shiftSize":    shiftSize,
	"bisectable":   bisectable,
	"metricOf":     metricOf,
	"spark":        spark,
	"rate":         func(part, whole int) string { return render.Percent(float64(part) / float64(whole)) },
	"last":         func(values []float64) float64 { return values[len(values)-1] },
	"multiline":    func(text string) bool { return strings.Contains(text, "\n") },
	"words":        func(state string) string { return strings.ReplaceAll(state, "_", " ") },
	"number":       func(n int) string { return humanize.Comma(int64(n)) },
	"bytes":        func(n int64) string { return measure.Human(float64(n), "B") },
	"relative":     func(size float64) string { return render.Size(&api.Metric{}, size) },
	"margin":       func(e job.Effect) string { return cmp.Or(e.Written, render.Percent(e.Size)) },
	"share":        func(s job.Share) string { return render.Percent(float64(s)) },
	"hundredths":   func(p float64) string { return fmt.Sprintf("%.2f", math.Floor(p*100)/100) },
	"instant":      func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"date":         func(t time.Time) string { return t.UTC().Format("2 Jan 2006 15:04 UTC") },
	"width":        func(percent float64) string { return fmt.Sprintf("%.1f%%", percent) },

	"add":    func(a, b float64) float64 { return a + b },
	"times":  func(a, b float64) float64 { return a * b },
	"list":   func(items ...any) []any { return items },
	"fields": fields,
	"json":   toJSON,
	// A template prints a pointer's value, but passes the pointer itself; these two take its value.
	"cursor": func(next string) string { return next },
	"deref":  func(truth bool) bool { return truth },
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

var plainWord = regexp.MustCompile(`^[a-z]{4,}( |$)`)

// opening starts a sentence with a capital, unless it starts with a name such as cpu_time.
func opening(sentence string) string {
	if plainWord.MatchString(sentence) {
		return capital(sentence)
	}
	return sentence
}

// between says an effect's interval.
func between(metric *api.Metric, interval bisect.Interval) string {
	return render.Between(interval, func(size float64) string { return strings.TrimSuffix(render.Size(metric, size), " points") })
}

// headline is the one figure of a result that has one.
func headline(result api.Result) string {
	var effect *api.Effect
	if b := result.Bisection; b == nil {
		effect = result.Comparison.Effect
	} else if len(b.Culprits) > 0 {
		effect = &b.Culprits[0].Effect
	}
	if effect == nil || effect.Size == nil || effect.TimesOut || effect.TimedOutBefore {
		return ""
	}
	return render.Size(result.Inquiry().Metric, *effect.Size)
}

// ending says how a phase ended.
func ending(phase attempt.PhaseResult) string {
	switch {
	case phase.TimedOut:
		return "timed out"
	case phase.OutOfMemory:
		return "out of memory"
	case phase.Signal != "":
		return phase.Signal
	}
	return fmt.Sprint("exit ", phase.ExitCode)
}

// part is a piece of a sentence; Code marks a commit's hash, a flag or a command.
type part struct {
	Text string
	Code bool
}

var code = regexp.MustCompile("`[^`\n]+`|\\b[0-9a-f]{7}\\b|\\B--[a-z][a-z-]+")

func parts(sentence string) []part {
	sentence = plain.Text(sentence)
	var pieces []part
	from := 0
	for _, match := range code.FindAllStringIndex(sentence, -1) {
		pieces = append(pieces, part{Text: sentence[from:match[0]]}, part{strings.Trim(sentence[match[0]:match[1]], "`"), true})
		from = match[1]
	}
	return append(pieces, part{Text: sentence[from:]})
}

// fields gives a template several arguments, as names and values in turn.
func fields(pairs ...any) map[string]any {
	named := map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		named[fmt.Sprint(pair[0])] = pair[1]
	}
	return named
}

func toJSON(document any) (string, error) {
	text, err := json.Marshal(document)
	return string(text), err
}
