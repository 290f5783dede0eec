package terminal

import (
	"fmt"
	"path"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/plain"
	"bisectd/internal/render"
)

const (
	// listWidth is that of a list where no screen says otherwise.
	listWidth  = 100
	widestName = 18
)

// Results writes a line for each bisection and comparison.
func (s Screen) Results(results []api.Result) {
	rows := make([][]string, len(results))
	for at, result := range results {
		i := result.Inquiry()
		of := path.Base(i.Repo)
		if i.Job != nil {
			of = *i.Job
		}
		age := strings.TrimSuffix(humanize.Time(i.CreatedAt), " ago")
		age = strings.NewReplacer(" seconds", " s", " second", " s", " minutes", " min", " minute", " min").Replace(age)
		rows[at] = []string{fmt.Sprint(i.ID), i.State, ansi.Truncate(plain.Line(of), widestName, "…"), fmt.Sprint(i.Runs), age, plain.Line(brief(result))}
	}
	if !s.Live {
		s.Live, s.Width = true, func() int { return listWidth + 1 }
	}
	s.Table([]string{"ID", "STATE", "OF", "RUNS", "AGE", "ANSWER"}, rows)
}

// brief is a result's answer with what tells it from others first, since its end may be cut.
func brief(result api.Result) string {
	i, b := result.Inquiry(), result.Bisection
	switch {
	case b == nil:
		c := result.Comparison
		if size := render.Headline(result); size != "" && c.Qualifier == "" && i.Error == "" && i.JudgedMetrics <= 1 {
			return fmt.Sprintf("%s: %s %s", side(c.B), render.Judged(i), size)
		}
		return side(c.B) + ": " + i.Answer
	case len(b.Culprits) > 0 && b.Culprits[0].Commit != nil:
		c, what := b.Culprits[0], i.Spec.Test
		if metric := b.MetricOf(c); metric != nil {
			what = metric.Name
		}
		if render.Flip(b.Metric, c.Effect) == "" {
			what = ansi.Truncate(plain.Line(what), widestName, "…") + " " + render.Headline(result)
		}
		if len(b.Culprits) > 1 {
			what += fmt.Sprintf(" (1 of %d)", len(b.Culprits))
		}
		return fmt.Sprintf("%s %s “%s”", plain.Short(*c.Commit), what, c.Subject)
	case len(b.Culprits) > 0:
		return render.Culprit(b.Culprits[0])
	case b.State == string(bisect.Inconclusive) && b.Range != nil && b.Qualifier == "":
		return fmt.Sprintf("%s left, %s to %s", render.Count(b.Range.Commits, "suspect"), plain.Short(b.Range.First.Commit), plain.Short(b.Range.Last.Commit))
	}
	return i.Answer
}
