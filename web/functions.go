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

	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/render"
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

	"between":         render.SizeInterval,
	"change":          render.Change,
	"changes":         render.Changes,
	"comparedChanges": render.ComparedChanges,
	"otherChanges":    render.OtherChanges,
	"slopes":          render.Slopes,
	"sizes":           render.Sizes,
	"judged":          render.AllJudged,
	"couldMiss":       render.CouldMiss,
	"neitherSide":     render.NeitherSide,
	"count":           render.Count,
	"level":           render.Level,
	"outcome":         render.Outcome,
	"probability":     render.Probability,
	"quantity":        render.Quantity,
	"seconds":         render.Seconds,
	"size":            render.Size,
	"stepsByHand":     render.StepsByHand,
	"valueAsked":      render.ValueAsked,
	"subject":         render.Subject,
	"before":          render.Before,
	"bumps":           render.Bumps,
	"inside":          render.Inside,
	"innerCulprit":    render.InnerCulprit,
	"goOnHint":        render.GoOnHint,
	"extent":          render.Extent,
	"hidden":          render.Hidden,
	"settingValue":    render.SettingValue,
	"sideSettings":    render.SideSettings,
	"untested":        render.Untested,
	"culpritRuns":     render.CulpritRuns,
	"otherFailure":    render.OtherFailure,
	"split":           render.Split,
	"culpritParts":    render.Parts,
	"changedFiles":    render.ChangedFiles,
	"alsoMoved":       render.AlsoMoved,
	"profileTotal":    render.ProfileTotal,
	"grown":           render.Grown,
	"machine":         render.Machine,
	"machineChanged":  render.MachineChanged,
	"splittable":      render.Splittable,
	"verification":    render.RevertCheck,
	"human":           measure.Human,
	"short":           plain.Short,
	"line":            plain.Line,
	"text":            plain.Text,
	"posted":          render.Posted,
	"commentPlace":    render.CommentPlace,
	"capital":         render.Capital,
	"opening":         render.Opening,
	"ending":          render.PhaseEnding,
	"parts":           parts,
	"opposite":        render.Opposite,
	"culprit":         render.Culprit,
	"headline":        render.Headline,
	"median":          stats.Median,
	"shifted":         render.ShiftSentence,
	"shiftSize":       render.ShiftSize,
	"bisectable":      bisectable,
	"measuredAt":      measuredAt,
	"watched":         render.Watched,
	"metricOf":        render.SeriesMetric,
	"spark":           spark,
	"rate":            func(part, whole int) string { return render.Percent(float64(part) / float64(whole)) },
	"last":            func(values []float64) float64 { return values[len(values)-1] },
	"multiline":       func(text string) bool { return strings.Contains(text, "\n") },
	"words":           func(state string) string { return strings.ReplaceAll(state, "_", " ") },
	"number":          func(n int) string { return humanize.Comma(int64(n)) },
	"bytes":           func(n int64) string { return measure.Human(float64(n), "B") },
	"relative":        func(size float64) string { return render.Size(&api.Metric{}, size) },
	"margin":          func(e job.Effect) string { return cmp.Or(e.Written, render.Percent(e.Size)) },
	"share":           func(s job.Share) string { return render.Percent(float64(s)) },
	"hundredths":      func(p float64) string { return fmt.Sprintf("%.2f", math.Floor(p*100)/100) },
	"instant":         func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"date":            func(t time.Time) string { return t.UTC().Format("2 Jan 2006 15:04 UTC") },
	"width":           func(percent float64) string { return fmt.Sprintf("%.1f%%", percent) },

	"add":    func(a, b float64) float64 { return a + b },
	"times":  func(a, b float64) float64 { return a * b },
	"list":   func(items ...any) []any { return items },
	"fields": fields,
	"json":   toJSON,
	// A template prints a pointer's value, but passes the pointer itself; these two take its value.
	"cursor": func(next string) string { return next },
	"deref":  func(truth bool) bool { return truth },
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
